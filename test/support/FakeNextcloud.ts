/** Nextcloud Talk's bot and chat endpoints, with the checks of its BotController in their order. */
import { createHmac, randomBytes } from "node:crypto"
import type { SaidFile, WebhookCall } from "postrider/testing"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

export interface Comment {
  id: number
  token: string
  actorType: string
  actorId: string
  actorDisplayName: string
  timestamp: number
  messageType: string
  message: string
  messageParameters: object
  referenceId: string
  parent?: Comment
  /** The message at the top of its chain of replies, and whether that chain is a thread. */
  threadId: number
  isThread?: boolean
  silent?: boolean
  /** The bot's. */
  reactions?: Set<string>
}

const ocs = (status: number, data: unknown = null, headers = {}): FakeReply => ({
  status,
  headers,
  json: { ocs: { meta: { status: status < 300 ? "ok" : "failure", statuscode: status, message: "" }, data } }
})

/** A webhook is written for no reader, so a file in it has no path that anyone could use. */
const posted = ({ id, actorType, actorId, actorDisplayName, message, messageParameters }: Comment) => ({
  actor: {
    type: actorType === "bots" ? "Application" : "Person",
    id: `${actorType}/${actorId}`,
    name: actorDisplayName
  },
  object: {
    type: "Note",
    id: String(id),
    name: "message",
    content: JSON.stringify({ message, parameters: messageParameters }, (key, value) =>
      key === "path" ? undefined : value
    ),
    mediaType: "text/markdown"
  }
})

