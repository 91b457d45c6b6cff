/** From an event to a message, and the socket that brings events. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  type AccessToken,
  ChannelError,
  contentOfPieces,
  type InboundEvent,
  type InboundMessage,
  type Inlet,
  type JsonApi,
  Optional,
  quoteOfPieces,
  readAs,
  readOrFail,
  replyOfPieces,
  resumableGateway
} from "../../../channel-message.js"
import { Element, type Nested, nestedIn, piecesOf } from "./Content.js"

const Mention = Schema.Struct({
  id: Optional.text,
  member_openid: Optional.text,
  username: Optional.text,
  scope: Optional.text,
  is_you: Optional.flag
})
type Mention = typeof Mention.Type

const Message = Schema.Struct({
  ...Element.fields,
  id: Schema.NonEmptyString,
  message_type: Optional.number,
  timestamp: Schema.String,
  group_openid: Optional.text,
  author: Schema.Struct({
    user_openid: Optional.text,
    member_openid: Optional.text,
    username: Optional.text,
    bot: Optional.flag
  }),
  mentions: Optional.list(Mention)
})
const readMessage = readOrFail(Message)

/** A single forward has no mark, and a bundle of them is a chat record. */
const MessageType = { chatRecord: 102, quote: 103 }

/** QQ sets `is_you` on a mention of everyone too. */
const isUs = ({ is_you, scope }: Mention) => is_you === true && scope !== "all"

/** QQ may have taken the bot's tag out already, and then leaves the space after it. */
const withNames = (content: string, mentions: ReadonlyArray<Mention>) =>
  content
    .trim()
    .replace(/<@!?(\w+)>/g, (tag, id: string, at: number) => {
      const mention = mentions.find((each) => each.member_openid === id || each.id === id || each.scope === id)
      if (mention && isUs(mention) && at === 0) return ""
      return mention?.username ? `@${mention.username}` : tag
    })
    .trim()

const contentOf = (type: number | undefined, pieces: Nested["pieces"], nested: ReadonlyArray<Nested>) => {
  if (type === MessageType.chatRecord) return contentOfPieces([], [{ pieces }, ...nested])
  if (type !== MessageType.quote) return contentOfPieces(pieces, nested)
  const quoted = nested.flatMap((each) => each.pieces)
  return replyOfPieces(pieces, quoteOfPieces(quoted, nested[0]?.senderName))
}

const toMessage = (d: typeof Message.Type, isAtEvent: boolean): InboundMessage => {
  const { group_openid: groupId, author, content = "", mentions = [] } = d
  const userId = (groupId ? author.member_openid : author.user_openid) ?? ""
  const pieces = piecesOf({ ...d, content: groupId ? withNames(content, mentions) : content })
  return {
    id: d.id,
    target: groupId ? { kind: "group", id: groupId } : { kind: "direct", id: userId },
    sender: { id: userId, name: author.username || undefined, isBot: author.bot },
    ...contentOf(d.message_type, pieces, nestedIn(d)),
    mentioned: isAtEvent || mentions.some(isUs),
    timestamp: Date.parse(d.timestamp) || undefined
  }
}

const readEnvelope = readAs(Schema.Struct({ t: Schema.String, d: Schema.Unknown }))
const readRemoval = readOrFail(
  Schema.Struct({
    timestamp: Schema.Union(Schema.Number, Schema.String),
    group_openid: Optional.text,
    openid: Optional.text
  }),
  "The bot's removal"
)

export const normalize = (event: unknown): Effect.Effect<InboundEvent | undefined, ChannelError> => {
  const { t, d } = readEnvelope(event) ?? {}
  switch (t) {
    // Where a group lets the bot read everything, mentions come as the last of these too.
    case "C2C_MESSAGE_CREATE":
    case "GROUP_AT_MESSAGE_CREATE":
    case "GROUP_MESSAGE_CREATE":
      return Effect.map(readMessage(d), (message) => toMessage(message, t === "GROUP_AT_MESSAGE_CREATE"))
    case "GROUP_DEL_ROBOT":
    case "FRIEND_DEL":
      return Effect.map(readRemoval(d), ({ timestamp, group_openid, openid = "" }) => ({
        _tag: "BotRemoved",
        eventId: `${t}:${group_openid ?? openid}:${timestamp}`,
        target: group_openid ? { kind: "group", id: group_openid } : { kind: "direct", id: openid }
      }))
    default:
      return Effect.succeed(undefined)
  }
}

const Gateway = Schema.Struct({ url: Schema.String })
const groupAndDirectMessages = 1 << 25

const fatalCloses: Readonly<Record<number, string>> = {
  4014: "The bot may not receive group and direct messages. Turn them on in QQ's console.",
  4914: "The bot is not released, or has been taken down. Check its state in QQ's console.",
  4915: "QQ has banned the bot."
}

export const listen = (
  call: JsonApi,
  token: AccessToken,
  inlet: Inlet<unknown>
): Effect.Effect<never, ChannelError, Scope.Scope> =>
  resumableGateway(inlet, {
    platform: "QQ",
    address: () => Effect.map(call(Gateway, { method: "GET", path: "/gateway" }), ({ url }) => url),
    token: token.get,
    identify: { intents: groupAndDirectMessages, shard: [0, 1] },
    // 4900 to 4913 are QQ's internal errors.
    sessionEndingCodes: [4006, 4007, ...Array.from({ length: 14 }, (_, offset) => 4900 + offset)],
    closeFailure: (code) => {
      const message = fatalCloses[code]
      return message === undefined ? undefined : new ChannelError({ kind: "auth", message, retryAfterMs: 300_000 })
    },
    select: (event) => Effect.succeed(event.t === "READY" || event.t === "RESUMED" ? undefined : event)
  })
