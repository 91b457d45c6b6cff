/** The files of an event, and fetching them. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { apiPath, ChannelError, type MessageAttachment, parseJson, readAs } from "../../../channel-message.js"
import type { MaybeEncryption } from "./crypto/Encryption.js"
import { decryptFile } from "./crypto/Files.js"
import type { Content, RoomEvent } from "./Events.js"
import type { Rooms } from "./Rooms.js"

const kinds = new Map<string | undefined, MessageAttachment["kind"]>([
  ["m.image", "image"],
  ["m.sticker", "image"],
  ["m.file", "file"],
  ["m.audio", "audio"],
  ["m.video", "video"]
])

interface EventFile {
  readonly kind: MessageAttachment["kind"]
  readonly item: Content
}

/** Its one file, or those of its gallery. */
export const filesIn = ({ type, content }: Pick<RoomEvent, "type" | "content">): ReadonlyArray<EventFile> =>
  (content.itemtypes ?? [{ ...content, itemtype: content.msgtype ?? type }]).flatMap((item) => {
    const kind = kinds.get(item.itemtype)
    return kind ? [{ kind: kind === "audio" && item["org.matrix.msc3245.voice"] ? "voice" : kind, item }] : []
  })

/** A `ref` is shown to operators, so that of an encrypted file is not its key, but the event that holds its key. */
const readSealedRef = readAs(Schema.Struct({ roomId: Schema.String, eventId: Schema.String, url: Schema.String }))

export const attachmentsOf = (roomId: string, event: RoomEvent): ReadonlyArray<MessageAttachment> =>
  filesIn(event).flatMap(({ kind, item: { file, url, filename, body, info } }) => {
    const ref = file ? JSON.stringify({ roomId, eventId: event.event_id, url: file.url }) : url
    return ref === undefined ? [] : [{ kind, name: filename ?? body, mimeType: info?.mimetype, size: info?.size, ref }]
  })

/** `fetch` downloads from a path of the homeserver's. */
export const makeDownload = (
  fetch: (path: string, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>,
  rooms: Rooms,
  encryption: MaybeEncryption
): ((attachment: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>) =>
  Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
    const sealed = readSealedRef(parseJson(ref))
    const [, server, id] = /^mxc:\/\/([^/]+)\/([\w-]+)$/.exec(sealed?.url ?? ref) ?? []
    if (!server || !id)
      return yield* new ChannelError({ kind: "invalid_payload", message: "The file has no mxc address" })
    const bytes = fetch(apiPath`/_matrix/client/v1/media/download/${server}/${id}`, maxBytes)
    if (sealed === undefined) return yield* bytes

    const { library } = yield* Either.mapLeft(
      yield* encryption,
      (message) => new ChannelError({ kind: "permission", message })
    )
    const event = yield* rooms.event(sealed.roomId, sealed.eventId)
    const keys = event && filesIn(event).find(({ item }) => item.file?.url === sealed.url)?.item.file
    if (keys === undefined) return yield* new ChannelError({ kind: "not_found", message: "The file's message is gone" })
    return yield* decryptFile(library, yield* bytes, keys)
  })
