/** From the library's events to ours. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type Account,
  type ChannelStore,
  contentOfPieces,
  emojiTable,
  type InboundEvent,
  type MessageReceiveAdapter,
  type MessageTarget,
  namedInText,
  Optional,
  PlatformId,
  quoteOfPieces,
  readAs,
  readOrFail
} from "../../../channel-message.js"
import { piecesOf, Quoted, quotedPieces } from "./Content.js"
import { Thread } from "./Library.js"

/** One of the library's events, under its name. */
export interface Heard {
  readonly kind: "message" | "undo" | "reaction" | "group_event"
  readonly event: unknown
}

export const Time = Schema.Union(Schema.NumberFromString, Schema.Number)

/** A message says what kind of chat it is in with `type`, and the other events with `isGroup`. */
const placeFields = {
  threadId: Schema.String,
  type: Optional.number,
  isGroup: Optional.flag,
  isSelf: Schema.Boolean
}
const targetOf = ({ threadId: id, type, isGroup }: Schema.Struct.Type<typeof placeFields>): MessageTarget => ({
  kind: isGroup || type === Thread.group ? "group" : "direct",
  id
})

const Message = Schema.Struct({
  ...placeFields,
  data: Schema.Struct({
    msgId: PlatformId,
    msgType: Schema.String,
    uidFrom: Schema.String,
    dName: Optional.text,
    ts: Time,
    content: Schema.Unknown,
    mentions: Optional.list(Schema.Struct({ uid: Schema.String, pos: Schema.Number, len: Schema.Number })),
    quote: Optional.struct({ ...Quoted.fields, ownerId: Schema.String, globalMsgId: PlatformId, fromD: Optional.text })
  })
})
const readMessage = readOrFail(Message)
const readRecall = readAs(Schema.Struct({ deleteMsg: Schema.Number, globalMsgId: PlatformId }))

const fromMessage = (message: typeof Message.Type, account: Account): InboundEvent | undefined => {
  const { data, isSelf } = message
  const target = targetOf(message)
  // Among missed messages, a recall comes as a message.
  const recall = readRecall(data.content)
  if (recall) return { _tag: "Deletion", id: recall.globalMsgId, target }
  const [first, ...rest] = piecesOf(data.msgType, data.content)
  if (first === undefined) return undefined
  const { quote } = data
  const mention = data.mentions?.find(({ uid }) => uid === account.id)
  // A mention shows whatever name its writer knows us by.
  const name = mention && first.text?.slice(mention.pos + 1, mention.pos + mention.len)
  return {
    id: data.msgId,
    target,
    sender: { id: data.uidFrom, name: data.dName, isSelf },
    ...contentOfPieces([{ ...first, text: namedInText(first.text ?? "", name).text }, ...rest]),
    relation: quote && {
      kind: "reply",
      replyToId: quote.globalMsgId,
      quote: quoteOfPieces(quotedPieces(quote), quote.fromD)
    },
    mentioned: mention !== undefined || quote?.ownerId === account.id,
    timestamp: data.ts
  }
}

const readReaction = readOrFail(
  Schema.Struct({
    ...placeFields,
    data: Schema.Struct({
      msgId: PlatformId,
      uidFrom: Schema.String,
      content: Schema.Struct({
        rIcon: Schema.String,
        rMsg: Schema.NonEmptyArray(Schema.Struct({ gMsgID: PlatformId }))
      })
    })
  }),
  "The reaction"
)

/** The six that Zalo's apps offer, and the thumb down. */
const { emojiOf } = emojiTable(
  Object.entries({
    "/-strong": "👍",
    "/-weak": "👎",
    "/-heart": "❤️",
    ":>": "😆",
    ":o": "😮",
    ":-((": "😭",
    ":-h": "😡"
  })
)
const readEmoji = readAs(Schema.parseJson(Schema.Array(Schema.String)))
const reactionsLastMs = 7 * 86_400_000

/** A removal takes all of a person's reactions off a message and names none, so those that were added are remembered. */
const fromReaction = Effect.fnUntraced(function* (event: unknown, store: ChannelStore) {
  const reaction = yield* readReaction(event)
  const { msgId: eventId, uidFrom, content } = reaction.data
  const [{ gMsgID: id }] = content.rMsg
  const key = `reactions/${id}/${uidFrom}`
  const earlier = readEmoji(yield* store.get(key)) ?? []
  const sender = { id: uidFrom, isSelf: reaction.isSelf }
  const about = { _tag: "Reaction", id, eventId, target: targetOf(reaction), sender } as const
  if (content.rIcon === "") return { ...about, removed: earlier }
  const added = emojiOf(content.rIcon)
  yield* store.set(key, JSON.stringify([...new Set([...earlier, added])]), reactionsLastMs)
  return { ...about, added: [added] }
})

const readDeparture = readAs(
  Schema.Struct({
    act: Schema.Literal("leave", "remove_member", "block_member"),
    threadId: Schema.String,
    data: Schema.Struct({ time: Time, updateMembers: Schema.Array(Schema.Struct({ id: Schema.String })) })
  })
)

const fromGroupEvent = (event: unknown, account: Account): InboundEvent | undefined => {
  const left = readDeparture(event)
  if (!left?.data.updateMembers.some(({ id }) => id === account.id)) return undefined
  const { threadId: id, data } = left
  return { _tag: "BotRemoved", eventId: `left:${id}:${data.time}`, target: { kind: "group", id } }
}

export const normalize =
  (store: ChannelStore): MessageReceiveAdapter<Heard>["normalize"] =>
  ({ kind, event }, account) => {
    if (kind === "reaction") return fromReaction(event, store)
    if (kind === "group_event") return Effect.succeed(fromGroupEvent(event, account))
    return Effect.map(readMessage(event), (message) => fromMessage(message, account))
  }
