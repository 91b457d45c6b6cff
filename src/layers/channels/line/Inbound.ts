/** From a webhook event to a message. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  buttonCommand,
  type ChannelStore,
  type InboundMessage,
  type MessageAttachment,
  type MessageReceiveAdapter,
  pressOf,
  readAs
} from "../../../channel-message.js"
import type { TokenStore } from "./Tokens.js"

const text = Schema.optional(Schema.String)
const number = Schema.optional(Schema.Number)

const Mentionee = Schema.Struct({
  index: Schema.Number,
  length: Schema.Number,
  isSelf: Schema.optional(Schema.Boolean)
})

const Content = Schema.Struct({
  id: Schema.String,
  type: Schema.String,
  text,
  quoteToken: text,
  quotedMessageId: text,
  mention: Schema.optional(Schema.Struct({ mentionees: Schema.Array(Mentionee) })),
  contentProvider: Schema.optional(Schema.Struct({ type: Schema.String, originalContentUrl: text })),
  imageSet: Schema.optional(Schema.Struct({ id: Schema.String })),
  fileName: text,
  fileSize: number,
  latitude: number,
  longitude: number
})
type Content = typeof Content.Type

const readEvent = readAs(
  Schema.Struct({
    type: Schema.Literal("message", "postback"),
    // In `standby`, another program has the chat.
    mode: Schema.Literal("active"),
    webhookEventId: Schema.String,
    timestamp: Schema.Number,
    replyToken: text,
    source: Schema.Struct({ userId: text, groupId: text, roomId: text }),
    message: Schema.optional(Content),
    postback: Schema.optional(Schema.Struct({ data: Schema.String }))
  })
)

const files = new Map<string, MessageAttachment>([
  ["image", { kind: "image", mimeType: "image/jpeg" }],
  ["video", { kind: "video", mimeType: "video/mp4" }],
  ["audio", { kind: "voice", mimeType: "audio/mp4" }],
  ["file", { kind: "file" }]
])

const wordsOf = (content: Content): string | undefined => {
  const { latitude, longitude } = content
  if (latitude !== undefined && longitude !== undefined) return `[Location: ${latitude}, ${longitude}]`
  if (content.type === "sticker") return content.text ?? "[Sticker]"
  return content.text ?? content.contentProvider?.originalContentUrl
}

const fromContent = (content: Content): Partial<InboundMessage> => {
  const words = wordsOf(content)
  const us = content.mention?.mentionees.find(({ isSelf }) => isSelf)
  const rest = us?.index === 0 ? words?.slice(us.length).trimStart() : undefined
  const file = content.contentProvider?.type === "external" ? undefined : files.get(content.type)
  return {
    body: words === undefined ? undefined : { text: rest || words },
    attachments: file && [{ ...file, ref: content.id, name: content.fileName, size: content.fileSize }],
    albumId: content.imageSet?.id,
    relation: content.quotedMessageId ? { kind: "reply", replyToId: content.quotedMessageId } : undefined,
    mentioned: us !== undefined
  }
}

export const normalize = (tokenStore: TokenStore, store: ChannelStore): MessageReceiveAdapter<unknown>["normalize"] =>
  Effect.fnUntraced(function* (raw) {
    const event = readEvent(raw)
    if (event === undefined) return undefined
    const { source, message, postback, replyToken, timestamp } = event
    const roomId = source.groupId ?? source.roomId
    const chatId = roomId ?? source.userId
    const said = message ? fromContent(message) : postback && pressOf(yield* buttonCommand(store, postback.data))
    if (chatId === undefined || said === undefined) return undefined

    const id = message?.id ?? event.webhookEventId
    // A redelivery must not bring back a token that was claimed.
    if ((yield* tokenStore.get(chatId, id)) === undefined) {
      const issuedAt = Math.min(timestamp, yield* Clock.currentTimeMillis)
      yield* tokenStore.set(chatId, id, { issuedAt, replyToken, quoteToken: message?.quoteToken })
    }
    return {
      ...said,
      id,
      eventId: event.webhookEventId,
      target: { kind: roomId === undefined ? "direct" : "group", id: chatId },
      sender: source.userId === undefined ? undefined : { id: source.userId },
      timestamp
    }
  })
