/** signal-cli 0.14's HTTP daemon, for several accounts and with `--receive-mode=on-connection`. */
import type { ServerResponse } from "node:http"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export const bot = { number: "+15550100", uuid: "b0b0b0b0-0000-4000-8000-000000000000" }
export const ann = { number: "+15550101", uuid: "a1a1a1a1-0000-4000-8000-000000000001" }
export const ben = { number: "+15550102", uuid: "b2b2b2b2-0000-4000-8000-000000000002" }
export const groupId = Buffer.alloc(32, 251).toString("base64")

interface Params {
  account?: string
  id?: string
  recipient?: Array<string>
  groupId?: string
  message?: string
  textStyle?: Array<string>
  attachment?: Array<string>
  quoteTimestamp?: number
  quoteAuthor?: string
  targetTimestamp?: number
  targetAuthor?: string
  emoji?: string
  remove?: boolean
  packId?: string
  stickerId?: number
}

const failure = (code: number, message: string, response?: object) => ({
  error: { code, message, data: response ? { response } : null }
})

export class FakeSignal extends FakeServer {
  account = bot.number
  /** What a send to each uuid comes to, where that is not success. */
  readonly troubles = new Map<string, { type: string; retryAfterSeconds?: number }>()
  sent: Array<Params & { chat: string; timestamp: number; files: Array<{ name?: string; bytes: Buffer }> }> = []
  /** The bot's one reaction on each message, by the message's time and author. */
  readonly reactions = new Map<string, string>()
  readonly files = new Map<string, Uint8Array>()
  private readonly waiting: Array<object> = []
  readonly listeners = new Set<ServerResponse>()
  private clock = Date.now()

  /** Signal keeps a message while no client is attached. Once it is handed over, it is gone. */
  emit(envelope: object, exception?: { type: string; message: string }) {
    const from = { source: ann.number, sourceNumber: ann.number, sourceUuid: ann.uuid, sourceName: "Ann" }
    this.waiting.push({ account: this.account, exception, envelope: { ...from, sourceDevice: 1, ...envelope } })
    this.flush()
  }

  say(message: string | null, more: object = {}, file?: { name: string; mimeType: string; bytes: Uint8Array }) {
    const timestamp = ++this.clock
    if (file) this.files.set(`${timestamp}.bin`, file.bytes)
    const attachments = file && [
      {
        id: `${timestamp}.bin`,
        contentType: file.mimeType,
        filename: file.name,
        size: file.bytes.length,
        caption: null
      }
    ]
    this.emit({ timestamp, dataMessage: { timestamp, message, expiresInSeconds: 0, attachments, ...more } })
    return timestamp
  }

  /** An edit has a time of its own, and names the version that it replaces. */
  edit(targetSentTimestamp: number, message: string, more: object = {}) {
    const timestamp = ++this.clock
    this.emit({ timestamp, editMessage: { targetSentTimestamp, dataMessage: { timestamp, message, ...more } } })
    return timestamp
  }

  private flush() {
    if (this.listeners.size === 0) return
    for (const event of this.waiting.splice(0)) {
      for (const listener of this.listeners) listener.write(`event:receive\ndata:${JSON.stringify(event)}\n\n`)
    }
  }

  protected override handle(request: FakeRequest): FakeReply {
    if (request.path === "/api/v1/events") {
      if (request.query.get("account") !== this.account) return { status: 400 }
      const stream = (response: ServerResponse) => {
        this.listeners.add(response.on("close", () => this.listeners.delete(response)))
        this.flush()
      }
      return { headers: { "content-type": "text/event-stream" }, stream }
    }
    if (request.path !== "/api/v1/rpc") return { status: 404 }
    if (request.method !== "POST") return { status: 405 }
    if (!request.headers["content-type"]?.startsWith("application/json")) return { status: 415 }
    const { id, method, params } = request.json<{ id?: number; method: string; params: Params }>()
    const answer = this.call(method, params)
    return id === undefined ? { status: 201 } : { json: { jsonrpc: "2.0", id, ...answer } }
  }

