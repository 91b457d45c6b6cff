/** QQ's bot API, gateway and webhook, for one bot, one person and one group. */
import { createPrivateKey, randomUUID, sign } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export const qqError = (code: number, status = 400) =>
  ({ kind: "answer", status, json: { message: "refused", code, err_code: code } }) as const

/** The signature that QQ puts on a webhook. The secret, repeated to 32 bytes, is the key's seed. */
export const qqSignature = (secret: string, text: string) => {
  const der = Buffer.concat([
    Buffer.from("MC4CAQAwBQYDK2VwBCIEIA==", "base64"),
    Buffer.from(secret.repeat(32).slice(0, 32))
  ])
  return sign(null, Buffer.from(text), createPrivateKey({ key: der, format: "der", type: "pkcs8" })).toString("hex")
}

interface Button {
  render_data: { label: string }
  action: { type: number; data: string }
}
interface Body {
  msg_type?: number
  msg_id?: string
  msg_seq?: number
  content?: string
  markdown?: { content: string }
  keyboard?: { content: { rows: Array<{ buttons: Array<Button> }> } }
  media?: { file_info: string }
}
type Frame = Body & {
  index: number
  input_mode: string
  input_state: number
  content_raw: string
  stream_msg_id?: string
}
type File = { bytes?: Uint8Array; url?: string }
interface Shown {
  id: string
  chat: string
  text: string
  cites?: string
  seq?: number
  file?: File
  buttons?: Array<Button>
  index?: number
  streaming?: boolean
}

export class FakeQq extends FakeServer {
  readonly appId = "102000001"
  appSecret = "the-secret-of-the-qq-bot"
  readonly userId = "E4F4AEA33253"
  readonly groupId = "C9F778FE6ADF"
  allowsUnprompted = true
  /** The group's owner lets the bot read every message. */
  readsAll = false
  /** The person's messages, as a quote has them. */
  readonly said = new Map<string, object>()
  messages: Array<Shown> = []
  /** Replaces the gateway. */
  callWebhook: ((call: { headers: Record<string, string>; body: string }) => Promise<unknown>) | undefined
  /** The messages that can be answered, with the `msg_seq` of each reply so far. */
  readonly windows = new Map<string, { chat: string; used: Set<number> }>()
  private readonly files = new Map<string, File>()
  private session: { id: string; events: Array<object>; socket: WebSocket } | undefined

  get settings() {
    return { appId: this.appId, appSecret: this.appSecret, apiRoot: this.url, tokenRoot: this.url }
  }

  /** `more` has further fields of the message. */
  async say(chat: string, text: string, picture?: Uint8Array, more: object = {}, mention = true) {
    const id = `ROBOT1.0_${randomUUID()}!`
    const isDirect = chat === this.userId
    this.windows.set(id, { chat, used: new Set() })
    const tagsUs = !isDirect && this.readsAll && mention
    const d = {
      id,
      timestamp: new Date().toISOString(),
      content: tagsUs ? `<@B0B0> ${text}` : isDirect || this.readsAll ? text : ` ${text}`,
      mentions: tagsUs ? [{ scope: "single", id: "B0B0", member_openid: "B0B0", bot: true, is_you: true }] : undefined,
      author: isDirect ? { user_openid: this.userId } : { member_openid: this.userId },
      group_openid: isDirect ? undefined : chat,
      message_type: 0,
      attachments: picture && [{ content_type: "image/png", filename: "a.png", url: this.host(picture) }],
      ...more
    }
    this.said.set(id, { content: d.content, attachments: d.attachments })
    const inGroup = this.readsAll ? "GROUP_MESSAGE_CREATE" : "GROUP_AT_MESSAGE_CREATE"
    await this.emit(isDirect ? "C2C_MESSAGE_CREATE" : inGroup, d)
    return id
  }

  host(bytes: Uint8Array) {
    const name = randomUUID()
    this.files.set(name, { bytes })
    return `${this.url}/download/${name}`
  }

  async emit(t: string, d: object) {
    const event = { op: 0, t, id: `${t}:${randomUUID()}`, d }
    const [body, at] = [JSON.stringify(event), String(Math.floor(Date.now() / 1000))]
    const headers = { "x-signature-timestamp": at, "x-signature-ed25519": qqSignature(this.appSecret, at + body) }
    if (this.callWebhook) await this.callWebhook({ headers, body })
    else this.dispatch(event)
  }

  private dispatch(event: object) {
    if (this.session === undefined) return
    const { events, socket } = this.session
    events.push({ ...event, s: events.length + 1 })
    socket.send(JSON.stringify(events.at(-1)), () => {})
  }

