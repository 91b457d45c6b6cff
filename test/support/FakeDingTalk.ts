/** DingTalk's stream gateway and robot API, for one app, one person and one group. */
import { randomUUID } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export const dingTalkError = (code: string, status = 400) =>
  ({ kind: "answer", status, json: { code, message: "Refused", requestid: "r" } }) as const

const topic = "/v1.0/im/bot/messages/get"
const templates: Record<string, Array<string>> = {
  sampleText: ["content"],
  sampleMarkdown: ["title", "text"],
  sampleImageMsg: ["photoURL"],
  sampleFile: ["mediaId", "fileName", "fileType"]
}

export class FakeDingTalk extends FakeServer {
  readonly clientId = "dingabc123"
  clientSecret = "the-dingtalk-secret"
  readonly userId = "manager7"
  readonly groupId = "cidGroup+/=="
  readonly sessionKey = randomUUID()
  /** Frames that have not been acknowledged. They come again on the next connection. */
  readonly unacknowledged = new Map<string, string>()
  readonly answers: Array<{ headers: Record<string, string>; data: string }> = []
  messages: Array<{ id: string; chat: string; msgKey: string; text: string; bytes?: Uint8Array }> = []
  /** The person's messages, each as a reply quotes it and with the robot's reactions. */
  readonly said = new Map<string, { conversationId: string; quoted: object; emotions: Set<string> }>()
  private readonly tickets = new Set<string>()
  private readonly files = new Map<string, Uint8Array>()

  get settings() {
    return { clientId: this.clientId, clientSecret: this.clientSecret, apiRoot: this.url, mediaRoot: this.url }
  }

  push(type: string, frameTopic: string, data: unknown) {
    const headers = { contentType: "application/json", messageId: randomUUID(), topic: frameTopic }
    const frame = JSON.stringify({ specVersion: "1.0", type, headers, data: JSON.stringify(data) })
    if (type === "CALLBACK") this.unacknowledged.set(headers.messageId, frame)
    ;[...this.sockets].at(-1)?.send(frame)
  }

  /** Gives a file's download code. */
  host(bytes: Uint8Array) {
    const downloadCode = randomUUID()
    this.files.set(downloadCode, bytes)
    return downloadCode
  }

  say(chat: string, text: string, picture?: Uint8Array, more: object = {}) {
    const isDirect = chat === this.userId
    const downloadCode = picture && this.host(picture)
    const msgId = `msg${randomUUID()}`
    const conversationId = isDirect ? "cidDirect==" : chat
    const quoted = picture ? { msgType: "picture", content: { downloadCode } } : { msgType: "text", content: { text } }
    this.said.set(msgId, { conversationId, quoted, emotions: new Set() })
    this.push("CALLBACK", topic, {
      msgId,
      conversationId,
      conversationType: isDirect ? "1" : "2",
      senderId: "$:LWCP_v1:$abc",
      senderStaffId: this.userId,
      senderNick: "Mei",
      robotCode: this.clientId,
      createAt: Date.now(),
      sessionWebhook: `${this.url}/robot/sendBySession?session=${this.sessionKey}`,
      sessionWebhookExpiredTime: Date.now(),
      ...(!isDirect && { isInAtList: true, conversationTitle: "Ops" }),
      ...(picture
        ? { msgtype: "richText", content: { richText: [{ text }, { type: "picture", downloadCode }] } }
        : { msgtype: "text", text: { content: isDirect ? text : ` ${text}` } }),
      ...more
    })
  }

  protected override refuseSocket({ query }: FakeRequest) {
    return this.tickets.delete(query.get("ticket") ?? "") ? undefined : 401
  }

