/** Zalo Web as `zca-js` speaks to it: encrypted calls, and a socket of binary frames. Zalo publishes none of this. */
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

const noIv = Buffer.alloc(16)
const seal = (key: Buffer, value: unknown) => {
  const cipher = createCipheriv("aes-256-cbc", key, noIv)
  return cipher.update(JSON.stringify(value), "utf8", "base64") + cipher.final("base64")
}
const open = (key: Buffer, text: string) => {
  const cipher = createDecipheriv("aes-256-cbc", key, noIv)
  return JSON.parse(Buffer.concat([cipher.update(text, "base64"), cipher.final()]).toString())
}

/** A login is encrypted with letters picked from two of its own parameters. */
const loginKey = (query: URLSearchParams) => {
  const alternate = (text: string, from: number) => Array.from(text).filter((_, index) => index % 2 === from)
  const hash = createHash("md5").update(query.get("zcid_ext")!).digest("hex").toUpperCase()
  const zcid = query.get("zcid")!
  const parts = [
    alternate(hash, 0).slice(0, 8),
    alternate(zcid, 0).slice(0, 12),
    alternate(zcid, 1).reverse().slice(0, 12)
  ]
  return Buffer.from(parts.flat().join(""))
}

const frame = (cmd: number, subCmd: number, body: object) =>
  Buffer.concat([Buffer.from([1, cmd & 255, cmd >> 8, subCmd]), Buffer.from(JSON.stringify(body))])
const event = (cmd: number, subCmd: number, data: object) =>
  frame(cmd, subCmd, { encrypt: 0, data: JSON.stringify({ data }) })

export const zaloWebError = (error_code: number, error_message: string): FakeReply => ({
  json: { error_code, error_message, data: null }
})

export const [selfId, personId, groupId] = ["1000000000000000001", "2000000000000000002", "3000000000000000003"]

export class FakeZaloWeb extends FakeServer {
  withholdsHistory = false
  sessionKey = "the.session-key"
  readonly sent: Array<{ id: string; to: string; message: string; textProperties?: string }> = []
  readonly secretKey = randomBytes(32)
  private readonly history: Array<{ idTo: string; msgId: string; msgType: string; content: unknown }> = []
  private readonly files = new Map<string, Uint8Array>()
  private lastId = 7_000_000_000_000

  get settings() {
    return { cookie: "zpsid=other; zpw_sek=the.session-key", imei: "the-imei", userAgent: "Firefox", apiRoot: this.url }
  }

  /** The person writes, in the group or to the account. */
  say(to: string, content: unknown, more: object = {}) {
    const msgId = String(++this.lastId)
    const idTo = to === groupId ? groupId : "0"
    const message = {
      msgId,
      msgType: "webchat",
      uidFrom: personId,
      idTo,
      dName: "Lan",
      ts: String(Date.now()),
      content,
      ...more
    }
    this.history.push(message)
    const news = to === groupId ? event(521, 0, { groupMsgs: [message] }) : event(501, 0, { msgs: [message] })
    this.tell(news)
    return msgId
  }

  /** An empty icon takes the person's reactions off. */
  react(to: string, id: string, rIcon: string) {
    const content = JSON.stringify({
      rMsg: [{ gMsgID: Number(id), cMsgID: 1, msgType: 1 }],
      rIcon,
      rType: 3,
      source: 6
    })
    const from = { msgId: String(++this.lastId), uidFrom: personId, ts: String(Date.now()), content }
    const [direct, group] = to === groupId ? [[], [{ ...from, idTo: to }]] : [[{ ...from, idTo: "0" }], []]
    this.tell(event(612, 0, { reacts: direct, reactGroups: group }))
  }

  removeFromGroup(id: string) {
    const data = JSON.stringify({ groupId, sourceId: personId, updateMembers: [{ id }], time: String(Date.now()) })
    this.tell(event(601, 0, { controls: [{ content: { act_type: "group", act: "remove_member", data } }] }))
  }

