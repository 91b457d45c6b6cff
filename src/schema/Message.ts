import * as Schema from "effect/Schema"
import { MessageOrigin } from "./Origin.js"

const text = Schema.optional(Schema.String)
const flag = Schema.optional(Schema.Boolean)

/** An address on a platform. `id` is always the chat; a thread or topic inside it goes in `threadId`. */
export const MessageTarget = Schema.Struct({
  kind: Schema.Literal("direct", "group", "channel", "thread"),
  id: Schema.NonEmptyString.pipe(Schema.maxLength(1024)),
  label: text,
  spaceId: text,
  parentId: text,
  threadId: text,
  nativeChannelId: text,
  /** The ids that the chat had before it moved, oldest first. The gateway fills this in. */
  formerIds: Schema.optional(Schema.Array(Schema.String))
})
export type MessageTarget = typeof MessageTarget.Type

/** The id that a chat began with. It names the chat in every key, so that a move changes none of them. */
export const firstIdOf = ({ id, formerIds }: MessageTarget): string => formerIds?.[0] ?? id

/** Every id that a chat has had, the present one first. */
export const idsOf = ({ id, formerIds }: MessageTarget): ReadonlyArray<string> =>
  formerIds ? [id, ...formerIds.toReversed()] : [id]

/** Whether people other than the sender may read along. */
export const isRoomish = (target: MessageTarget): boolean => target.kind !== "direct"

export const MessageActor = Schema.Struct({
  id: Schema.String,
  name: text,
  isBot: flag,
  /** The channel's own account wrote this. */
  isSelf: flag
})
export type MessageActor = typeof MessageActor.Type

/** Pressing a button is the same as typing its `command`. */
export const MessageButton = Schema.Struct({
  label: Schema.String,
  command: Schema.String,
  style: Schema.optional(Schema.Literal("primary", "danger"))
})
export type MessageButton = typeof MessageButton.Type

export const MessageBody = Schema.Struct({
  text: Schema.String,
  /** Outbound text is GitHub-flavoured Markdown unless this says `plain`. */
  format: Schema.optional(Schema.Literal("markdown", "plain")),
  buttons: Schema.optional(Schema.Array(MessageButton)),
  /** The model that wrote the text, for platforms that sign answers. */
  model: text
})
export type MessageBody = typeof MessageBody.Type

const attachmentFields = {
  kind: Schema.Literal("image", "file", "voice", "audio", "video"),
  name: text,
  mimeType: text,
  caption: text
}

/** A file as it is stored. Inbound, `ref` tells the adapter what to download; outbound, it has a `blobId` or a `url`. */
export const MessageAttachment = Schema.Struct({
  ...attachmentFields,
  size: Schema.optional(Schema.Number),
  ref: text,
  blobId: text,
  url: text,
  /** The words of an inbound voice message, where the platform itself has written them down. */
  transcript: text
})
export type MessageAttachment = typeof MessageAttachment.Type

/** Another message, as this one shows it. `text` is the part that the sender selected, or else all of it. */
export const MessageQuote = Schema.Struct({
  text: Schema.String,
  senderName: text,
  token: text,
  /** The files of a message that is replied to. Those of a forward are the forwarding message's own. */
  attachments: Schema.optional(Schema.Array(MessageAttachment))
})
export type MessageQuote = typeof MessageQuote.Type

/** A file to send. The gateway keeps `bytes` with the intent. It hands a `url` to the platform and never fetches it. */
export const OutboundAttachment = Schema.Union(
  Schema.Struct({ ...attachmentFields, bytes: Schema.Uint8ArrayFromSelf }),
  Schema.Struct({ ...attachmentFields, url: Schema.String.pipe(Schema.pattern(/^https?:\/\/\S+$/)) })
)
export type OutboundAttachment = typeof OutboundAttachment.Type

