/** A fake of the WhatsApp Cloud API. Like the real one, it takes a send and only later says what became of it. */
import { createHmac } from "node:crypto"
import type { WebhookCall } from "../../src/programs/testing/conformance/Fixture.js"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

interface Media {
  readonly id?: string
  readonly link?: string
  readonly caption?: string
}
interface Choice {
  readonly id: string
  readonly title: string
}
interface Body extends Partial<Record<"image" | "video" | "audio" | "document", Media>> {
  readonly messaging_product?: string
  readonly to?: string
  readonly recipient?: string
  readonly type: "text" | "interactive" | "reaction" | "image" | "video" | "audio" | "document"
  readonly status?: "read"
  readonly message_id?: string
  readonly typing_indicator?: { type: string }
  readonly reaction?: { message_id: string; emoji: string }
  readonly context?: { message_id: string }
  readonly biz_opaque_callback_data?: string
  readonly text?: { body: string }
  readonly interactive?: {
    type: string
    body: { text: string }
    action: { buttons?: Array<{ reply: Choice }>; sections?: Array<{ rows: Array<Choice> }> }
  }
}

export interface WhatsAppMessage {
  readonly id: string
  readonly to: string
  readonly text: string
  readonly body: Body
  readonly file: { bytes?: Uint8Array; url?: string } | undefined
  readonly choices: ReadonlyArray<Choice> | undefined
}

export const graphError = (code: number, message: string, status = 400, error_subcode?: number) =>
  ({ kind: "answer", status, json: { error: { message, type: "OAuthException", code, error_subcode } } }) as const

const invalid = (what: string) => graphError(100, `(#100) Invalid parameter: ${what}`)

const office = "application/vnd.openxmlformats-officedocument"

/** The types that can be uploaded, by their largest size in megabytes. */
const uploads = {
  0.5: ["image/webp"],
  5: ["image/jpeg", "image/png"],
  16: ["audio/aac", "audio/mp4", "audio/mpeg", "audio/amr", "audio/ogg", "video/mp4", "video/3gpp"],
  100: [
    "text/plain",
    ...["pdf", "msword", "vnd.ms-excel", "vnd.ms-powerpoint"].map((type) => `application/${type}`),
    ...["wordprocessingml.document", "presentationml.presentation", "spreadsheetml.sheet"].map(
      (type) => `${office}.${type}`
    )
  ]
}

