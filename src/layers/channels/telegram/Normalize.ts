/** From an update to an event. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import {
  type Account,
  buttonCommand,
  type ChannelStore,
  conforms,
  type InboundEvent,
  type MessageReceiveAdapter,
  pressOf,
  readAs
} from "../../../channel-message.js"
import { actorOf, eventIdOf, fromMessage, targetOf } from "./Messages.js"
import {
  CallbackQuery,
  MembershipUpdate,
  Message,
  ReactionUpdate,
  StoppedDraft,
  type Update,
  updateKinds
} from "./Update.js"

const isMessage = conforms(Message)
const isReaction = conforms(ReactionUpdate)
const isMembership = conforms(MembershipUpdate)
const isStoppedDraft = conforms(StoppedDraft)
export const readPress: (input: unknown) => CallbackQuery | undefined = readAs(CallbackQuery)

/** A group that becomes a supergroup says so twice: once under its old id, and once under its new one. */
const asMove = (message: Message): InboundEvent | undefined => {
  const { chat, migrate_from_chat_id: from = chat.id, migrate_to_chat_id: to = chat.id } = message
  if (from === to) return undefined
  const withId = (id: number) => targetOf({ chat: { ...chat, id } })
  return { _tag: "ChatMoved", target: withId(from), to: withId(to) }
}

/** A live location is edited at each step, and a checklist or a poll by anyone who takes part. Those correct nothing. */
const fromEdit = (update: Update, message: Message, account: Account): InboundEvent | undefined => {
  if (message.location ?? message.checklist ?? message.poll) return undefined
  const edited = fromMessage(update, message, account)
  return edited && { ...edited, _tag: "Edit", eventId: eventIdOf(update, message) }
}

const fromPress = (store: ChannelStore, update: Update, { from, message, data }: CallbackQuery, account: Account) =>
  message === undefined || data === undefined
    ? Effect.succeed(undefined)
    : Effect.map(
        buttonCommand(store, data),
        (text): InboundEvent => ({
          id: String(message.message_id),
          eventId: eventIdOf(update, message),
          target: targetOf(message),
          sender: actorOf(from, account),
          ...pressOf(text)
        })
      )

const emojiOf = (reactions: ReactionUpdate["new_reaction"]) =>
  reactions.map(({ type, emoji, custom_emoji_id }) => emoji ?? `:${custom_emoji_id ?? type}:`)

const fromReaction = (update: Update, reaction: ReactionUpdate, account: Account): InboundEvent | undefined => {
  const { user, actor_chat: anonymous } = reaction
  const sender = anonymous ? { id: String(anonymous.id), name: anonymous.title } : user && actorOf(user, account)
  const [before, after] = [emojiOf(reaction.old_reaction), emojiOf(reaction.new_reaction)]
  return (
    sender && {
      _tag: "Reaction",
      id: String(reaction.message_id),
      eventId: eventIdOf(update, reaction),
      target: targetOf(reaction),
      sender,
      added: Arr.difference(after, before),
      removed: Arr.difference(before, after)
    }
  )
}

/** In a direct chat, `kicked` means that the person has blocked the bot. */
const fromMembership = ({ update_id }: Update, change: MembershipUpdate): InboundEvent | undefined => {
  const { status, is_member } = change.new_chat_member
  if (status !== "kicked" && status !== "left" && is_member !== false) return undefined
  return { _tag: "BotRemoved", eventId: `${update_id}:${change.chat.id}:${change.date}`, target: targetOf(change) }
}

/** Drafts exist only in direct chats, whose id is that of the person. */
const fromStop = (update: Update, stopped: StoppedDraft): InboundEvent => ({
  id: `draft:${stopped.draft_id}`,
  eventId: eventIdOf(update, { ...stopped, message_id: stopped.draft_id }),
  target: targetOf({ ...stopped, is_topic_message: true }),
  sender: { id: String(stopped.chat.id) },
  ...pressOf("/cancel")
})

/** The pure half of receiving, which polling and the webhook share. */
export const translation = (store: ChannelStore): MessageReceiveAdapter<Update> => ({
  normalize: (update, account) => {
    const { message, edited_message, message_reaction, my_chat_member, stopped_message_generation: stopped } = update
    if (isMessage(message)) return Effect.succeed(asMove(message) ?? fromMessage(update, message, account))
    if (isMessage(edited_message)) return Effect.succeed(fromEdit(update, edited_message, account))
    if (isReaction(message_reaction)) return Effect.succeed(fromReaction(update, message_reaction, account))
    if (isMembership(my_chat_member)) return Effect.succeed(fromMembership(update, my_chat_member))
    if (isStoppedDraft(stopped)) return Effect.succeed(fromStop(update, stopped))
    const press = readPress(update.callback_query)
    if (press) return fromPress(store, update, press, account)
    if (!updateKinds.some((kind) => kind in update)) return Effect.succeed(undefined)
    return Effect.as(Effect.logWarning(`Skipped Telegram update ${update.update_id}, which cannot be read`), undefined)
  }
})