  private call(method: string, params: Params): object {
    if (params.account !== this.account) return failure(-32_602, "Specified account does not exist")
    if (method === "listDevices") return { result: [{ id: 1, name: null }] }
    if (method === "listContacts")
      return { result: [bot, ann].filter(({ number }) => params.recipient?.includes(number)) }
    if (method === "listIdentities") {
      const isChanged = (uuid: string) => this.troubles.get(uuid)?.type === "IDENTITY_FAILURE"
      const trustIn = (uuid: string) => (isChanged(uuid) ? "UNTRUSTED" : "TRUSTED_UNVERIFIED")
      return { result: [ann, ben].map((person) => ({ ...person, trustLevel: trustIn(person.uuid) })) }
    }
    if (method === "getAttachment" || method === "getSticker") {
      const file = this.files.get(method === "getSticker" ? `${params.packId}/${params.stickerId}` : params.id!)
      return file
        ? { result: { data: Buffer.from(file).toString("base64") } }
        : failure(-1, "Could not find attachment")
    }
    if (!["send", "sendTyping", "remoteDelete", "sendReaction"].includes(method))
      return failure(-32_601, "Method not implemented")
    const [to] = params.recipient ?? []
    if (params.groupId && params.groupId !== groupId) return failure(-1, `Group not found: ${params.groupId}`)
    const people = params.groupId ? [ann, ben] : [ann, ben].filter(({ uuid, number }) => to === uuid || to === number)
    if (people.length === 0) return failure(-1, `The user ${to} is not registered.`)
    const files = (params.attachment ?? []).map((uri) =>
      /^data:[^;/]+\/[^;]+(?:;filename=([^;,]+))?;base64,(.+)$/.exec(uri)
    )
    const problem = method === "send" && this.problemWith(params, files.includes(null))
    if (problem) return problem

    const results = people.map((person) => ({
      recipientAddress: person,
      type: "SUCCESS",
      ...this.troubles.get(person.uuid)
    }))
    const result = { timestamp: ++this.clock, results }
    const only = (type: string) => results.every((each) => each.type === type)
    if (!results.some(({ type }) => type === "SUCCESS")) {
      return failure(
        only("IDENTITY_FAILURE") ? -4 : only("RATE_LIMIT_FAILURE") ? -5 : -1,
        "Failed to send message",
        result
      )
    }
    if (method === "remoteDelete") this.sent = this.sent.filter(({ timestamp }) => timestamp !== params.targetTimestamp)
    if (method === "sendReaction") {
      const { emoji, targetAuthor, targetTimestamp, remove } = params
      if (!emoji || !targetAuthor || !targetTimestamp) return failure(-32_603, "NullPointerException")
      if (remove) this.reactions.delete(`${targetTimestamp}:${targetAuthor}`)
      else this.reactions.set(`${targetTimestamp}:${targetAuthor}`, emoji)
    }
    if (method === "send") {
      this.sent.push({
        ...params,
        chat: params.groupId ?? people[0]!.uuid,
        timestamp: result.timestamp,
        files: files.map((file) => ({
          name: file![1] && decodeURIComponent(file![1]),
          bytes: Buffer.from(file![2]!, "base64")
        }))
      })
    }
    return { result }
  }

  private problemWith({ message = "", textStyle = [], attachment = [], ...params }: Params, hasBadFile: boolean) {
    if (hasBadFile) return failure(-32_603, "Failed to send message: No such file (AttachmentInvalidException)")
    if (message === "" && attachment.length === 0) return failure(-1, "Sending empty message is not allowed")
    if (params.quoteTimestamp && !params.quoteAuthor) return failure(-1, "Quote author parameter is missing")
    if (Buffer.byteLength(message) > 2000) throw new Error("The text would have become an attachment")
    for (const style of textStyle) {
      const [, start, length] = /^(\d+):(\d+):(BOLD|ITALIC|STRIKETHROUGH|MONOSPACE|SPOILER)$/.exec(style) ?? []
      if (!(Number(start) + Number(length) <= message.length)) return failure(-1, `Invalid textStyle syntax (${style})`)
    }
    return undefined
  }
}
