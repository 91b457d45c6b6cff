/** A fake of the Bot API that refuses what the real one does: `const telegram = await new FakeTelegram().start()`. */
import type { BotCommand, Message, Update, User } from "@grammyjs/types"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"
import { type BotFile, type ChatMessage, TelegramChats, type WriteParams } from "./TelegramChats.js"
import { badRequest, TelegramRefusal } from "./TelegramText.js"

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

interface Params extends WriteParams, Record<string, unknown> {
  readonly offset?: number
  readonly limit?: number
  readonly timeout?: number
  readonly url?: string
  readonly secret_token?: string
  readonly file_id?: string
  readonly allowed_updates?: Array<string>
  readonly commands?: Array<BotCommand>
  readonly message_ids?: Array<number>
  readonly media?: Array<{ type: string; media: string; caption?: string; parse_mode?: string }>
}

const structured = /^(reply_parameters|reply_markup|media|message_thread_id|disable_notification)$/
const person = (id: number): User => ({ id, is_bot: false, first_name: `User ${id}` })
const conflict = (why: string) => new TelegramRefusal(409, `Conflict: ${why}`)

const refusalReply = ({ code, message, parameters }: TelegramRefusal): FakeReply => ({
  status: code,
  headers: parameters?.retry_after ? { "retry-after": String(parameters.retry_after) } : {},
  json: { ok: false, error_code: code, description: message, parameters }
})

/** A fault that refuses in the Bot API's words, for `failNext` and `chaos`. */
export const telegramError = (code: number, description: string, parameters?: Record<string, number>) =>
  ({ kind: "answer", ...refusalReply(new TelegramRefusal(code, description, parameters)) }) as const

export const tooManyRequests = (seconds: number) =>
  telegramError(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds })

const paramsOf = async (request: FakeRequest): Promise<Params> => {
  if (request.headers["content-type"] === "application/json") return request.json()
  const fields = request.body.length > 0 ? await request.form() : request.query
  const read = (name: string, value: unknown) => (structured.test(name) ? JSON.parse(String(value)) : value)
  return Object.fromEntries([...fields].map(([name, value]) => [name, read(name, value)]))
}