  protected override connected(socket: WebSocket) {
    socket.on("message", (text) => {
      const answer = JSON.parse(String(text as Buffer))
      if (answer.code !== 200 || typeof answer.data !== "string") return
      this.answers.push(answer)
      this.unacknowledged.delete(answer.headers.messageId)
    })
    for (const frame of this.unacknowledged.values()) socket.send(frame)
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const { path, headers } = request
    if (path.startsWith("/files/")) return { body: this.files.get(path.slice(7)) }
    if (path === "/media/upload") return this.upload(request)
    if (request.method !== "POST") return dingTalkError("InvalidAction.NotFound", 404)
    const body = request.json<Record<string, string> & { subscriptions: Array<object> }>()

    if (path === "/v1.0/oauth2/accessToken") {
      const isKnown = body.appKey === this.clientId && body.appSecret === this.clientSecret
      return isKnown
        ? { json: { accessToken: this.issueToken(), expireIn: 7200 } }
        : dingTalkError("invalidClientIdOrSecret")
    }
    if (path === "/v1.0/gateway/connections/open") {
      if (body.clientId !== this.clientId || body.clientSecret !== this.clientSecret)
        return dingTalkError("authFailed", 401)
      if (!headers.accept?.includes("application/json")) return { body: "<Result/>" }
      if (!JSON.stringify(body.subscriptions).includes(topic)) return dingTalkError("invalidParameter")
      return { json: { endpoint: `${this.wsUrl}/connect`, ticket: [...this.tickets.add(randomUUID())].at(-1) } }
    }
    if (!this.tokens.has(headers["x-acs-dingtalk-access-token"] ?? "")) return dingTalkError("InvalidAuthentication")
    if (body.robotCode !== this.clientId) return dingTalkError("invalidParameter.robotCode.notExsit")
    const [userId] = request.json<{ userIds?: Array<string> }>().userIds ?? []
    switch (path.replace("/v1.0/robot/", "")) {
      case "messageFiles/download":
        return { json: { downloadUrl: `${this.url}/files/${body.downloadCode}` } }
      case "oToMessages/batchSend":
        return userId === this.userId
          ? this.post(userId, body)
          : { json: { processQueryKey: "k", invalidStaffIdList: [userId] } }
      case "groupMessages/send":
        return body.openConversationId === this.groupId
          ? this.post(this.groupId, body)
          : dingTalkError("resource.not.found")
      case "emotion/reply":
      case "emotion/recall": {
        const message = this.said.get(body.openMsgId!)
        const { emotionType, textEmotion } = request.json<{
          emotionType: number
          textEmotion?: Record<string, string>
        }>()
        const isWhole = ["emotionId", "emotionName", "text", "backgroundId"].every((name) => textEmotion?.[name])
        if (!message || message.conversationId !== body.openConversationId || emotionType !== 2 || !isWhole)
          return dingTalkError("invalidParameter")
        message.emotions[path.endsWith("reply") ? "add" : "delete"](body.emotionName!)
        return { json: { success: true } }
      }
      case "otoMessages/batchRecall":
        return this.recall(this.userId, request)
      case "groupMessages/recall":
        return this.recall(body.openConversationId, request)
      default:
        return dingTalkError("InvalidAction.NotFound", 404)
    }
  }

  private post(chat: string, { msgKey = "", msgParam = "" }: Record<string, string>): FakeReply {
    if (Buffer.byteLength(msgParam) > 15_000) return dingTalkError("invalidParameter.msgParam.tooLong")
    const given = JSON.parse(msgParam)
    if (!templates[msgKey]?.every((name) => given[name])) return dingTalkError("invalidParameter.msgParam.invalid")
    const bytes = this.files.get(given.photoURL ?? given.mediaId)
    const id = randomUUID()
    this.messages.push({ id, chat, msgKey, text: given.content ?? given.text ?? "", bytes })
    return { json: { processQueryKey: id } }
  }

  private recall(chat: string | undefined, request: FakeRequest): FakeReply {
    const [key = ""] = request.json<{ processQueryKeys: Array<string> }>().processQueryKeys
    const found = this.messages.find((message) => message.id === key && message.chat === chat)
    this.messages = this.messages.filter((message) => message !== found)
    return { json: found ? { successResult: [key] } : { failedResult: { [key]: "SYSTEM_ERROR" } } }
  }

  private async upload(request: FakeRequest): Promise<FakeReply> {
    if (!this.tokens.has(request.query.get("access_token") ?? ""))
      return { json: { errcode: 40014, errmsg: "Bad token" } }
    const file = (await request.form()).get("media")
    if (!(file instanceof Blob) || !request.query.has("type")) return { json: { errcode: 40004, errmsg: "Bad media" } }
    const media_id = `@${randomUUID()}`
    this.files.set(media_id, Buffer.from(await file.arrayBuffer()))
    return { json: { errcode: 0, errmsg: "ok", media_id } }
  }
}
