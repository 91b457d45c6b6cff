/** WeChat's iLink bot API and its CDN, for one bot and one person. */
import { createCipheriv, createDecipheriv, hash, randomBytes, randomUUID } from "node:crypto"
import { EventEmitter, once } from "node:events"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export const weChatError = (ret: number) => ({ kind: "answer", json: { ret, errmsg: "refused" } }) as const

/** Writes each `bigint` as a bare JSON number, as WeChat does. */
const withIds = (value: unknown): FakeReply => ({
  body: JSON.stringify(value, (_, field) => (typeof field === "bigint" ? `#${field}#` : field)).replace(
    /"#(\d+)#"/g,
    "$1"
  )
})

type Media = { media: { encrypt_query_param: string; aes_key: string } }
interface Sent {
  to_user_id: string
  client_id: string
  message_type: number
  message_state: number
  context_token: string
  item_list: Array<{ type: number; text_item?: { text: string }; image_item?: Media; file_item?: Media }>
}

export class FakeWeChat extends FakeServer {
  readonly userId = "o9cq80@im.wechat"
  botId = "a1b2c3@im.bot"
  token = randomUUID()
  /** What the next checks of the QR code answer. The last one stays. */
  scan = ["confirmed"]
  readonly verifyCode = "0427"
  readonly contexts: Array<string> = []
  /** How many more sends the newest context token allows. */
  allowance = 0
  readonly messages: Array<{ id: string; text: string; bytes?: Uint8Array }> = []
  // Beyond 2^53, neighbouring ids are one and the same double.
  nextId = 18_000_000_000_000_000_001n
  private readonly updates: Array<object> = []
  private readonly news = new EventEmitter()
  private readonly files = new Map<string, Uint8Array>()
  private readonly slots = new Map<string, Record<string, unknown>>()

  get settings() {
    return { apiRoot: this.url, mediaRoot: `${this.url}/c2c` }
  }

  say(text: string, picture?: Uint8Array) {
    const item_list: Array<object> = [{ type: 1, text_item: { text } }]
    if (picture) {
      const { encrypt_query_param, aes_key } = this.host(picture)
      item_list.push({ type: 2, image_item: { aeskey: atob(aes_key), media: { encrypt_query_param } } })
    }
    this.send(item_list)
  }

  /** Puts a file on the CDN. Its key is the Base64 of hex digits, as for all but pictures. */
  host(bytes: Uint8Array) {
    const [key, encrypt_query_param] = [randomBytes(16), `${randomUUID()}+/=`]
    const cipher = createCipheriv("aes-128-ecb", key, null)
    this.files.set(encrypt_query_param, Buffer.concat([cipher.update(bytes), cipher.final()]))
    return { encrypt_query_param, aes_key: btoa(key.toString("hex")) }
  }

  send(item_list: Array<object>) {
    const context_token = randomUUID()
    this.contexts.push(context_token)
    this.allowance = 10
    const from = { from_user_id: this.userId, to_user_id: this.botId, message_type: 1, create_time_ms: Date.now() }
    this.updates.push({ ...from, message_id: this.nextId++, context_token, item_list })
    this.news.emit("update")
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const { headers, query } = request
    const path = request.path.replace("/ilink/bot/", "")
    if (path === "/c2c/download") return { body: this.files.get(query.get("encrypted_query_param") ?? "") }
    if (path === "/c2c/upload") return this.upload(request)
    if (headers["ilink-app-id"] !== "bot" || !Number(headers["ilink-app-clientversion"])) return { status: 400 }
    if (path === "get_bot_qrcode" && query.get("bot_type") === "3") {
      const qrcode = `qr${this.requestsTo("get_bot_qrcode").length}`
      return { json: { qrcode, qrcode_img_content: `https://liteapp.invalid/q/${qrcode}` } }
    }
    if (path === "get_qrcode_status") return this.scanned(query)

    const isWellFormed =
      headers.authorizationtype === "ilink_bot_token" && /^\d+$/.test(atob(headers["x-wechat-uin"] ?? ""))
    const body = request.json<Record<string, string> & { base_info?: { channel_version?: string }; msg: Sent }>()
    if (!isWellFormed || !body.base_info?.channel_version) return { status: 400 }
    if (headers.authorization !== `Bearer ${this.token}`) return { json: { errcode: -14, errmsg: "session timeout" } }
    switch (path) {
      case "msg/notifystart":
        return { json: { ret: 0 } }
      case "getupdates":
        return this.poll(body.get_updates_buf, request.closed)
      case "sendmessage":
        return this.post(body.msg)
      case "getconfig":
        return { json: { ret: 0, typing_ticket: "dGlja2V0" } }
      case "sendtyping":
        return body.typing_ticket === "dGlja2V0" ? { json: {} } : weChatError(-2)
      case "getuploadurl":
        this.slots.set(`slot-${body.filekey}`, body)
        return { json: { upload_param: `slot-${body.filekey}` } }
      default:
        return { status: 404 }
    }
  }

  private scanned(query: URLSearchParams): FakeReply {
    if (query.get("verify_code") === this.verifyCode) this.scan = ["confirmed"]
    const status = this.scan.length > 1 ? this.scan.shift() : this.scan[0]
    if (status === "scaned_but_redirect") return { json: { status, redirect_host: `127.0.0.1:${this.port}` } }
    if (status !== "confirmed") return { json: { status } }
    return {
      json: {
        status,
        bot_token: this.token,
        ilink_bot_id: this.botId,
        ilink_user_id: this.userId,
        baseurl: `${this.url}/`
      }
    }
  }

  private async poll(cursor: string | undefined, signal: AbortSignal): Promise<FakeReply> {
    const [botId, from] = cursor ? atob(cursor).split(" ") : [this.botId, "0"]
    if (cursor === undefined || botId !== this.botId) return weChatError(-1)
    if (this.updates.length <= Number(from)) await once(this.news, "update", { signal }).catch(() => {})
    return withIds({ msgs: this.updates.slice(Number(from)), get_updates_buf: btoa(`${botId} ${this.updates.length}`) })
  }

  private post(msg: Sent): FakeReply {
    const [item] = msg.item_list
    const text = item?.text_item?.text ?? ""
    const isWellFormed = msg.client_id && msg.message_type === 2 && msg.message_state === 2 && text.length <= 4000
    const isInvited = msg.to_user_id === this.userId && msg.context_token === this.contexts.at(-1)
    if (!isWellFormed || !isInvited || this.allowance-- <= 0) return weChatError(-2)
    const media = (item?.type === 2 ? item.image_item : item?.file_item)?.media
    const bytes = media && this.open(this.files.get(media.encrypt_query_param)!, atob(media.aes_key))
    const message_id = this.nextId++
    this.messages.push({ id: String(message_id), text, bytes })
    return withIds({ message_id })
  }

  private open(sealed: Uint8Array, hexKey: string) {
    const decipher = createDecipheriv("aes-128-ecb", Buffer.from(hexKey, "hex"), null)
    return Buffer.concat([decipher.update(sealed), decipher.final()])
  }

  private upload({ query, body }: FakeRequest): FakeReply {
    const slot = this.slots.get(query.get("encrypted_query_param") ?? "")
    if (slot?.filekey !== query.get("filekey") || slot.filesize !== body.length) return { status: 400 }
    const plain = this.open(body, slot.aeskey as string)
    if (slot.rawsize !== plain.length || slot.rawfilemd5 !== hash("md5", plain)) return { status: 400 }
    const name = randomUUID()
    this.files.set(name, body)
    return { headers: { "x-encrypted-param": name } }
  }
}
