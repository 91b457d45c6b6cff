/** Twitch's token server, Helix chat and EventSub sockets, at the paths where its own command-line mock has them. */
import { randomUUID } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

const refusal = (status: number, message: string): FakeReply => ({ status, json: { status, message } })

export const dropped = (code: string, message = "Your message was not sent.") =>
  ({ kind: "answer", json: { data: [{ message_id: "", is_sent: false, drop_reason: { code, message } }] } }) as const

const logins: Record<string, string> = { 100: "helper", 200: "streamer", 300: "viewer", 400: "other" }
const user = (role: string, id: string) => ({
  [`${role}_user_id`]: id,
  [`${role}_user_login`]: logins[id],
  [`${role}_user_name`]: logins[id]!.toUpperCase()
})

interface Line {
  id: string
  channel: string
  from: string
  text: string
  replyToId?: string
}

export class FakeTwitch extends FakeServer {
  readonly settingsAlone = { clientId: "client-id", clientSecret: "the-client-secret", refreshToken: "refresh+/0" }
  /** It changes with each use, as Twitch says that it may. */
  refreshToken = this.settingsAlone.refreshToken
  readonly issued: Array<string> = []
  readonly accessTokens = new Set<string>()
  scopes = ["user:read:chat", "user:write:chat"]
  readonly bannedIn = new Set<string>()
  readonly lines: Array<Line> = []
  readonly subscriptions: Array<{ id: string; type: string; session: string; condition: Record<string, string> }> = []
  /** Runs when a session has asked to move, before the new socket is welcomed. */
  whileMoving = () => {}
  private readonly sessions = new Map<string, WebSocket>()

  get settings() {
    const roots = { apiRoot: `${this.url}/mock`, authRoot: `${this.url}/auth`, socketUrl: `${this.wsUrl}/ws` }
    return { ...this.settingsAlone, ...roots }
  }

  /** Someone chats. The bot's own lines come this way too. */
  say(text: string, { channel = "200", from = "300", replyToId, extra }: Partial<Line> & { extra?: object } = {}) {
    const parent = this.lines.find(({ id }) => id === replyToId)
    const shown = parent ? `@${logins[parent.from]} ${text}` : text
    const line = { id: randomUUID(), channel, from, text: shown, replyToId }
    this.lines.push(line)
    const fragments = shown.split(/(@helper\b)/i).map((part, index) => ({
      type: index % 2 ? "mention" : "text",
      text: part,
      mention: index % 2 ? { user_id: "100", user_login: "helper", user_name: "HELPER" } : null
    }))
    const event = {
      ...user("broadcaster", channel),
      ...user("chatter", from),
      message_id: line.id,
      message: { text: shown, fragments },
      message_type: "text",
      badges: [],
      reply: parent
        ? { parent_message_id: parent.id, parent_message_body: parent.text, ...user("parent", parent.from) }
        : null,
      source_broadcaster_user_id: null,
      ...extra
    }
    this.notify("channel.chat.message", channel, event)
    return line
  }

  /** A moderator deletes a line. */
  remove(message_id: string) {
    const [{ channel, from }] = this.lines.splice(
      this.lines.findIndex(({ id }) => id === message_id),
      1
    ) as [Line]
    this.notify("channel.chat.message_delete", channel, {
      ...user("broadcaster", channel),
      ...user("target", from),
      message_id
    })
  }

  revoke(channel: string, status: "chat_user_banned" | "authorization_revoked") {
    if (status === "chat_user_banned") this.bannedIn.add(channel)
    for (const { session, ...subscription } of this.subscriptionsTo(channel))
      this.push(session, "revocation", { subscription: { ...subscription, status } })
  }

  private subscriptionsTo(channel: string) {
    return this.subscriptions.filter(({ condition }) => condition.broadcaster_user_id === channel)
  }

  private notify(type: string, channel: string, event: object) {
    for (const { session, ...subscription } of this.subscriptionsTo(channel)) {
      if (subscription.type === type)
        this.push(session, "notification", { subscription: { ...subscription, status: "enabled" }, event })
    }
  }

  push(session: string, message_type: string, payload: object) {
    const metadata = { message_id: randomUUID(), message_type, message_timestamp: new Date().toISOString() }
    this.sessions.get(session)?.send(JSON.stringify({ metadata, payload }))
  }

  askToMove() {
    for (const id of this.sessions.keys()) {
      const session = { id, status: "reconnecting", reconnect_url: `${this.wsUrl}/ws?reconnect=${id}` }
      this.push(id, "session_reconnect", { session })
    }
  }

