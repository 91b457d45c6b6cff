// The least of Telegram's Bot API that every contender needs, kept cheap so that it is not what is measured.
import { once } from "node:events"
import { createServer } from "node:http"

export const token = "424242424:BenchTokenThatOnlyThisServerKnows"

export class BotApi {
  /** Called with each message that the bot posts, and with each edit. */
  onPost = () => {}
  onEdit = () => {}
  /** May return `{ status, retryAfter, posts }` for a send. */
  fault = () => undefined
  sendDelayMs = 0
  file = Buffer.alloc(0)
  calls = {}
  #pending = []
  #poll
  #nextUpdate = 1
  #nextMessage = 1
  #server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => this.handle(request, response))

  constructor(id = 424242424) {
    this.bot = { id, is_bot: true, first_name: "Bench", username: "bench_bot" }
  }

  get isPolled() {
    return this.#poll !== undefined
  }

  handle(request, response) {
    const chunks = []
    request.on("data", (chunk) => chunks.push(chunk))
    request.on("end", () => {
      if (request.url.startsWith("/file/")) return response.end(this.file)
      const method = request.url.slice(request.url.lastIndexOf("/") + 1)
      this.calls[method] = (this.calls[method] ?? 0) + 1
      this.#serve(method, chunks.length > 0 ? JSON.parse(Buffer.concat(chunks).toString()) : {}, response)
    })
  }

  /** Answers a poll whose time is up, with no updates. */
  endOldPoll() {
    if (!(this.#poll?.until < Date.now())) return
    reply(this.#poll.response, [])
    this.#poll = undefined
  }

  async start() {
    await once(this.#server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening")
    this.url = `http://127.0.0.1:${this.#server.address().port}`
    return this
  }

  stop() {
    this.#server.close().closeAllConnections()
  }

  say(chat, text, extra) {
    const from = { id: chat, is_bot: false, first_name: "User" }
    const message = {
      message_id: this.#nextMessage++,
      date: Math.floor(Date.now() / 1000),
      chat: { id: chat, type: "private" },
      from,
      text,
      ...extra
    }
    if (this.#pending.push({ update_id: this.#nextUpdate++, message }) === 1 || this.#poll)
      setImmediate(() => this.#flush())
  }

  #flush() {
    if (!this.#poll || this.#pending.length === 0) return
    const { response, limit } = this.#poll
    this.#poll = undefined
    reply(response, this.#pending.slice(0, limit))
  }

  #serve(method, params, response) {
    if (method === "getUpdates") {
      const kept = this.#pending.findIndex(({ update_id }) => update_id >= (params.offset ?? 0))
      this.#pending.splice(0, kept === -1 ? this.#pending.length : kept)
      if (this.#pending.length === 0 && !params.timeout) return reply(response, [])
      this.#poll = { response, limit: params.limit ?? 100, until: Date.now() + 1000 * params.timeout }
      return this.#flush()
    }
    if (method === "getMe") return reply(response, this.bot)
    if (method === "getWebhookInfo") return reply(response, { url: "", pending_update_count: 0 })
    if (method === "getFile") return reply(response, { file_id: "f", file_path: "f", file_size: this.file.length })
    if (!/^(send(Rich)?Message|editMessageText)$/.test(method)) return reply(response, true)

    const chat = Number(params.chat_id)
    const text = params.text ?? params.rich_message?.markdown ?? JSON.stringify(params)
    const fault = params.message_id ? undefined : this.fault(chat)
    if (params.message_id) this.onEdit(chat, text)
    else if (!fault || fault.posts) this.onPost(chat, text)
    const id = params.message_id ?? this.#nextMessage++
    const answer = () => {
      if (!fault)
        return reply(response, { message_id: id, date: 1, chat: { id: chat, type: "private" }, from: this.bot, text })
      const parameters = fault.retryAfter && { retry_after: fault.retryAfter }
      write(response, fault.status, { ok: false, error_code: fault.status, description: "Injected fault", parameters })
    }
    if (this.sendDelayMs > 0) setTimeout(answer, this.sendDelayMs)
    else answer()
  }
}

const write = (response, status, json) => {
  const body = JSON.stringify(json)
  response
    .writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body) })
    .end(body)
}

const reply = (response, result) => write(response, 200, { ok: true, result })
