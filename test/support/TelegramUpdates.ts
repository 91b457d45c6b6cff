/** What people do on the fake Telegram, and the updates that tell the bot of it. */
import type { BotCommand, Message, Update, User } from "@grammyjs/types"
import { FakeServer } from "./FakeServer.js"
import { type ChatMessage, TelegramChats } from "./TelegramChats.js"
import { TelegramRefusal } from "./TelegramText.js"

export interface Said {
  /** Positive for a direct chat, negative for a group. */
  readonly chatId: number
  /** The direct chat's owner, or user 7 in a group, if absent. */
  readonly userId?: number
  readonly text?: string
  /** A forum topic, which is created if it is new. 1 is General. */
  readonly threadId?: number
  readonly replyToId?: number
  readonly photo?: Uint8Array
  /** Fields to add to the message, or to replace in it. */
  readonly extra?: Record<string, unknown>
}

const person = (id: number): User => ({ id, is_bot: false, first_name: `User ${id}` })

export class TelegramUpdates extends FakeServer {
  readonly bot: User
  /** Change it to revoke the old one. */
  token: string
  readonly chats = new TelegramChats()
  /** The updates that the bot has not confirmed. */
  pending: Array<Update> = []
  nextUpdateId = 1000
  /** Only `getMe` tells of it. It holds back no update. */
  isInPrivacyMode = false
  /** The groups in which the bot is an administrator. */
  readonly administers = new Set<number>()
  commands: ReadonlyArray<BotCommand> = []
  /** The kinds of update that the bot last asked for. Until it does, it gets all but reactions. */
  allowedUpdates: ReadonlyArray<string> | undefined
  webhook: { url: string; secret?: string; lastError?: string } | undefined
  /** How a webhook call reaches the bot, and its status. By default it is posted to the webhook's URL. */
  callWebhook = async (call: { headers: Record<string, string>; body: string }): Promise<{ status: number }> =>
    fetch(this.webhook!.url, { method: "POST", ...call })

  protected readonly files = new Map<string, Uint8Array>()
  protected endPoll: ((refusal?: TelegramRefusal) => void) | undefined

  constructor({ id = 4242, username = "postrider_bot" } = {}) {
    super()
    this.bot = { id, is_bot: true, first_name: "Postrider", username }
    this.token = `${id}:AAFakeTokenThatOnlyThisServerAccepts`
  }

  /** The settings that aim a channel at this fake. */
  get settings() {
    return { token: this.token, apiRoot: this.url }
  }

  /** The bot's messages on screen, oldest first in each chat: everywhere, or in one chat. */
  visible(chatId?: number) {
    return this.chats.visible().filter((message) => chatId === undefined || message.chatId === chatId)
  }

  texts(chatId?: number) {
    return this.visible(chatId).map(({ text }) => text)
  }

  /** A person writes. */
  say({ chatId, userId = chatId > 0 ? chatId : 7, text, threadId, replyToId, photo, extra }: Said) {
    const chat = this.chats.open(chatId)
    const topic = threadId === 1 ? undefined : threadId
    if (topic) chat.topics.add(topic)
    const id = ++chat.lastMessageId
    const message: ChatMessage = { id, chatId, threadId: topic, isBot: false, at: Date.now(), text: text ?? "" }
    const parent = chat.messages.get(replyToId ?? 0)
    const creation = topic && { message_id: topic, from: this.bot, forum_topic_created: { name: `Topic ${topic}` } }
    message.wire = {
      ...this.toWire(message),
      from: person(userId),
      text,
      // Outside topics, a reply in a supergroup names the message that began its chain.
      message_thread_id: topic ?? (chatId < 0 ? parent?.id : undefined),
      reply_to_message: parent ? this.toWire(parent) : creation,
      ...(photo && { text: undefined, caption: text, photo: [this.keep(photo.slice(0, 1)), this.keep(photo)] }),
      ...extra
    } as Message
    chat.messages.set(id, message)
    return this.push({ message: message.wire })
  }

  /** A person presses a button on one of the bot's messages. */
  press(message: ChatMessage, label: string, userId = message.chatId > 0 ? message.chatId : 7) {
    const { callback_data: data } = message.buttons!.find(({ text }) => text === label)!
    const id = `press-${this.nextUpdateId}`
    return this.push({ callback_query: { id, from: person(userId), message: this.toWire(message), data } })
  }