  protected override connected(socket: WebSocket, { query }: FakeRequest) {
    const id = query.get("reconnect") ?? randomUUID()
    if (query.has("reconnect")) this.whileMoving()
    this.sessions.set(id, socket)
    const refuseTraffic = () => socket.close(4001, "Client sent inbound traffic")
    socket.on("message", refuseTraffic).on("ping", refuseTraffic)
    socket.on("close", () => this.sessions.get(id) === socket && this.sessions.delete(id))
    const keepalive_timeout_seconds = Number(query.get("keepalive_timeout_seconds") ?? 10)
    this.push(id, "session_welcome", {
      session: { id, status: "connected", keepalive_timeout_seconds, reconnect_url: null }
    })
  }

  protected override handle(request: FakeRequest): FakeReply {
    const { method, path, headers, query, body } = request
    const route = `${method} ${path.replace(/^\/mock/, "")}`
    if (route === "POST /auth/token") return this.grant(new URLSearchParams(`${query}&${body.toString()}`))
    const [scheme, token = ""] = headers.authorization?.split(" ") ?? []
    if (!this.accessTokens.has(token)) return refusal(401, "Invalid OAuth token")
    const { clientId } = this.settingsAlone
    if (route === "GET /auth/validate") {
      return { json: { client_id: clientId, login: "helper", user_id: "100", scopes: this.scopes, expires_in: 14_000 } }
    }
    if (scheme !== "Bearer" || headers["client-id"] !== clientId)
      return refusal(401, "Client ID and token do not match")
    if (route === "GET /users") {
      const found = Object.entries(logins).filter(([, login]) => query.getAll("login").includes(login))
      return { json: { data: found.map(([id, login]) => ({ id, login })) } }
    }
    if (route === "POST /eventsub/subscriptions") return this.subscribe(request)
    if (route === "POST /chat/messages") return this.chat({ ...Object.fromEntries(query), ...request.json() })
    return refusal(404, "Not Found")
  }

  private grant(form: URLSearchParams): FakeReply {
    if (form.get("client_id") !== this.settingsAlone.clientId) return refusal(400, "invalid client")
    if (form.get("client_secret") !== this.settingsAlone.clientSecret) return refusal(403, "invalid client secret")
    if (form.get("grant_type") !== "refresh_token" || form.get("refresh_token") !== this.refreshToken) {
      return refusal(400, "Invalid refresh token")
    }
    const [access_token, refresh_token] = [randomUUID(), randomUUID()]
    this.refreshToken = refresh_token
    this.accessTokens.add(access_token)
    this.issued.push(access_token, refresh_token)
    return { json: { access_token, refresh_token, expires_in: 14_000, scope: this.scopes, token_type: "bearer" } }
  }

  private subscribe({ json }: FakeRequest): FakeReply {
    const asked = json<{ type: string; version: string } & Record<"condition" | "transport", Record<string, string>>>()
    const { type, version, condition, transport } = asked
    const { broadcaster_user_id: channel = "", user_id } = condition
    const session = transport.session_id ?? ""
    if (!/^channel\.chat\.message(_delete)?$/.test(type) || version !== "1")
      return refusal(400, "invalid subscription type and version")
    if (transport.method !== "websocket" || !this.sessions.has(session)) return refusal(400, "session does not exist")
    if (user_id !== "100" || this.bannedIn.has(channel))
      return refusal(403, "subscription missing proper authorization")
    if (this.subscriptionsTo(channel).some((made) => made.session === session && made.type === type)) {
      return refusal(409, "subscription already exists")
    }
    const id = randomUUID()
    this.subscriptions.push({ id, type, session, condition })
    return { status: 202, json: { data: [{ ...asked, id, status: "enabled", cost: 0 }], total: 1 } }
  }

  private chat(fields: Record<string, unknown>): FakeReply {
    const { broadcaster_id: channel, sender_id, message, reply_parent_message_id: replyToId } = fields
    if (typeof channel !== "string" || !logins[channel]) return refusal(400, "The broadcaster_id is not valid")
    if (sender_id !== "100") return refusal(401, "The sender_id must match the user ID in the token")
    if (typeof message !== "string" || !/^[^\r\n]+$/.test(message)) return refusal(400, "The message is not valid")
    if (this.bannedIn.has(channel)) return refusal(403, "The sender is not permitted to send chat messages")
    const parent = this.lines.find(({ id }) => id === replyToId)
    if (replyToId !== undefined && !parent) return refusal(400, "Message cannot be replied to.")
    if (Array.from(message).length + (parent ? logins[parent.from]!.length + 2 : 0) > 500)
      return refusal(422, "Too large")
    const { id } = this.say(message, { channel, from: "100", replyToId: parent?.id })
    return { json: { data: [{ message_id: id, is_sent: true, drop_reason: null }] } }
  }
}
