/** From a webhook event to a message. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  buttonCommand,
  type ChannelStore,
  contentOfPieces,
  type InboundMessage,
  linkCardText,
  locationText,
  type MessageAttachment,
  type MessagePiece,
  type MessageReceiveAdapter,
  type MessageTarget,
  Optional,
  pressOf,
  quoteOfPieces,
  readAs,
  readOrFail,
  stickerText
} from "../../../channel-message.js"
import type { TokenStore } from "./Tokens.js"

const Mentionee = Schema.Struct({
  index: Schema.Number,
  length: Schema.Number,
  isSelf: Optional.flag
})

const Content = Schema.Struct({
  id: Schema.String,
  type: Schema.String,
  text: Optional.text,
  quoteToken: Optional.text,
  quotedMessageId: Optional.text,
  mention: Optional.struct({ mentionees: Schema.Array(Mentionee) }),
  contentProvider: Optional.struct({ type: Schema.String, originalContentUrl: Optional.text }),
  imageSet: Optional.struct({ id: Schema.String }),
  fileName: Optional.text,
  fileSize: Optional.number,
  keywords: Optional.list(Schema.String),
  title: Optional.text,
  address: Optional.text,
  latitude: Optional.number,
  longitude: Optional.number
})
type Content = typeof Content.Type

const readKind = readAs(
  Schema.Struct({
    type: Schema.Literal("message", "postback", "unsend", "leave", "unfollow"),
    // In `standby`, another program has the chat.
    mode: Schema.Literal("active")
  })
)

const readEvent = readOrFail(
  Schema.Struct({
    webhookEventId: Schema.String,
    timestamp: Schema.Number,
    replyToken: Optional.text,
    source: Schema.Struct({ userId: Optional.text, groupId: Optional.text, roomId: Optional.text }),
    message: Optional.of(Content),
    postback: Optional.struct({ data: Schema.String }),
    unsend: Optional.struct({ messageId: Schema.String })
  }),
  "The event"
)

const files = new Map<string, MessageAttachment>([
  ["image", { kind: "image", mimeType: "image/jpeg" }],
  ["video", { kind: "video", mimeType: "video/mp4" }],
  ["audio", { kind: "voice", mimeType: "audio/mp4" }],
  ["file", { kind: "file" }]
])

const ourMention = ({ mention }: Content) => mention?.mentionees.find(({ isSelf }) => isSelf)

const pieceOf = (content: Content): MessagePiece => {
  const { type, text, latitude, longitude, contentProvider, keywords = [] } = content
  if (latitude !== undefined && longitude !== undefined) {
    return { text: locationText({ latitude, longitude, name: content.title, address: content.address }) }
  }
  if (type === "sticker") return { text: stickerText({ name: text ?? keywords.join(", ") }) }
  if (contentProvider?.type === "external") return { text: linkCardText({ url: contentProvider.originalContentUrl }) }
  const file = files.get(type)
  if (file) return { file: { ...file, ref: content.id, name: content.fileName, size: content.fileSize } }
  if (text === undefined) return { unreadable: "that kind of message" }
  const us = ourMention(content)
  return { text: (us?.index === 0 && text.slice(us.length).trimStart()) || text }
}

/** A group's newest messages, by chat and id. */
type Overheard = Map<string, MessagePiece>
const mostOverheard = 2000

/**
 * A quote has only an id. The core's store has what was said to the bot, but a photo in a group cannot mention anyone,
 * and is shown to the bot by quoting it. So a group's messages are kept, in memory only, since nobody has admitted them.
 */
const fromContent = (content: Content, target: MessageTarget, overheard: Overheard): Partial<InboundMessage> => {
  const { id, quotedMessageId: replyToId } = content
  const piece = pieceOf(content)
  if (target.kind !== "direct") overheard.set(`${target.id}/${id}`, piece)
  const [oldest] = overheard.keys()
  if (oldest !== undefined && overheard.size > mostOverheard) overheard.delete(oldest)
  const quoted = overheard.get(`${target.id}/${replyToId}`)
  return {
    ...contentOfPieces([piece]),
    relation: replyToId ? { kind: "reply", replyToId, quote: quoted && quoteOfPieces([quoted]) } : undefined,
    albumId: content.imageSet?.id,
    mentioned: ourMention(content) !== undefined
  }
}

export const normalize = (tokenStore: TokenStore, store: ChannelStore): MessageReceiveAdapter<unknown>["normalize"] => {
  const overheard: Overheard = new Map()
  return Effect.fnUntraced(function* (raw) {
    const type = readKind(raw)?.type
    if (type === undefined) return undefined
    const { webhookEventId: eventId, source, message, postback, unsend, replyToken, timestamp } = yield* readEvent(raw)
    const roomId = source.groupId ?? source.roomId
    const chatId = roomId ?? source.userId
    if (chatId === undefined) return undefined
    const target: MessageTarget = { kind: roomId === undefined ? "direct" : "group", id: chatId }
    if (type === "leave" || type === "unfollow") return { _tag: "BotRemoved", eventId, target } as const
    if (unsend) {
      overheard.delete(`${chatId}/${unsend.messageId}`)
      return { _tag: "Deletion", id: unsend.messageId, target } as const
    }
    const said = message
      ? fromContent(message, target, overheard)
      : postback && pressOf(yield* buttonCommand(store, postback.data))
    if (said === undefined) return undefined

    const id = message?.id ?? eventId
    const issuedAt = Math.min(timestamp, yield* Clock.currentTimeMillis)
    yield* tokenStore.set(chatId, id, { issuedAt, replyToken, quoteToken: message?.quoteToken })
    const sender = source.userId === undefined ? undefined : { id: source.userId }
    return { ...said, id, eventId, target, sender, timestamp }
  })
}
