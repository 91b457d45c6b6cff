/** A fake of the Bot API that refuses what the real one does: `const telegram = await new FakeTelegram().start()`. */
import type { BotCommand } from "@grammyjs/types"
import type { FakeReply, FakeRequest } from "./FakeServer.js"
import type { BotFile, WriteParams } from "./TelegramChats.js"
import { badRequest, TelegramRefusal } from "./TelegramText.js"

import { TelegramUpdates } from "./TelegramUpdates.js"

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

export class FakeTelegram extends TelegramUpdates {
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
