/** The long poll, and the messages that it gives. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelStore,
  type InboundMessage,
  type MessageAttachment,
  type MessageReceiveAdapter,
  PlatformId,
  poll,
  readAs
} from "../../../channel-message.js"
import type { Session } from "./Login.js"
import { CdnFile } from "./Media.js"

const words = Schema.optional(Schema.String)
const Text = Schema.optional(Schema.Struct({ text: words }))
const File = Schema.optional(
  Schema.Struct({ media: Schema.optional(CdnFile), aeskey: words, file_name: words, text: words })
)
const Item = Schema.Struct({
  text_item: Text,
  image_item: File,
  voice_item: File,
  file_item: File,
  video_item: File,
  ref_msg: Schema.optional(
    Schema.Struct({ title: words, message_item: Schema.optional(Schema.Struct({ text_item: Text })) })
  )
})
const Message = Schema.Struct({
  message_id: PlatformId,
  from_user_id: Schema.NonEmptyString,
  /** 1 is a person's. */
  message_type: Schema.Literal(1),
  create_time_ms: Schema.optional(Schema.Number),
  context_token: words,
  item_list: Schema.optionalWith(Schema.Array(Item), { default: () => [] })
})
type Message = typeof Message.Type

/** Undefined for what is not a person's message. */
export const readMessage: (input: unknown) => Message | undefined = readAs(Message)

const Updates = Schema.Struct({ msgs: Schema.optional(Schema.Array(Schema.Unknown)), get_updates_buf: words })

/** Where a person's newest context token is kept. A send to them is refused without one. */
export const contextKey = (userId: string): string => `context/${userId}`

const attachmentsOf = (item: typeof Item.Type): ReadonlyArray<MessageAttachment> => {
  // Few agents can read WeChat's SILK audio, so its transcript stands in for it.
  const voice = item.voice_item?.text ? undefined : item.voice_item
  const file = item.image_item ?? item.video_item ?? voice ?? item.file_item
  if (file?.media === undefined) return []
  const kind = item.image_item ? "image" : item.video_item ? "video" : voice ? "voice" : "file"
  const aes_key = file.aeskey ? Buffer.from(file.aeskey).toString("base64") : file.media.aes_key
  return [{ kind, name: file.file_name, ref: JSON.stringify({ ...file.media, aes_key }) }]
}

const toMessage = ({ message_id, from_user_id: id, item_list: items, create_time_ms }: Message): InboundMessage => {
  const text = items.flatMap((item) => (item.text_item ?? item.voice_item)?.text ?? []).join("\n")
  const attachments = items.flatMap(attachmentsOf)
  const parent = items.find((item) => item.ref_msg)?.ref_msg
  const quoted = parent?.message_item?.text_item?.text ?? parent?.title
  return {
    id: message_id,
    target: { kind: "direct", id },
    sender: { id },
    body: text ? { text } : undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
    relation: quoted ? { kind: "reply", quote: { text: quoted } } : undefined,
    timestamp: create_time_ms
  }
}

export const makeReceive = (session: Session, secrets: ChannelStore): MessageReceiveAdapter<Message> => ({
  normalize: (message) => Effect.succeed(toMessage(message)),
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
        const events = (page.msgs ?? []).flatMap((message) => readMessage(message) ?? [])
        for (const { from_user_id, context_token } of events) {
          if (context_token) yield* secrets.set(contextKey(from_user_id), context_token)
        }
        return { events, cursor: page.get_updates_buf ? owner + page.get_updates_buf : undefined }
      })
    )
  })
})
