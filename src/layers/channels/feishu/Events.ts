/** From Feishu's events to ours. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type Account,
  type ChannelStore,
  contentOfPieces,
  type InboundEvent,
  type JsonApi,
  type KnownChats,
  type MessagePiece,
  type MessageReceiveAdapter,
  type MessageTarget,
  Optional,
  pressOf,
  quoteOfPieces,
  readAs,
  readOrFail
} from "../../../channel-message.js"
import { ButtonValue } from "./Card.js"
import { type Said, withNames } from "./Content.js"
import { chatMode, fetchMessage, type Item, MessageFields, saidIn } from "./History.js"
import { reactions } from "./Reactions.js"

const Person = Schema.Struct({ open_id: Schema.String })
const Mention = Schema.Struct({ key: Schema.String, id: Person, name: Schema.String })

const Received = Schema.Struct({
  sender: Schema.Struct({ sender_id: Person, sender_type: Schema.String }),
  message: Schema.Struct({
    ...MessageFields.fields,
    chat_type: Schema.String,
    message_type: Schema.String,
    content: Schema.String,
    mentions: Optional.list(Mention)
  })
})
type Received = typeof Received.Type

const readEnvelope = readAs(
  Schema.Struct({
    header: Schema.Struct({ event_type: Schema.String, event_id: Optional.text }),
    event: Schema.Unknown
  })
)
const readReceived = readOrFail(Received)
const readPress = readOrFail(
  Schema.Struct({
    operator: Person,
    action: Schema.Struct({ value: ButtonValue }),
    context: Schema.Struct({ open_message_id: Schema.String, open_chat_id: Schema.String })
  }),
  "The press"
)
const readRecall = readOrFail(Schema.Struct({ message_id: Schema.String, chat_id: Schema.String }), "The recall")
const readRemoval = readOrFail(Schema.Struct({ chat_id: Schema.String }), "The bot's removal")
const readPersonsReaction = readAs(
  Schema.Struct({
    operator_type: Schema.Literal("user"),
    message_id: Schema.String,
    user_id: Person,
    reaction_type: Schema.Struct({ emoji_type: Schema.String })
  })
)

const nameOf = ({ sender }: Item) => sender.sender_name || sender.id

/** The messages in a bundle of forwards. Feishu does not let a bot fetch their files. */
const forwardsAmong = (items: ReadonlyArray<Item>) =>
  items
    .filter((item) => item.upper_message_id && item.msg_type !== "merge_forward")
    .map((item) => ({
      senderName: nameOf(item),
      pieces: withNames(saidIn(item)).map(
        (piece): MessagePiece => (piece.file ? { unreadable: "the files in the forwarded messages" } : piece)
      )
    }))

const pressed = Effect.fnUntraced(function* (event: unknown, eventId: string) {
  const { operator, context, action } = yield* readPress(event)
  const { command, target } = action.value
  // A forwarded card keeps its buttons, and they must not act in the chat that it came from.
  if (target.id !== context.open_chat_id && target.id !== operator.open_id) return undefined
  const place = { id: context.open_message_id, eventId, target: { ...target, id: context.open_chat_id } }
  return { ...place, sender: { id: operator.open_id }, ...pressOf(command) } satisfies InboundEvent
})