export class FakeWhatsApp extends FakeServer {
  token = "whatsapp-access-token"
  readonly phoneNumberId = "106540352242922"
  readonly userId = "16505551234"
  readonly settings = () => ({
    token: "whatsapp-access-token",
    phoneNumberId: this.phoneNumberId,
    appSecret: "whatsapp-app-secret",
    verifyToken: "whatsapp-verify-token",
    apiRoot: `${this.url}/v25.0`
  })
  /** Those that were delivered. */
  readonly messages: Array<WhatsAppMessage> = []
  /** Who has written in the last 24 hours. */
  readonly openWindows = new Set<string>()
  /** The status webhook of each send, which has been answered once it resolves. */
  readonly reports: Array<Promise<unknown>> = []
  /** The ids of the apps that are subscribed to the business account. Ours is 7. */
  subscribedApps = ["7"]
  /** The bot's mark on each of the person's messages. */
  readonly marks = new Map<string, "unread" | "read" | "typing">()
  readonly reactions = new Map<string, string>()
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}

  private readonly files = new Map<string, { bytes: Uint8Array; type: string }>()
  private lastId = 1000

  /** The person sends a message with these fields. */
  write(content: object, from: { from?: string; from_user_id?: string } = { from: this.userId }) {
    const contact = { wa_id: from.from, user_id: from.from_user_id }
    for (const id of Object.values(from)) this.openWindows.add(id)
    const message = {
      ...from,
      id: `wamid.${++this.lastId}`,
      timestamp: String(Math.floor(Date.now() / 1000)),
      ...content
    }
    this.marks.set(message.id, "unread")
    return this.notify({ contacts: [{ ...contact, profile: { name: "Ann" } }], messages: [message] })
  }

  say(text: string, image?: Uint8Array) {
    if (image === undefined) return this.write({ type: "text", text: { body: text } })
    const id = this.keep(image, "image/png")
    return this.write({ type: "image", image: { id, mime_type: "image/png", caption: text } })
  }

  press({ id, body, choices }: WhatsAppMessage, label: string) {
    const type = `${body.interactive?.type}_reply`
    const interactive = { type, [type]: choices?.find(({ title }) => title === label) }
    return this.write({ type: "interactive", context: { id }, interactive })
  }

  notify(content: object, phone_number_id = this.phoneNumberId) {
    const metadata = { display_phone_number: "15550783881", phone_number_id }
    const changes = [{ field: "messages", value: { messaging_product: "whatsapp", metadata, ...content } }]
    // Meta escapes whatever is not ASCII, and signs that.
    const body = JSON.stringify({ object: "whatsapp_business_account", entry: [{ id: "1", changes }] }).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`
    )
    const signature = `sha256=${createHmac("sha256", this.settings().appSecret).update(body).digest("hex")}`
    return this.callWebhook({ headers: { "content-type": "application/json", "x-hub-signature-256": signature }, body })
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    if (request.headers.authorization !== `Bearer ${this.token}`)
      return graphError(190, "Invalid OAuth access token", 401)
    const [, version, id = "", edge] = request.path.split("/")
    const file = this.files.get(id)
    if (file && version === "files") return { body: file.bytes }
    if (file) return { json: { id, url: `${this.url}/files/${id}`, mime_type: file.type } }
    if (id === "1" && edge === "subscribed_apps")
      return { json: { data: this.subscribedApps.map((app) => ({ whatsapp_business_api_data: { id: app } })) } }
    if (id !== this.phoneNumberId) return graphError(100, `Object with ID '${id}' does not exist`, 400, 33)
    if (request.query.get("fields") === "health_status") {
      const nodes = Object.entries({ PHONE_NUMBER: id, WABA: "1", BUSINESS: "2", APP: "7" })
      const entities = nodes.map(([entity_type, id]) => ({ entity_type, id, can_send_message: "AVAILABLE" }))
      return { json: { id, health_status: { can_send_message: "AVAILABLE", entities } } }
    }
    if (request.method === "GET") return { json: { id, verified_name: "Bot", display_phone_number: "15550783881" } }
    if (edge === "messages") return this.post(request.json())
    const form = await request.form()
    const upload = form.get("file")
    if (edge !== "media" || form.get("messaging_product") !== "whatsapp" || !(upload instanceof File))
      return invalid("file")
    const [megabytes] = Object.entries(uploads).find(([, types]) => types.includes(upload.type)) ?? []
    if (megabytes === undefined) return invalid("file must be a file with one of the following types")
    if (upload.size > Number(megabytes) * 1e6) return invalid("File Too Large")
    return { json: { id: this.keep(new Uint8Array(await upload.arrayBuffer()), upload.type) } }
  }

  keep(bytes: Uint8Array, type: string) {
    this.files.set(String(++this.lastId), { bytes, type })
    return String(this.lastId)
  }

  private post(body: Body): FakeReply {
    if (body.status === "read") {
      if (!this.marks.has(body.message_id!)) return invalid("message_id")
      this.marks.set(body.message_id!, body.typing_indicator?.type === "text" ? "typing" : "read")
      return { json: { success: true } }
    }
    const { type, interactive, biz_opaque_callback_data } = body
    const to = body.to ?? body.recipient ?? ""
    if (body.messaging_product !== "whatsapp" || body[type] === undefined) return invalid("type")
    if (!(body.to === undefined ? /^[A-Z]{2}\.\w+$/ : /^\+?\d+$/).test(to)) return invalid("to")
    if ((biz_opaque_callback_data ?? "").length > 512) return invalid("biz_opaque_callback_data")

    if (type === "reaction") {
      const { message_id, emoji } = body.reaction!
      this.reactions.set(message_id, emoji)
      return { json: { messaging_product: "whatsapp", messages: [{ id: `wamid.${++this.lastId}` }] } }
    }

    const media = type === "text" || type === "interactive" ? undefined : body[type]
    const upload = this.files.get(media?.id ?? "")
    const text = body.text?.body ?? interactive?.body.text ?? media?.caption ?? ""
    if (text.length > (type === "text" ? 4096 : 1024) || (text === "" && !media)) return invalid("body")
    if (media && ((!upload && !media.link) || (type === "audio" && text !== ""))) return invalid(type)
    if (type === "image" && upload && !/^image\/(png|jpeg)$/.test(upload.type)) return invalid("image")
    const { buttons, sections } = interactive?.action ?? {}
    const choices = buttons?.map(({ reply }) => reply) ?? sections?.flatMap(({ rows }) => rows)
    const [most, idLength, titleLength] = buttons ? [3, 256, 20] : [10, 200, 24]
    const isOver = ({ id, title }: Choice) => id.length > idLength || title.length > titleLength
    if (buttons && new Set(choices!.map(({ title }) => title)).size < buttons.length) return invalid("action")
    if (choices && (choices.length > most || choices.some(isOver))) return invalid("action")

    const id = `wamid.${++this.lastId}`
    const isOpen = this.openWindows.has(to)
    const file = media && (upload ? { bytes: upload.bytes } : { url: media.link })
    if (isOpen) this.messages.push({ id, to, text, body, file, choices })
    const errors = isOpen ? undefined : [{ code: 131047, title: "Re-engagement message" }]
    const status = {
      id,
      status: isOpen ? "sent" : "failed",
      timestamp: "1",
      recipient_id: to,
      biz_opaque_callback_data,
      errors
    }
    this.reports.push(this.notify({ statuses: [status] }))
    return { json: { messaging_product: "whatsapp", contacts: [{ input: to, wa_id: to }], messages: [{ id }] } }
  }
}
