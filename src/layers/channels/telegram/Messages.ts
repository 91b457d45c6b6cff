/** From one of Telegram's messages to one of ours. */
import {
  type Account,
  asForward,
  type InboundMessage,
  type MessageActor,
  type MessageRelation,
  type MessageTarget
} from "../../../channel-message.js"
import { shownIn } from "./Content.js"
import type { User } from "./Fields.js"
import type { Message, Origin, Placed, Update } from "./Update.js"

const nameOf = ({ first_name, last_name, username }: User): string | undefined =>
  first_name && last_name ? `${first_name} ${last_name}` : first_name || last_name || username

export const actorOf = (user: User, account: Account): MessageActor => {
  const id = String(user.id)
  return { id, name: nameOf(user), isBot: user.is_bot, isSelf: id === account.id }
}

const authorOf = ({ sender_user, sender_user_name, sender_chat, chat }: Origin) =>
  sender_user ? nameOf(sender_user) : (sender_user_name ?? (sender_chat ?? chat)?.title)

// Anonymous admins and channels all share one stand-in `from`, so the chat that they speak for is the sender.
const senderOf = ({ from, sender_chat: chat, is_automatic_forward: isBot }: Message, account: Account) =>
  chat ? { id: String(chat.id), name: chat.title, isBot } : from && actorOf(from, account)

// Outside a topic, which includes General, `message_thread_id` names a chain of replies, and sends to it are refused.
export const targetOf = ({ chat, is_topic_message, message_thread_id }: Omit<Placed, "message_id">): MessageTarget => ({
  kind: chat.type === "private" ? "direct" : chat.type === "channel" ? "channel" : "group",
  id: String(chat.id),
  label: chat.title,
  threadId: is_topic_message ? message_thread_id?.toString() : undefined
})

// An update id alone is not enough: after an idle week Telegram starts counting again from a random number.
export const eventIdOf = (update: Update, { chat, message_id }: Placed) =>
  `${update.update_id}:${chat.id}:${message_id}`

/** `text` without the part that only addresses us, and whether it names us. Undefined for another bot's command. */
const addressed = (text: string, { name }: Account, isDirect: boolean) => {
  if (!text.includes("@")) return { text, isNamed: false }
  const isUs = (username: string | undefined) => username?.toLowerCase() === name?.toLowerCase()
  const [whole = "", command, bot] = /^(\/\w+)@(\w+)(?!\S)/.exec(text) ?? []
  if (command && isUs(bot)) return { text: command + text.slice(whole.length), isNamed: true }
  if (isDirect) return { text, isNamed: false }
  if (command) return undefined
  const [lead, first] = /^@(\w+)[\s,:]+(?=[^\s,:])/.exec(text) ?? []
  if (lead && isUs(first)) return { text: text.slice(lead.length), isNamed: true }
  return { text, isNamed: Array.from(text.matchAll(/(?<![\w/])@(\w+)/g)).some(([, username]) => isUs(username)) }
}

/** The part of a checklist, a poll or a text that a reply has picked out. */
const pickedOut = (message: Message) => {
  const { checklist, poll } = message.reply_to_message ?? message.external_reply ?? {}
  const { reply_to_checklist_task_id: taskId, reply_to_poll_option_id: optionId = "" } = message
  const part =
    checklist?.tasks.find(({ id }) => id === taskId) ?? poll?.options.find((each) => each.persistent_id === optionId)
  return (message.quote ?? part)?.text
}

const relationOf = (message: Message, parent: Message["reply_to_message"]): MessageRelation | undefined => {
  const { external_reply: elsewhere } = message
  const answered = parent ?? elsewhere
  if (answered === undefined) return undefined
  const { text = "", files } = shownIn(answered)
  const senderName = elsewhere
    ? authorOf(elsewhere.origin)
    : (parent?.sender_chat?.title ?? (parent?.from && nameOf(parent.from)))
  const quote = { text: pickedOut(message) ?? text, senderName, attachments: files.length > 0 ? files : undefined }
  return { kind: "reply", replyToId: parent?.message_id.toString(), quote }
}

/** The fields that say where a message is and who sent it. */
const envelope = /^(message_|from$|sender_|date$|chat$|is_|forward_|reply_to_|via_bot$|has_|effect_id$|author_)/

/** Content that the Bot API has no field for comes as a bare envelope. A service message has a field of its own. */
const isWithheld = (message: Message) =>
  Object.entries(message).every(([field, value]) => value === undefined || envelope.test(field))

/** Undefined for a service message, such as a member joining, and for another bot's command. */
export const fromMessage = (update: Update, message: Message, account: Account): InboundMessage | undefined => {
  const { text, files, unreadable: hidden } = shownIn(message)
  if (text === undefined && files.length + hidden.length === 0 && !isWithheld(message)) return undefined
  const target = targetOf(message)
  const origin = message.forward_origin
  const said = origin ? { text: text ?? "", isNamed: false } : addressed(text ?? "", account, target.kind === "direct")
  if (said === undefined) return undefined

  // Every message in a topic claims to answer the one that created it.
  const parent = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message
  const unreadable = message.reply_to_story ? [...hidden, "the story that you replied to"] : hidden
  const isUs = (user: User | undefined) => user?.id.toString() === account.id
  const entities = message.entities ?? message.caption_entities ?? []
  const [first, ...others] = files

  const inbound: InboundMessage = {
    id: String(message.message_id),
    eventId: eventIdOf(update, message),
    target,
    sender: senderOf(message, account),
    body: text === undefined ? undefined : { text: said.text },
    attachments: first && [{ ...first, caption: message.caption }, ...others],
    unreadable: unreadable.length > 0 ? unreadable : undefined,
    albumId: message.media_group_id,
    relation: relationOf(message, parent),
    mentioned: said.isNamed || isUs(parent?.from) || entities.some(({ user }) => isUs(user)),
    timestamp: message.date === undefined ? undefined : message.date * 1000
  }
  return origin ? asForward(inbound, authorOf(origin)) : inbound
}