/** The half of receiving that the socket and the webhook share. */
export const translation = (call: JsonApi, store: ChannelStore, chats: KnownChats): MessageReceiveAdapter<unknown> => {
  /** Only a message's own event says what kind of chat it is in. */
  const targetOf = Effect.fnUntraced(function* (id: string) {
    const isDirect = (yield* chats.list).includes(`p2p/${id}`) || (yield* chatMode(call, store, id)) === "p2p"
    return { kind: isDirect ? "direct" : "group", id } satisfies MessageTarget
  })

  /**
   * A thread is named by its first message, since that is what a send into it answers. In a topic group a reply often
   * has no `thread_id`, and then looks like a quoting reply in an ordinary group.
   */
  const threadOf = Effect.fnUntraced(function* (message: Received["message"]) {
    const { message_id, chat_id, chat_type, root_id, thread_id } = message
    if (thread_id && !root_id) yield* store.set(`topic/${message_id}`, "1")
    if (thread_id) return root_id || message_id
    if (!root_id || chat_type === "p2p") return undefined
    const isTopic = (yield* store.get(`topic/${root_id}`)) || (yield* chatMode(call, store, chat_id)) === "topic"
    return isTopic ? root_id : undefined
  })

  /** The event has only a stand-in for a card or a bundle of forwards. */
  const contentOf = Effect.fnUntraced(function* (said: Said, omitted: string | undefined) {
    const items = said.type === "merge_forward" || said.type === "interactive" ? yield* fetchMessage(call, said.id) : []
    const forwards = forwardsAmong(items)
    if (forwards.length > 0) return contentOfPieces([], forwards)
    return contentOfPieces(withNames({ ...said, content: items[0]?.body.content ?? said.content }, omitted))
  })

  const received = Effect.fnUntraced(function* (event: unknown, account: Account) {
    const { sender, message } = yield* readReceived(event)
    const { message_id: id, chat_id, chat_type, parent_id, message_type: type, content } = message
    yield* chats.note(`${chat_type}/${chat_id}`)
    const isDirect = chat_type === "p2p"
    const mentions = (message.mentions ?? []).map((mention) => ({ ...mention, id: mention.id.open_id }))
    const senderId = sender.sender_id.open_id
    const threadId = yield* threadOf(message)
    return {
      id,
      target: { kind: isDirect ? "direct" : "group", id: chat_id, threadId },
      sender: { id: senderId, isBot: sender.sender_type !== "user", isSelf: senderId === account.id },
      ...(yield* contentOf({ id, type, content, mentions }, isDirect ? undefined : account.id)),
      relation: parent_id && parent_id !== threadId ? { kind: "reply", replyToId: parent_id } : undefined,
      mentioned: mentions.some((mention) => mention.id === account.id),
      timestamp: Number(message.create_time)
    } satisfies InboundEvent
  })

  /** The event does not say which chat the message is in. */
  const reacted = Effect.fnUntraced(function* (event: unknown, eventId: string, change: "added" | "removed") {
    const reaction = readPersonsReaction(event)
    const [message] = reaction ? yield* fetchMessage(call, reaction.message_id) : []
    if (reaction === undefined || message === undefined) return undefined
    return {
      _tag: "Reaction",
      id: reaction.message_id,
      eventId,
      target: yield* targetOf(message.chat_id),
      sender: { id: reaction.user_id.open_id },
      [change]: [reactions.emojiOf(reaction.reaction_type.emoji_type)]
    } satisfies InboundEvent
  })

  return {
    normalize: Effect.fnUntraced(function* (raw, account) {
      const { header, event } = readEnvelope(raw) ?? {}
      const eventId = header?.event_id ?? ""
      switch (header?.event_type) {
        case "im.message.receive_v1":
          return yield* received(event, account)
        case "card.action.trigger":
          return yield* pressed(event, eventId)
        case "im.message.reaction.created_v1":
          return yield* reacted(event, eventId, "added")
        case "im.message.reaction.deleted_v1":
          return yield* reacted(event, eventId, "removed")
        case "im.message.recalled_v1": {
          const { message_id: id, chat_id } = yield* readRecall(event)
          return { _tag: "Deletion", id, target: yield* targetOf(chat_id) } as const
        }
        case "im.chat.member.bot.deleted_v1":
        case "im.chat.disbanded_v1": {
          const { chat_id: id } = yield* readRemoval(event)
          yield* chats.forget(`group/${id}`)
          return { _tag: "BotRemoved", eventId, target: { kind: "group", id } } as const
        }
        default:
          return undefined
      }
    }),

    fetchQuote: ({ target }, { id }) =>
      Effect.map(fetchMessage(call, id), (items) => {
        const [message] = items
        if (message?.chat_id !== target.id) return undefined
        const forwarded = forwardsAmong(items).flatMap(({ pieces }) => pieces)
        return quoteOfPieces(forwarded.length > 0 ? forwarded : withNames(saidIn(message)), nameOf(message))
      })
  }
}