  /** A message as a reply quotes it. */
  quote(id: string) {
    const { content, msgType } = this.history.find(({ msgId }) => msgId === id)!
    const shown = msgType === "webchat" ? { msg: content, attach: "" } : { msg: "", attach: JSON.stringify(content) }
    return {
      ownerId: personId,
      globalMsgId: Number(id),
      cliMsgType: msgType === "webchat" ? 1 : 32,
      fromD: "Lan",
      ...shown
    }
  }

  private tell(news: Buffer) {
    for (const socket of this.sockets) socket.send(news)
  }

  host(bytes: Uint8Array) {
    const path = `/files/${this.files.size}`
    this.files.set(path, bytes)
    return this.url + path
  }

  private isLoggedIn({ headers }: FakeRequest) {
    return headers.cookie?.split("; ").includes(`zpw_sek=${this.sessionKey}`) && headers["user-agent"] === "Firefox"
  }

  protected override refuseSocket(request: FakeRequest) {
    return this.isLoggedIn(request) ? undefined : 401
  }

  protected override connected(socket: WebSocket) {
    socket.send(frame(1, 1, { key: randomBytes(32).toString("base64") }))
    socket.on("message", (data: Buffer) => {
      const cmd = data.readUInt16LE(1)
      const old = this.history.filter(({ idTo }) => (idTo === groupId) === (cmd === 511)).reverse()
      if (this.withholdsHistory) return
      if (cmd === 510 || cmd === 511) socket.send(event(cmd, 1, cmd === 510 ? { msgs: old } : { groupMsgs: old }))
    })
  }

  protected override handle(request: FakeRequest): FakeReply {
    const { path, query, body } = request
    if (this.files.has(path)) return { body: this.files.get(path) }
    if (!this.isLoggedIn(request)) return zaloWebError(600, "zpw_sek bị thiếu hoặc không đúng")
    if (path === "/api/login/getLoginInfo") return this.logIn(query)
    if (path === "/api/login/getServerInfo") {
      const features = { sharefile: {}, socket: { retries: {}, ping_interval: 180_000 } }
      return { json: { error_code: 0, data: { setttings: { features } } } }
    }
    if (path === "/api/social/profile/me-v2") return this.answer({ profile: { userId: selfId } })
    const params = open(this.secretKey, new URLSearchParams(String(body)).get("params")!)
    const to = path.startsWith("/api/group/") ? params.grid : params.toid
    if (to !== (path.startsWith("/api/group/") ? groupId : personId))
      return this.answer(null, 114, "Tham số không hợp lệ")
    if (path.endsWith("/typing")) return this.answer({ status: 0 })
    if (path !== "/api/message/sms" && path !== "/api/group/sendmsg") return { status: 404 }
    if (params.message.length > 2000) return this.answer(null, 118, "Nội dung quá dài")
    const id = this.say(to, params.message, { uidFrom: "0", idTo: to })
    this.sent.push({ ...params, id, to })
    return this.answer({ msgId: Number(id) })
  }

  private answer(data: unknown, error_code = 0, error_message = "Successful."): FakeReply {
    return { json: { error_code: 0, data: seal(this.secretKey, { error_code, error_message, data }) } }
  }

  private logIn(query: URLSearchParams): FakeReply {
    const key = loginKey(query)
    if (open(key, query.get("params")!).imei !== "the-imei") return zaloWebError(102, "Wrong device")
    const data = {
      uid: selfId,
      zpw_enk: this.secretKey.toString("base64"),
      zpw_ws: [this.wsUrl],
      // The cookie goes only to hosts under this name. `apiRoot` brings every call back here.
      zpw_service_map_v3: Object.fromEntries(services.map((name) => [name, ["https://fake.chat.zalo.me"]]))
    }
    return { json: { error_code: 0, data: seal(key, { error_code: 0, data }) } }
  }
}

const services = `aext alias auto_reply catalog chat conversation file friend friend_board group group_board group_poll
  label profile quick_message reaction sticker zimsg`.split(/\s+/)
