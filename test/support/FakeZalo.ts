/** Zalo's Bot API. Failures come inside a 200, and an update is given once. */
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import type { WebhookCall } from "postrider/testing"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export const zaloError = (error_code: number, description: string): FakeReply => ({
  json: { ok: false, error_code, description }
})
const ok = (result?: unknown): FakeReply => ({ json: { ok: true, result } })
const newId = () => randomBytes(10).toString("hex")

interface Fields {
  chat_id: string
  text?: string
  text_styles?: Array<{ start: number; len: number; st: Array<string> }>
  photo?: string
  action?: string
  url: string
  secret_token: string
  timeout?: string
}

export class FakeZalo extends FakeServer {
  token = "1459232241:zalo-bot-token"
  webhook: { url: string; secret_token: string } | undefined
  readonly sent: Array<Fields & { id: string }> = []
  callWebhook: (call: WebhookCall) => Promise<{ status: number }> = async () => ({ status: 200 })
  private readonly updates: Array<object> = []
  private readonly files = new Map<string, Uint8Array>()
  private readonly polls = new Set<() => void>()

  get settings() {
    return { token: this.token, apiRoot: this.url }
  }

  async say(chatId: "user1" | "group1", text: string, photo?: Uint8Array) {
    if (!photo) return this.send(chatId, "text", { text })
    const path = `/photos/${newId()}`
    this.files.set(path, photo)
    return this.send(chatId, "image", { photo_url: this.url + path, caption: text })
  }

  async send(chatId: string, kind: "text" | "image" | "sticker" | "unsupported", content: object = {}) {
    const message = {
      from: { id: "user1", display_name: "Ted", is_bot: false },
      chat: { id: chatId, chat_type: chatId === "user1" ? "PRIVATE" : "GROUP" },
      message_id: newId(),
      date: Date.now(),
      ...content
    }
    const update = { event_name: `message.${kind}.received`, message }
    if (this.webhook) return this.notify({ ok: true, result: update })
    this.updates.push(update)
    for (const wake of this.polls) wake()
  }

  private notify(body: object) {
    const headers = { "content-type": "application/json", "x-bot-api-secret-token": this.webhook!.secret_token }
    return this.callWebhook({ headers, body: JSON.stringify(body) })
  }

  protected override async handle({ path, json, closed }: FakeRequest): Promise<FakeReply> {
    if (this.files.has(path)) return { body: this.files.get(path) }
    const [, token, method] = /^\/bot([^/]+)\/(\w+)$/.exec(path) ?? []
    if (token !== this.token) return zaloError(401, "Unauthorized")
    const fields = json<Fields>()
    switch (method) {
      case "getMe":
        return ok({
          id: "1459232241",
          account_name: "bot.VDKyGxQvc",
          display_name: "Bot Helper",
          can_join_groups: true
        })
      case "getUpdates":
        return this.webhook ? zaloError(400, "A webhook is set") : this.poll(closed)
      case "getWebhookInfo":
        return this.webhook ? ok({ url: this.webhook.url }) : zaloError(404, "Not Found")
      case "deleteWebhook":
        this.webhook = undefined
        return ok({ url: "" })
      case "setWebhook":
        if (!fields.url.startsWith("https://") || !/^.{8,256}$/.test(fields.secret_token))
          return zaloError(400, "Bad request")
        this.webhook = fields
        return ok({ url: fields.url, verification: { ok: true, outcome: "webhook.ok" } })
      case "sendChatAction":
        return fields.action === "typing" ? ok() : zaloError(400, "Bad request")
      case "sendMessage":
        return this.post(fields, isValidText(fields))
      case "sendPhoto":
        return this.post(fields, URL.canParse(fields.photo ?? ""))
      default:
        return zaloError(400, "Bad request")
    }
  }

  private post(fields: Fields, isValid: boolean) {
    if (!["user1", "group1"].includes(fields.chat_id)) return zaloError(404, "Not found")
    if (!isValid) return zaloError(400, "Bad request")
    const id = newId()
    this.sent.push({ ...fields, id })
    return ok({ message_id: id, date: Date.now() })
  }

  private async poll(closed: AbortSignal) {
    const gone = once(closed, "abort")
    while (this.updates.length === 0 && !closed.aborted) {
      await Promise.race([gone, new Promise<void>((wake) => this.polls.add(wake))])
    }
    return closed.aborted ? zaloError(408, "Request timeout") : ok(this.updates.shift())
  }
}

const isValidText = ({ text = "", text_styles = [] }: Fields) =>
  text.length > 0 &&
  text.length <= 2000 &&
  text_styles.every(({ start, len, st }) => start + len <= text.length && st.every((mark) => /^[bius]$/.test(mark)))