export class FakeNextcloud extends FakeServer {
  readonly secret = "a-bot-secret-of-at-least-forty-characters"
  readonly login = { user: "reader", appPassword: "Aaaaa-Bbbbb-Ccccc-Ddddd-Eeeee" }
  readonly comments: Array<Comment> = []
  /** The conversations in which the bot is enabled, and the login is a member. */
  readonly rooms = new Set(["n3xtc10ud", "other123"])
  /** How far the server's clock is ahead of ours. */
  aheadMs = 0
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}

  private readonly files = new Map<string, Uint8Array>()

  get settings() {
    return { url: this.url, name: "Helper", secret: this.secret }
  }

  add(token: string, message: string, more: Partial<Comment> = {}) {
    const comment: Comment = {
      id: this.comments.length + 1,
      token,
      actorType: "users",
      actorId: "ada",
      actorDisplayName: "Ada Lovelace",
      timestamp: Math.floor((Date.now() + this.aheadMs) / 1000),
      messageType: "comment",
      message,
      messageParameters: [],
      referenceId: "",
      threadId: more.parent?.threadId ?? this.comments.length + 1,
      isThread: more.parent?.isThread,
      ...more
    }
    this.comments.push(comment)
    return comment
  }

  /** A person writes, and the webhook is called once. */
  say(token: string, message: string, more: Partial<Comment> = {}) {
    const comment = this.add(token, message, more)
    const { actor, object } = posted(comment)
    const inReplyTo = comment.parent && posted(comment.parent)
    const target = { type: "Collection", id: token, name: "world" }
    const threadId = comment.isThread ? comment.threadId : undefined
    // A file or an object is shared by a system message.
    const isShare = "file" in comment.messageParameters || "object" in comment.messageParameters
    const [type, name] = isShare ? ["Activity", ""] : ["Create", "message"]
    return this.callWebhook(this.hook({ type, actor, object: { ...object, name, inReplyTo, threadId }, target }))
  }

  /** The parameters of a message that shares a file. */
  share({ name, mimeType: mimetype, bytes }: SaidFile) {
    this.files.set(`/Talk/#1 ${name}`, bytes)
    return { file: { type: "file", id: "7", name, mimetype, size: String(bytes.length), path: `Talk/#1 ${name}` } }
  }

  react(id: number, content: string, remove: boolean) {
    const comment = this.comments[id - 1]!
    const actor = { type: "Person", id: "users/ada", name: "Ada Lovelace" }
    const target = { type: "Collection", id: comment.token, name: "world" }
    const like = { type: "Like", actor, object: posted(comment).object, target, content }
    return this.callWebhook(this.hook(remove ? { type: "Undo", actor, object: like, target } : like))
  }

  hook(activity: object) {
    const body = JSON.stringify(activity)
    const random = randomBytes(48).toString("base64")
    const headers = {
      "content-type": "application/json",
      "x-nextcloud-talk-random": random,
      "x-nextcloud-talk-signature": this.sign(random + body),
      "x-nextcloud-talk-backend": `${this.url}/`
    }
    return { headers, body }
  }

  visible(token: string) {
    return this.comments.filter((comment) => comment.token === token && comment.actorType === "bots")
  }

  protected override handle(request: FakeRequest): FakeReply {
    if (request.headers["ocs-apirequest"] !== "true") return { status: 412, json: { message: "CSRF check failed" } }
    if (request.headers.accept !== "application/json") return { body: '<?xml version="1.0"?><ocs/>' }
    const { authorization } = request.headers
    if (authorization && authorization !== `Basic ${btoa(`${this.login.user}:${this.login.appPassword}`)}`)
      return ocs(401)
    const file = this.files.get(decodeURIComponent(request.path.replace("/remote.php/webdav", "")))
    if (file) return authorization ? { body: file } : { status: 401 }
    const route = `${request.method} ${request.path.replace("/ocs/v2.php", "")}`
    if (route === "GET /cloud/capabilities") return ocs(200, { capabilities: { spreed: { features: ["bots-v1"] } } })
    const [, postTo] = /^POST \/apps\/spreed\/api\/v1\/bot\/([a-z0-9]{4,30})\/message$/.exec(route) ?? []
    if (postTo) return this.post(postTo, request)
    const [, room, id] =
      /^(?:POST|DELETE) \/apps\/spreed\/api\/v1\/bot\/([a-z0-9]{4,30})\/reaction\/(\d+)$/.exec(route) ?? []
    if (room) return this.reaction(room, Number(id), request)
    const [, readFrom] = /^GET \/apps\/spreed\/api\/v1\/chat\/([a-z0-9]{4,30})$/.exec(route) ?? []
    return readFrom && authorization && this.rooms.has(readFrom) ? this.history(readFrom, request.query) : ocs(404)
  }

  private sign(text: string) {
    return createHmac("sha256", this.secret).update(text).digest("hex")
  }

  private post(token: string, { json, headers }: FakeRequest) {
    const sent = json<{ message: string; referenceId?: string; replyTo?: number; silent?: boolean }>()
    const { message, referenceId = "", replyTo = 0, silent } = sent
    const random = headers["x-nextcloud-talk-bot-random"] ?? ""
    if (message.trim() === "" || random.length < 32 || !Number.isInteger(replyTo)) return ocs(400)
    if (!this.rooms.has(token) || headers["x-nextcloud-talk-bot-signature"] !== this.sign(random + message))
      return ocs(401)
    const parent = this.comments.find((comment) => comment.id === replyTo && comment.token === token)
    if (replyTo !== 0 && !parent) return ocs(400)
    if (Array.from(message).length > 32_000) return ocs(413)
    const bot = { actorType: "bots", actorId: "bot-5e1f", actorDisplayName: "Helper" }
    this.add(token, message, { ...bot, referenceId: referenceId.slice(0, 64), parent, silent })
    return ocs(201)
  }

  private reaction(token: string, id: number, { method, query, json, headers }: FakeRequest) {
    const reaction = query.get("reaction") ?? json<{ reaction: string }>().reaction
    const signature = this.sign(headers["x-nextcloud-talk-bot-random"] + reaction)
    if (!this.rooms.has(token) || headers["x-nextcloud-talk-bot-signature"] !== signature) return ocs(401)
    const comment = this.comments.find((each) => each.id === id && each.token === token)
    if (comment === undefined) return ocs(404)
    comment.reactions ??= new Set()
    if (method === "DELETE") return ocs(comment.reactions.delete(reaction) ? 200 : 404)
    if (comment.reactions.has(reaction)) return ocs(200)
    comment.reactions.add(reaction)
    return ocs(201)
  }

  private history(token: string, query: URLSearchParams): FakeReply {
    if (query.get("lookIntoFuture") !== "0") return ocs(400)
    const before = Number(query.get("lastKnownMessageId")) || Number.POSITIVE_INFINITY
    const page = this.comments
      .filter((comment) => comment.token === token && comment.id < before)
      .reverse()
      .slice(0, Math.min(200, Number(query.get("limit") ?? 100)))
    if (page.length === 0) return { status: 304 }
    const date = new Date(Date.now() + this.aheadMs).toUTCString()
    // Entries that the reader may not see still count toward the page.
    const shown = page.filter(({ messageType }) => messageType !== "hidden")
    return ocs(200, shown, { date, "x-chat-last-given": String(page.at(-1)!.id) })
  }
}
