/** From an update to a message. */
import * as Effect from "effect/Effect"
import {
  type Account,
  asForward,
  buttonCommand,
  type ChannelStore,
  conforms,
  type InboundEvent,
  type InboundMessage,
  type MessageActor,
  type MessageAttachment,
  type MessageReceiveAdapter,
  type MessageRelation,
  type MessageTarget,
  pressOf,
  readAs
} from "../../../channel-message.js"
import { CallbackQuery, Message, type Placed, type Update, type User } from "./Update.js"

const isMessage = conforms(Message)
export const readPress: (input: unknown) => CallbackQuery | undefined = readAs(CallbackQuery)

const nameOf = ({ first_name, last_name, username }: User): string | undefined =>
  first_name && last_name ? `${first_name} ${last_name}` : first_name || last_name || username

const actorOf = (user: User, account: Account): MessageActor => {
  const id = String(user.id)
  return { id, name: nameOf(user), isBot: user.is_bot, isSelf: id === account.id }
}

const authorOf = ({ sender_user, sender_user_name, sender_chat, chat }: NonNullable<Message["forward_origin"]>) =>
  sender_user ? nameOf(sender_user) : (sender_user_name ?? (sender_chat ?? chat)?.title)

// Anonymous admins and channels all share one stand-in `from`, so the chat that they speak for is the sender.
const senderOf = ({ from, sender_chat: chat, is_automatic_forward: isBot }: Message, account: Account) =>
  chat ? { id: String(chat.id), name: chat.title, isBot } : from && actorOf(from, account)

// Outside a topic, which includes General, `message_thread_id` names a chain of replies, and sends to it are refused.
const targetOf = ({ chat, is_topic_message, message_thread_id }: Placed): MessageTarget => ({
  kind: chat.type === "private" ? "direct" : chat.type === "channel" ? "channel" : "group",
  id: String(chat.id),
  label: chat.title,
  threadId: is_topic_message ? message_thread_id?.toString() : undefined
})

// An update id alone is not enough: after an idle week Telegram starts counting again from a random number.
const eventIdOf = (update: Update, { chat, message_id }: Placed) => `${update.update_id}:${chat.id}:${message_id}`

const attachmentOf = (message: Message): MessageAttachment | undefined => {
  const { photo, voice, audio, video = message.video_note, document, caption } = message
  const file = photo?.at(-1) ?? voice ?? audio ?? video ?? document
  if (file === undefined) return undefined
  const mimeType = photo ? "image/jpeg" : file.mime_type
  const kind = mimeType?.startsWith("image/") ? "image" : voice ? "voice" : audio ? "audio" : video ? "video" : "file"
  return { kind, ref: file.file_id, name: file.file_name, mimeType, size: file.file_size, caption }
}

const wordsOf = ({ text, caption, sticker, location, contact }: Message): string | undefined => {
  if (sticker) return sticker.emoji ?? "[Sticker]"
  if (location) return `[Location: ${location.latitude}, ${location.longitude}]`
  if (contact) return `[Contact: ${contact.first_name}, ${contact.phone_number}]`
  return text ?? caption
}

const isUnreadable = (message: Message): boolean =>
  (message.poll ?? message.dice ?? message.story ?? message.checklist ?? message.rich_message) !== undefined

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

const fromMessage = (update: Update, message: Message, account: Account): InboundMessage | undefined => {
  const words = wordsOf(message)
  const attachment = attachmentOf(message)
  if (words === undefined && attachment === undefined && !isUnreadable(message)) return undefined
  const target = targetOf(message)
  const origin = message.forward_origin
  const said = origin
    ? { text: words ?? "", isNamed: false }
    : addressed(words ?? "", account, target.kind === "direct")
  if (said === undefined) return undefined

  // Every message in a topic claims to answer the one that created it.
  const parent = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message
  const quoted = message.quote?.text ?? parent?.text ?? parent?.caption
  const quote = quoted === undefined ? undefined : { text: quoted, senderName: parent?.from && nameOf(parent.from) }
  const relation: MessageRelation | undefined =
    parent || quote ? { kind: "reply", replyToId: parent?.message_id.toString(), quote } : undefined
  const isUs = (user: User | undefined) => user?.id.toString() === account.id
  const entities = message.entities ?? message.caption_entities ?? []

  const inbound: InboundMessage = {
    id: String(message.message_id),
    eventId: eventIdOf(update, message),
    target,
    sender: senderOf(message, account),
    body: words === undefined ? undefined : { text: said.text },
    attachments: attachment && [attachment],
    albumId: message.media_group_id,
    relation,
    mentioned: said.isNamed || isUs(parent?.from) || entities.some(({ user }) => isUs(user)),
    timestamp: message.date === undefined ? undefined : message.date * 1000
  }
  return origin ? asForward(inbound, authorOf(origin)) : inbound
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

/** The pure half of receiving, which polling and the webhook share. */
export const translation = (store: ChannelStore): MessageReceiveAdapter<Update> => ({
  normalize: (update, account) => {
    if ((update.message ?? update.callback_query) === undefined) return Effect.succeed(undefined)
    if (isMessage(update.message)) return Effect.succeed(fromMessage(update, update.message, account))
    const press = readPress(update.callback_query)
    if (press) return fromPress(store, update, press, account)
    return Effect.as(Effect.logWarning(`Skipped Telegram update ${update.update_id}, which cannot be read`), undefined)
  }
})