  /** A person changes the text or the caption of their message. */
  edit(chatId: number, messageId: number, text: string) {
    const message = this.chats.open(chatId).messages.get(messageId)!
    const field = message.wire!.photo ? "caption" : "text"
    message.text = text
    message.wire = { ...message.wire!, [field]: text, entities: undefined, edit_date: Math.floor(Date.now() / 1000) }
    return this.push({ edited_message: message.wire })
  }

  /** A person's reactions to a message change from `before` to `after`. The update does not name a topic. */
  react(
    message: ChatMessage,
    before: Array<string>,
    after: Array<string>,
    userId = message.chatId > 0 ? message.chatId : 7
  ) {
    const { chat, message_id, date } = this.toWire(message)
    const [old_reaction, new_reaction] = [before, after].map((all) => all.map((emoji) => ({ type: "emoji", emoji })))
    return this.push({ message_reaction: { chat, message_id, user: person(userId), date, old_reaction, new_reaction } })
  }

  /** A person presses Stop under the draft. */
  stopDraft(chatId: number) {
    const chat = this.chats.open(chatId)
    if (!chat.draft?.canStop) throw new Error("There is no Stop button")
    const { id: draft_id, threadId: message_thread_id } = chat.draft
    chat.draft = undefined
    return this.push({
      stopped_message_generation: { chat: { id: chatId, type: "private" }, message_thread_id, draft_id }
    })
  }

  /** A group becomes a supergroup, which has messages and ids of its own. */
  upgrade(chatId: number, to: number) {
    const first = this.say({ chatId, extra: { chat: { id: chatId, type: "group" }, migrate_to_chat_id: to } })
    this.chats.open(chatId).migratedTo = to
    this.say({ chatId: to, extra: { migrate_from_chat_id: chatId } })
    return first
  }

  /** The bot is blocked, or put out of a group. */
  removeBot(chatId: number) {
    const { type } = Object.assign(this.chats.open(chatId), { isBlocked: true })
    const [old_chat_member, new_chat_member] = ["member", chatId > 0 ? "kicked" : "left"].map((status) => ({
      status,
      user: this.bot
    }))
    const date = Math.floor(Date.now() / 1000)
    return this.push({
      my_chat_member: { chat: { id: chatId, type }, from: person(7), date, old_chat_member, new_chat_member }
    })
  }

  /** Queues any update. With a webhook set, `delivered` settles when the call is over; a failed one stays pending. */
  push(content: Record<string, unknown>) {
    const update = { update_id: this.nextUpdateId++, ...content } as Update
    const [kind = ""] = Object.keys(content)
    if (!(this.allowedUpdates?.includes(kind) ?? kind !== "message_reaction")) return { update }
    this.pending.push(update)
    this.endPoll?.()
    return { update, messageId: update.message?.message_id, delivered: this.webhook && this.offer(update) }
  }

  /** Stores a file for the bot to download. */
  keep(bytes: Uint8Array) {
    const id = `file${this.files.size}`
    this.files.set(id, bytes)
    return { file_id: id, file_unique_id: id, file_size: bytes.length }
  }

  private async offer(update: Update) {
    const hook = this.webhook!
    const headers = { "content-type": "application/json", "x-telegram-bot-api-secret-token": hook.secret ?? "" }
    const { status } = await this.callWebhook({ headers, body: JSON.stringify(update) }).catch(() => ({ status: 0 }))
    if (status >= 200 && status < 300) this.pending = this.pending.filter((other) => other !== update)
    else hook.lastError = `Wrong response from the webhook: ${status}`
  }

  protected toWire({ id, chatId, threadId, text, file, at, wire }: ChatMessage) {
    const chat = { id: chatId, type: this.chats.open(chatId).type, title: chatId < 0 ? `Group ${chatId}` : undefined }
    const topic = threadId && { message_thread_id: threadId, is_topic_message: true }
    const date = Math.floor(at / 1000)
    return wire ?? { message_id: id, date, chat, from: this.bot, ...topic, [file ? "caption" : "text"]: text }
  }
}
