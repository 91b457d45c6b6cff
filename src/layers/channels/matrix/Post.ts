/** The one way into a room. It encrypts whatever goes to an encrypted room, and refuses if it cannot. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { apiPath, ChannelError, type JsonApi, postsNothing } from "../../../channel-message.js"
import type { MaybeEncryption } from "./crypto/Encryption.js"
import { encryptFile } from "./crypto/Files.js"
import { keyField } from "./Events.js"
import type { Rooms } from "./Rooms.js"

type Fields = Readonly<Record<string, unknown>>

export interface Poster {
  /** Gives the event's id. The homeserver ignores a second event under the same transaction id. */
  readonly post: (type: string, transactionId: string, content: Fields) => Effect.Effect<string, ChannelError>
  /** Gives the fields by which an event names the file. */
  readonly upload: (bytes: Uint8Array, filename: string, mimetype: string) => Effect.Effect<Fields, ChannelError>
}

/** Gives a poster for one message, so that a file and its event agree on whether the room is encrypted. */
export type PostTo = (roomId: string) => Effect.Effect<Poster, ChannelError>

const Posted = Schema.Struct({ event_id: Schema.String })
const Uploaded = Schema.Struct({ content_uri: Schema.String })

/**
 * A redaction holds no words, and the homeserver has to read it. Synapse drops one whose transaction id the room has
 * seen, whichever event that was for, so the id is that of the event.
 */
export const redact = (api: JsonApi, roomId: string, eventId: string): Effect.Effect<void, ChannelError> => {
  const path = apiPath`/client/v3/rooms/${roomId}/redact/${eventId}/${eventId}`
  return Effect.asVoid(api(Posted, { method: "PUT", path, json: {} }))
}

export const makePostTo = (api: JsonApi, rooms: Rooms, encryption: MaybeEncryption): PostTo => {
  const upload = (body: Uint8Array, filename: string | undefined, mimetype: string) => {
    const request = { path: "/media/v3/upload", query: { filename }, headers: { "content-type": mimetype }, body }
    return Effect.map(postsNothing(api(Uploaded, { ...request, timeoutMs: 120_000 })), ({ content_uri }) => content_uri)
  }

  return Effect.fnUntraced(function* (roomId): Effect.fn.Return<Poster, ChannelError> {
    const put: Poster["post"] = (type, transactionId, json) => {
      const path = apiPath`/client/v3/rooms/${roomId}/send/${type}/${transactionId}`
      return Effect.map(api(Posted, { method: "PUT", path, json }), ({ event_id }) => event_id)
    }

    if (!(yield* rooms.isEncrypted(roomId))) {
      const stillPlain = Effect.flatMap(rooms.isEncrypted(roomId), (isEncrypted) =>
        isEncrypted
          ? new ChannelError({ kind: "transient", message: `${roomId} has just been encrypted` })
          : Effect.void
      )
      // An upload can take minutes.
      return {
        post: put,
        upload: (...file) =>
          Effect.zipLeft(
            Effect.map(upload(...file), (url) => ({ url })),
            stillPlain
          )
      }
    }

    const { library, encrypt } = yield* Either.mapLeft(
      yield* encryption,
      (why) =>
        new ChannelError({ kind: "permission", message: `${roomId} is encrypted, and the bot cannot encrypt. ${why}` })
    )
    return {
      // The key is the transaction id, which the homeserver knows. Outside the ciphertext, a search can find it.
      post: (type, transactionId, content) =>
        Effect.flatMap(encrypt(roomId, type, content), (sealed) =>
          put("m.room.encrypted", transactionId, { ...sealed, [keyField]: content[keyField] })
        ),
      upload: (bytes) => {
        const { body, keys } = encryptFile(library, bytes)
        return Effect.map(upload(body, undefined, "application/octet-stream"), (url) => ({ file: { ...keys, url } }))
      }
    }
  })
}
