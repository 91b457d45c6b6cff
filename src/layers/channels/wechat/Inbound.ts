/** The long poll, and the messages that it gives. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelStore,
  contentOfPieces,
  type InboundMessage,
  inWords,
  type MessagePiece,
  type MessageReceiveAdapter,
  type MessageRelation,
  Optional,
  PlatformId,
  poll,
  quoteOfPieces,
  readAs,
  readOrFail
} from "../../../channel-message.js"
import type { Session } from "./Login.js"
import { CdnFile } from "./Media.js"

const Text = Optional.struct({ text: Optional.text })
const File = Optional.struct({
  media: Optional.of(CdnFile),
  aeskey: Optional.text,
  file_name: Optional.text,
  text: Optional.text
})
const itemFields = { text_item: Text, image_item: File, voice_item: File, file_item: File, video_item: File }
const BareItem = Schema.Struct(itemFields)

/** Older clients put the quoted message in a reply. Newer ones give only its id. */
const Reference = Schema.Struct({
  title: Optional.text,
  svr_id: Optional.of(Schema.Union(Schema.Literal(""), PlatformId)),
  message_item: Optional.struct({ ...itemFields, msg_id: Optional.text })
})

const Message = Schema.Struct({
  message_id: PlatformId,
  from_user_id: Schema.NonEmptyString,
  create_time_ms: Optional.number,
  item_list: Optional.list(Schema.Struct({ ...itemFields, ref_msg: Optional.of(Reference) }))
})
const readMessage = readOrFail(Message)

/** A `message_type` of 1 is a person's. */
const readSender = readAs(
  Schema.Struct({ message_type: Schema.Literal(1), from_user_id: Optional.text, context_token: Optional.text })
)

const Updates = Schema.Struct({ msgs: Optional.list(Schema.Unknown), get_updates_buf: Optional.text })

/** Where a person's newest context token is kept. A send to them is refused without one. */
export const contextKey = (userId: string): string => `context/${userId}`

const piecesOf = (item: typeof BareItem.Type): ReadonlyArray<MessagePiece> => {
  const { text_item, image_item, video_item, voice_item, file_item } = item
  const file = image_item ?? video_item ?? voice_item ?? file_item
  const transcript = voice_item?.text || undefined
  if (file?.media === undefined) {
    const text = text_item?.text ?? (transcript && inWords("Voice message", transcript))
    return text ? [{ text }] : []
  }
  const kind = image_item ? "image" : video_item ? "video" : voice_item ? "voice" : "file"
  const aes_key = file.aeskey ? Buffer.from(file.aeskey).toString("base64") : file.media.aes_key
  const ref = JSON.stringify({ ...file.media, aes_key })
  return [{ text: text_item?.text, file: { kind, name: file.file_name, ref, transcript } }]
}

const relationOf = ({ title, svr_id, message_item = {} }: typeof Reference.Type): MessageRelation => {
  const carried = piecesOf(message_item)
  const quoted = carried.length === 0 && title ? [{ text: title }] : carried
  const replyToId = svr_id || message_item.msg_id
  return { kind: "reply", replyToId, quote: quoted.length > 0 ? quoteOfPieces(quoted) : undefined }
}

const toMessage = (message: typeof Message.Type): InboundMessage => {
  const { message_id: id, from_user_id: userId, item_list: items = [] } = message
  const own = items.flatMap((item) => {
    const pieces = piecesOf(item)
    return pieces.length > 0 ? pieces : [{ unreadable: "that kind of message" }]
  })
  const reference = items.find((item) => item.ref_msg)?.ref_msg
  return {
    id,
    target: { kind: "direct", id: userId },
    sender: { id: userId },
    ...contentOfPieces(own),
    relation: reference && relationOf(reference),
    timestamp: message.create_time_ms
  }
}

export const makeReceive = (session: Session, secrets: ChannelStore): MessageReceiveAdapter<unknown> => ({
  normalize: (raw) => (readSender(raw) ? Effect.map(readMessage(raw), toMessage) : Effect.succeed(undefined)),
  listen: Effect.fnUntraced(function* (inlet) {
    // A new login may be another bot, to which the old cursor means nothing.
    const owner = `${(yield* session.login).botId} `
    // The poll cannot be asked to return at once, so this call is what shows that the login works.
    yield* session.announce
    yield* inlet.alive
    return yield* poll(
      inlet,
      Effect.fnUntraced(function* ({ cursor }) {
        const get_updates_buf = cursor?.startsWith(owner) ? cursor.slice(owner.length) : ""
        const page = yield* session.call(Updates, "getupdates", { get_updates_buf }, 60_000)
        const events = page.msgs ?? []
        for (const { from_user_id, context_token } of events.flatMap((event) => readSender(event) ?? [])) {
          if (from_user_id && context_token) yield* secrets.set(contextKey(from_user_id), context_token)
        }
        return { events, cursor: page.get_updates_buf ? owner + page.get_updates_buf : undefined }
      })
    )
  })
})