  protected override connected(socket: WebSocket) {
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 45_000 } }))
    socket.on("message", (text) => {
      const { op, d } = JSON.parse(String(text as Buffer))
      if (op === 1) return socket.send('{"op":11}')
      if (!this.acceptsToken(d.token, "QQBot")) return socket.close(4004)
      if (op === 2) {
        if (d.intents !== 1 << 25) return socket.close(4014)
        this.session = { id: randomUUID(), events: [], socket }
        return this.dispatch({ op: 0, t: "READY", d: { version: 1, session_id: this.session.id, shard: [0, 0] } })
      }
      if (op !== 6 || this.session === undefined || d.session_id !== this.session.id) return socket.close(4006)
      this.session.socket = socket
      for (const event of this.session.events.slice(d.seq)) socket.send(JSON.stringify(event))
      this.dispatch({ op: 0, t: "RESUMED", d: "" })
    })
  }

  protected override handle(request: FakeRequest): FakeReply {
    const path = decodeURIComponent(request.path)
    if (path.startsWith("/download/")) return { body: this.files.get(path.slice(10))?.bytes }
    if (path === "/app/getAppAccessToken") {
      const { appId, clientSecret } = request.json()
      if (appId !== this.appId || clientSecret !== this.appSecret) return qqError(100016, 200)
      return { json: { access_token: this.issueToken(), expires_in: "7200" } }
    }
    if (!this.acceptsToken(request.headers.authorization, "QQBot")) return qqError(11244, 500)
    if (path === "/users/@me") return { json: { id: "6158788878435714165", username: "Rider" } }
    if (path === "/gateway") return { json: { url: `${this.wsUrl}/websocket` } }

    const [, , kind, chat = "", what, id] = path.split("/")
    if (chat !== (kind === "users" ? this.userId : this.groupId)) return qqError(306009)
    if (what === "messages" && request.method === "DELETE") {
      if (!this.messages.some((message) => message.id === id)) return qqError(40061002)
      this.messages = this.messages.filter((message) => message.id !== id)
      return { json: {} }
    }
    if (what === "messages") return this.post(chat, request.json())
    if (what === "stream_messages" && kind === "users") return this.stream(request.json())
    if (what !== "files") return { status: 404 }
    const { url, file_data, file_type, srv_send_msg } = request.json<Record<string, string | undefined>>()
    if (!file_type || srv_send_msg || !(url ?? file_data)) return qqError(40061001)
    const file_info = randomUUID()
    this.files.set(file_info, url ? { url } : { bytes: Buffer.from(file_data!, "base64") })
    return { json: { file_uuid: "u", file_info, ttl: 0 } }
  }

  private show(chat: string, { msg_id, msg_seq = 1 }: Body, content: Omit<Shown, "id" | "chat">): FakeReply {
    if (content.text.length > 2002) return qqError(40054007)
    const window = msg_id === undefined ? undefined : this.windows.get(msg_id)
    if (msg_id === undefined && !this.allowsUnprompted) return qqError(chat === this.userId ? 40034105 : 40034102)
    if (msg_id !== undefined && window?.chat !== chat) return qqError(chat === this.userId ? 40034005 : 40034031)
    if (window?.used.has(msg_seq)) return qqError(40054005)
    if (window?.used.size === (chat === this.userId ? 4 : 5)) return qqError(40034128)
    window?.used.add(msg_seq)
    const id = `ROBOT1.0_${randomUUID()}!`
    this.messages.push({ id, chat, cites: msg_id, seq: window && msg_seq, ...content })
    return { json: { id, timestamp: new Date().toISOString() } }
  }

  private post(chat: string, body: Body): FakeReply {
    const { msg_type, content, markdown, keyboard, media } = body
    const file = media && this.files.get(media.file_info)
    const isWhole = { 0: content && !markdown && !keyboard, 2: markdown?.content && !content, 7: file }[msg_type ?? 0]
    const buttons = keyboard?.content.rows.flatMap((row) => row.buttons)
    if (!isWhole) return qqError(22006)
    const rows = keyboard?.content.rows ?? []
    if (rows.length > 5 || rows.some((row) => row.buttons.length > 5)) return qqError(40034029)
    if (buttons?.some(({ render_data }) => render_data.label.length > 10)) return qqError(40034029)
    return this.show(chat, body, { text: markdown?.content ?? content ?? "", file, buttons })
  }

  private stream(frame: Frame): FakeReply {
    const { content_raw: text, index, stream_msg_id } = frame
    const streaming = frame.input_state !== 10
    if (frame.input_mode !== "replace" || !text || !frame.msg_id) return qqError(40061001)
    if (!stream_msg_id)
      return index === 0 ? this.show(this.userId, frame, { text, index, streaming }) : qqError(40061001)
    const shown = this.messages.find(({ id }) => id === stream_msg_id)
    if (shown?.cites !== frame.msg_id || shown.seq !== frame.msg_seq || index <= shown.index!) return qqError(40061001)
    if (!shown.streaming || !text.startsWith(shown.text)) return qqError(40007)
    Object.assign(shown, { text, index, streaming })
    return { json: { id: shown.id } }
  }
}