const fileOf = async (params: Params, type: string, source: unknown): Promise<BotFile> => {
  const given = typeof source === "string" && source.startsWith("attach://") ? params[source.slice(9)] : source
  if (typeof given === "string" && /^https?:\/\//.test(given)) return { type, url: given }
  if (!(given instanceof File)) throw badRequest(`there is no ${type} in the request`)
  if (given.size === 0) throw badRequest("file must be non-empty")
  if (given.size > 50 * 2 ** 20) throw new TelegramRefusal(413, "Request Entity Too Large")
  if (type === "photo" && given.size > 10 * 2 ** 20)
    throw badRequest(`file of size ${given.size} bytes is too big for a photo`)
  if (type === "photo" && given.type === "image/svg+xml") throw badRequest("IMAGE_PROCESS_FAILED")
  return { type, name: given.name, bytes: new Uint8Array(await given.arrayBuffer()) }
}

export class FakeTelegram extends FakeServer {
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

  private readonly files = new Map<string, Uint8Array>()
  private endPoll: ((refusal?: TelegramRefusal) => void) | undefined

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

  private toWire({ id, chatId, threadId, text, file, at, wire }: ChatMessage) {
    const chat = { id: chatId, type: this.chats.open(chatId).type, title: chatId < 0 ? `Group ${chatId}` : undefined }
    const topic = threadId && { message_thread_id: threadId, is_topic_message: true }
    const date = Math.floor(at / 1000)
    return wire ?? { message_id: id, date, chat, from: this.bot, ...topic, [file ? "caption" : "text"]: text }
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const [, isFile, token, name = ""] = /^(\/file)?\/bot(\d+:[^/]+)\/(.+)$/.exec(request.path) ?? []
    try {
      if (token === undefined) throw new TelegramRefusal(404, "Not Found")
      if (token !== this.token) throw new TelegramRefusal(401, "Unauthorized")
      if (!isFile) return { json: { ok: true, result: await this.call(name, await paramsOf(request), request) } }
      const body = this.files.get(name.replace("documents/", ""))
      return body ? { body } : { status: 404 }
    } catch (error) {
      if (error instanceof TelegramRefusal) return refusalReply(error)
      throw error
    }
  }

  private async call(method: string, params: Params, request: FakeRequest): Promise<unknown> {
    const type = /^send(Photo|Video|Voice|Audio|Document)$/.exec(method)?.[1]?.toLowerCase()
    if (type) return this.toWire(this.chats.post(params, await fileOf(params, type, params[type])))
    this.allowedUpdates = params.allowed_updates ?? this.allowedUpdates
    if (method.startsWith("send") && method.includes("Rich") !== "rich_message" in params)
      throw badRequest(method.includes("Rich") ? "rich message must be non-empty" : "message text is empty")
    switch (method) {
      case "getMe":
        return { ...this.bot, can_read_all_group_messages: !this.isInPrivacyMode }
      case "getChatMember":
        this.chats.writable(params)
        return { user: this.bot, status: this.administers.has(Number(params.chat_id)) ? "administrator" : "member" }
      case "getUpdates":
        return this.getUpdates(params, request.closed)
      case "sendMessage":
      case "sendRichMessage":
        return this.toWire(this.chats.post(params))
      case "sendMessageDraft":
      case "sendRichMessageDraft":
        return this.chats.showDraft(params)
      case "setMessageReaction":
        return this.chats.react(params)
      case "setMyCommands": {
        const { commands = [] } = params
        if (commands.length > 100) throw badRequest("BOT_COMMANDS_TOO_MUCH")
        if (commands.some(({ command }) => !/^[a-z\d_]{1,32}$/.test(command))) throw badRequest("BOT_COMMAND_INVALID")
        if (commands.some(({ description }) => !/^.{1,256}$/su.test(description)))
          throw badRequest("BOT_COMMAND_DESCRIPTION_INVALID")
        this.commands = commands
        return true
      }
      case "sendMediaGroup": {
        const { media = [] } = params
        if (media.length < 2 || media.length > 10) throw badRequest("a media group holds 2 to 10 items")
        const files = await Promise.all(media.map((item) => fileOf(params, item.type, item.media)))
        return media.map((item, index) => this.toWire(this.chats.post({ ...params, ...item }, files[index])))
      }
      case "editMessageText":
      case "editMessageCaption":
        return this.toWire(this.chats.edit(params, method === "editMessageCaption"))
      case "deleteMessage":
        if (this.chats.writable(params).messages.delete(params.message_id ?? 0)) return true
        throw badRequest("message to delete not found")
      case "deleteMessages":
        for (const id of params.message_ids ?? []) this.chats.writable(params).messages.delete(id)
        return true
      case "sendChatAction":
        return Boolean(this.chats.writable(params))
      case "answerCallbackQuery":
        if (String(params.callback_query_id).startsWith("press-")) return true
        throw badRequest("query is too old and response timeout expired or query ID is invalid")
      case "getFile": {
        const size = this.files.get(params.file_id ?? "")?.length
        if (size === undefined) throw badRequest("invalid file_id")
        if (size > 20 * 2 ** 20) throw badRequest("file is too big")
        return { file_id: params.file_id, file_size: size, file_path: `documents/${params.file_id}` }
      }
      case "setWebhook":
      case "deleteWebhook":
        if (!/^[\w-]{1,256}$/.test(params.secret_token ?? "none")) throw badRequest("secret token is not allowed")
        this.webhook = params.url ? { url: params.url, secret: params.secret_token } : undefined
        if (this.webhook) this.endPoll?.(conflict("terminated by setWebhook request"))
        return true
      case "getWebhookInfo": {
        const { url = "", lastError } = this.webhook ?? {}
        const error = lastError && { last_error_date: Math.floor(Date.now() / 1000), last_error_message: lastError }
        return { url, pending_update_count: this.pending.length, ...error }
      }
      default:
        throw new TelegramRefusal(404, "Not Found: method not found")
    }
  }

  private async getUpdates({ offset = 0, limit = 100, timeout = 0 }: Params, closed: AbortSignal) {
    if (this.webhook) throw conflict("can't use getUpdates method while webhook is active; use deleteWebhook first")
    this.endPoll?.(conflict("terminated by other getUpdates request; make sure that only one bot instance is running"))
    this.pending = offset < 0 ? this.pending.slice(offset) : this.pending.filter(({ update_id }) => update_id >= offset)
    if (this.pending.length === 0 && timeout > 0 && !closed.aborted) {
      await new Promise<void>((resolve, reject) => {
        const end = (refusal?: TelegramRefusal) => {
          clearTimeout(timer)
          if (this.endPoll === end) this.endPoll = undefined
          if (refusal) reject(refusal)
          else resolve()
        }
        const timer = setTimeout(end, timeout * 1000)
        closed.addEventListener("abort", () => end())
        this.endPoll = end
      })
    }
    return this.pending.slice(0, limit)
  }
}
