/** A fake of LINE's Messaging API, with one-use reply tokens and retry keys. */
import { createHmac, randomUUID } from "node:crypto"
import type { messagingApi, webhook } from "@line/bot-sdk"
import type { WebhookCall } from "../../src/programs/testing/conformance/Fixture.js"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export interface LineMessage {
  readonly id: string
  readonly chatId: string
  readonly via: "reply" | "push"
  readonly message: messagingApi.Message
  readonly quotedId: string | undefined
  readonly silent: boolean
}

type Body = Partial<messagingApi.PushMessageRequest & messagingApi.ReplyMessageRequest>

export const lineError = (status: number, message: string) => ({ kind: "answer", status, json: { message } }) as const

const flawIn = (message: messagingApi.Message) => {
  const items = message.quickReply?.items ?? []
  const isBad = ({ action }: messagingApi.QuickReplyItem) =>
    action?.type !== "postback" ||
    !action.label ||
    Array.from(action.label).length > 20 ||
    (action.data ?? "").length > 300 ||
    (action.displayText ?? "").length > 300
  if (items.length > 13 || items.some(isBad)) return "quickReply"
  if (message.type === "text") return message.text.length > 0 && message.text.length <= 5000 ? undefined : "text"
  if (message.type !== "image") return "type"
  return [message.originalContentUrl, message.previewImageUrl].every((url) => /^https:[!-~]{1,1994}$/.test(url))
    ? undefined
    : "originalContentUrl"
}