export const SystemReason = Schema.Literal(
  "approval",
  "task",
  "hook",
  "cron",
  "subagent",
  "message_tool",
  "cli",
  "control_ui",
  "automation",
  "error"
)
export type SystemReason = typeof SystemReason.Type

/** Why a message exists. A reply is one relation among four, and takes the same path as the others. */
export const MessageRelation = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("reply"),
    inboundMessageId: text,
    replyToId: text,
    threadId: text,
    quote: Schema.optional(MessageQuote)
  }),
  Schema.Struct({ kind: Schema.Literal("followup"), sessionKey: text, previousMessageId: text }),
  Schema.Struct({ kind: Schema.Literal("broadcast"), reason: text }),
  Schema.Struct({ kind: Schema.Literal("system"), reason: SystemReason })
)
export type MessageRelation = typeof MessageRelation.Type

const messageFields = {
  /** The channel's key in the config. */
  channel: Schema.NonEmptyString,
  /** The bot's own id on the platform. */
  accountId: text,
  target: MessageTarget,
  body: Schema.optional(MessageBody),
  relation: Schema.optional(MessageRelation),
  origin: Schema.optional(MessageOrigin),
  /** Deliver without a notification sound. */
  silent: flag
}

export const ChannelMessage = Schema.Struct({
  /** Inbound, the platform's id for the message; outbound, the intent's id. */
  id: Schema.String,
  direction: Schema.Literal("inbound", "outbound"),
  ...messageFields,
  sender: Schema.optional(MessageActor),
  attachments: Schema.optional(Schema.Array(MessageAttachment)),
  /** Messages that the sender passed on. `body` has only the sender's own words, so a forward is never a command. */
  forwarded: Schema.optional(Schema.Array(MessageQuote)),
  /** What a reader would see in it and the adapter cannot pass on, each named for the sender: "a story". */
  unreadable: Schema.optional(Schema.Array(Schema.String)),
  /** This is a new version of the message with the same `id`. */
  edited: flag,
  timestamp: Schema.optional(Schema.Number),
  /** What identifies a redelivery, where the chat and `id` do not. It must be unique within the account. */
  eventId: text,
  /** The message names the bot, or answers one of its messages. */
  mentioned: flag,
  /** Messages with one `albumId` are one question. */
  albumId: text,
  /** The adapter's own data. It is stored and shown to operators, so it holds no token. */
  raw: Schema.optional(Schema.Unknown)
})
export type ChannelMessage = typeof ChannelMessage.Type

/** A message as an adapter's `normalize` returns it: the core adds the channel and the account. */
export type InboundMessage = Omit<ChannelMessage, "channel" | "accountId" | "direction" | "silent" | "edited">

/** What a caller hands to `Send`. */
export const OutboundMessage = Schema.Struct({
  ...messageFields,
  attachments: Schema.optional(Schema.Array(OutboundAttachment))
})
export type OutboundMessage = typeof OutboundMessage.Type

/** Where a message goes, and how it relates to other messages. */
export type MessageAddress = Omit<OutboundMessage, "body" | "attachments">

/** What one message says, apart from where it goes. */
export type MessageContent = Pick<OutboundMessage, "body" | "attachments">

/** The platform message that this one answers. */
export const replyToId = (message: Pick<ChannelMessage, "relation">): string | undefined =>
  message.relation?.kind === "reply" ? message.relation.replyToId : undefined

/** What this message quotes, if it is a reply that says. */
export const quoteOf = (message: Pick<ChannelMessage, "relation">): MessageQuote | undefined =>
  message.relation?.kind === "reply" ? message.relation.quote : undefined

/** The message with the thread that its relation names in its target, which is what adapters and ordering read. */
export const inItsThread = <Message extends Pick<ChannelMessage, "target" | "relation">>(message: Message): Message => {
  const { target, relation } = message
  if (relation?.kind !== "reply" || !relation.threadId || target.threadId !== undefined) return message
  return { ...message, target: { ...target, threadId: relation.threadId } }
}