export class FakeLine extends FakeServer {
  token = "line-access-token"
  readonly settings = () => ({
    token: "line-access-token",
    channelSecret: "line-channel-secret",
    apiRoot: this.url,
    dataRoot: `${this.url}/data`
  })
  readonly userId = `U${"7".repeat(32)}`
  readonly groupId = `C${"1".repeat(32)}`
  readonly messages: Array<LineMessage> = []
  /** Those that are not yet spent. */
  readonly replyTokens = new Map<string, { chatId: string; expiresAt: number }>()
  readonly issued: Array<string> = []
  /** The webhook as the console has it. */
  webhook: { endpoint: string; active: boolean } | undefined = {
    endpoint: "https://bot.example/webhooks/line",
    active: true
  }
  /** What LINE says of a file that it is preparing, one status for each time that it is asked. */
  preparation: Array<"processing" | "succeeded" | "failed"> = []
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}

  private readonly quotable = new Map<string, { id: string; chatId: string }>()
  private readonly accepted = new Map<string, unknown>()
  private readonly files = new Map<string, Uint8Array>()
  private lastId = 500_000

  /** The person writes. `ageMs` is how long ago. */
  say(
    chatId: string,
    text: string,
    { mention = false, image, ageMs = 0 }: { mention?: boolean; image?: Uint8Array; ageMs?: number } = {}
  ) {
    const content = (): { id: string; quoteToken: string } => {
      const [id, quoteToken] = [String(++this.lastId), randomUUID()]
      this.quotable.set(quoteToken, { id, chatId })
      return { id, quoteToken }
    }
    const mentionees = [{ type: "user", index: 0, length: 4, isSelf: true } as const]
    const message: webhook.MessageContent = image
      ? { ...content(), type: "file", fileName: `${text}.png`, fileSize: image.length }
      : { ...content(), type: "text", ...(mention ? { text: `@Bot ${text}`, mention: { mentionees } } : { text }) }
    if (image) this.files.set(message.id, image)
    const event = { ...this.event(chatId, ageMs), type: "message", message } satisfies webhook.MessageEvent
    return { id: message.id, event, delivered: this.notify(event) }
  }

  /** The person sends a message that is not plain text. */
  share(chatId: string, content: object) {
    const message = { id: String(++this.lastId), ...content }
    return this.notify({ ...this.event(chatId, 0), type: "message", message })
  }

  /** An event that has no reply token. */
  happen(chatId: string, type: "unsend" | "leave" | "unfollow", more: object = {}) {
    const { replyToken: _, source, ...event } = this.event(chatId, 0)
    return this.notify({
      ...event,
      source: type === "leave" ? { ...source, userId: undefined } : source,
      type,
      ...more
    })
  }

  press({ chatId, message }: LineMessage, label: string) {
    const action = message.quickReply?.items?.find((item) => item.action?.label === label)?.action
    const postback = { data: action?.type === "postback" ? (action.data ?? "") : "" }
    return this.notify({ ...this.event(chatId, 0), type: "postback", postback } satisfies webhook.PostbackEvent)
  }

  notify(...events: Array<object>) {
    const body = JSON.stringify({ destination: "Ubot", events })
    const signature = createHmac("sha256", this.settings().channelSecret).update(body).digest("base64")
    return this.callWebhook({ headers: { "content-type": "application/json", "x-line-signature": signature }, body })
  }

  protected override handle(request: FakeRequest): FakeReply {
    if (request.headers.authorization !== `Bearer ${this.token}`) return lineError(401, "Authentication failed.")
    const route = `${request.method} ${request.path}`
    const file = this.files.get(/^GET \/data\/v2\/bot\/message\/(\d+)\/content$/.exec(route)?.[1] ?? "")
    if (file) return this.preparation.length > 0 ? { status: 202 } : { body: file }
    if (/^GET \/data\/v2\/bot\/message\/\d+\/content\/transcoding$/.test(route)) {
      return { json: { status: this.preparation.shift() ?? "succeeded" } }
    }
    if (route === "GET /v2/bot/channel/webhook/endpoint") {
      return this.webhook ? { json: this.webhook } : lineError(404, "Webhook endpoint not found")
    }
    if (route === "GET /v2/bot/info") {
      return { json: { userId: "Ubot", basicId: "@bot", displayName: "Bot", chatMode: "bot", markAsReadMode: "auto" } }
    }
    if (route === "POST /v2/bot/chat/loading/start") {
      const { chatId, loadingSeconds = 20 } = request.json<messagingApi.ShowLoadingAnimationRequest>()
      return chatId === this.userId && loadingSeconds % 5 === 0
        ? { status: 202, json: {} }
        : lineError(400, "Only user id is acceptable")
    }
    const key = request.headers["x-line-retry-key"]
    if (route === "POST /v2/bot/message/push") return this.push(request.json(), key)
    if (route !== "POST /v2/bot/message/reply") return lineError(404, "Not found")
    if (key !== undefined) return lineError(400, "X-Line-Retry-Key is not supported")
    const body = request.json<Body>()
    const token = this.replyTokens.get(body.replyToken ?? "")
    if (token === undefined || token.expiresAt < Date.now()) return lineError(400, "Invalid reply token")
    const answer = this.post(token.chatId, "reply", body)
    if (answer.status === undefined) this.replyTokens.delete(body.replyToken ?? "")
    return answer
  }

  private event(chatId: string, ageMs: number) {
    const { userId } = this
    const [replyToken, timestamp] = [randomUUID().replaceAll("-", ""), Date.now() - ageMs]
    this.replyTokens.set(replyToken, { chatId, expiresAt: timestamp + 60_000 })
    this.issued.push(replyToken)
    const source: webhook.Source =
      chatId === userId ? { type: "user", userId } : { type: "group", groupId: chatId, userId }
    const deliveryContext = { isRedelivery: false }
    return { mode: "active", webhookEventId: randomUUID(), timestamp, replyToken, source, deliveryContext } as const
  }

  private push(body: Body, key: string | undefined): FakeReply {
    if (key !== undefined && !/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(key)) {
      return lineError(400, "The value for the 'X-Line-Retry-Key' parameter is invalid")
    }
    if (key !== undefined && this.accepted.has(key)) {
      const json = { message: "The retry key is already accepted", ...(this.accepted.get(key) as object) }
      return { status: 409, headers: { "x-line-accepted-request-id": randomUUID() }, json }
    }
    if (body.to !== this.userId && body.to !== this.groupId) {
      return lineError(400, "The property, 'to', in the request body is invalid (line: -, column: -)")
    }
    const answer = this.post(body.to, "push", body)
    if (key !== undefined && answer.status === undefined) this.accepted.set(key, answer.json)
    return answer
  }

  private post(chatId: string, via: LineMessage["via"], { messages = [], notificationDisabled }: Body): FakeReply {
    const quoteOf = (message: messagingApi.Message) => (message.type === "text" ? message.quoteToken : undefined)
    const flaw = messages.length < 1 || messages.length > 5 ? "messages" : messages.map(flawIn).find(Boolean)
    if (flaw) {
      const details = [{ message: "Invalid value", property: `messages[0].${flaw}` }]
      return { status: 400, json: { message: "The request body has 1 error(s)", details } }
    }
    if (messages.map(quoteOf).some((token) => token !== undefined && this.quotable.get(token)?.chatId !== chatId)) {
      return lineError(400, "Quote token is invalid")
    }
    const sentMessages = messages.map((message) => {
      const id = String(++this.lastId)
      const quotedId = this.quotable.get(quoteOf(message) ?? "")?.id
      this.messages.push({ id, chatId, via, message, quotedId, silent: notificationDisabled ?? false })
      return { id }
    })
    return { json: { sentMessages } }
  }
}
