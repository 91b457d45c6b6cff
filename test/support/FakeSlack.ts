/** Slack's Web API, Socket Mode and Events API, for one app in a direct chat and a channel. */
import { createHmac, randomUUID } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer, type Fault } from "./FakeServer.js"
import { SlackRefusal, SlackWorkspace } from "./SlackWorkspace.js"

export const slackError = (error: string, more = {}): Fault => ({ kind: "answer", json: { ok: false, error, ...more } })

export class FakeSlack extends FakeServer {
  botToken = "xoxb-fake-bot-token"
  readonly appToken = "xapp-fake-app-token"
  readonly signingSecret = "fake-signing-secret"
  readonly workspace = new SlackWorkspace(
    () => this.url,
    (event) => this.emit(event)
  )
  /** With this set, events go here and not over the socket. */
  callWebhook: ((call: { headers: Record<string, string>; body: string }) => Promise<unknown>) | undefined
  /** The envelopes that were sent and have not been acknowledged. */
  readonly unacknowledged = new Set<string>()
  /** People's messages are not announced while this is set. */
  isQuiet = false
  private readonly tickets = new Set<string>()

  get settings() {
    const transport = this.callWebhook ? { signingSecret: this.signingSecret } : { appToken: this.appToken }
    return { botToken: "xoxb-fake-bot-token", apiRoot: `${this.url}/api`, ...transport }
  }

  /** Sends an event, as if for the first time. */
  emit(event: object) {
    if (this.isQuiet) return
    const payload = { type: "event_callback", team_id: "T1", event_id: `Ev${randomUUID()}`, event }
    this.push("events_api", payload, "application/json", JSON.stringify(payload))
  }

  press(channel: string, ts: string, label: string) {
    const message = this.workspace.messages.find((each) => each.ts === ts)!
    const button = message.blocks?.flatMap((block) => block.elements ?? []).find(({ text }) => text.text === label)
    const payload = {
      type: "block_actions",
      user: { id: "UADA", username: "ada" },
      channel: { id: channel },
      message: { ts, thread_ts: message.thread_ts },
      actions: [{ ...button, action_ts: this.workspace.nextTs() }]
    }
    const form = new URLSearchParams({ payload: JSON.stringify(payload) })
    this.push("interactive", payload, "application/x-www-form-urlencoded", form.toString())
  }

  signed(body: string, contentType = "application/json", at = Date.now()) {
    const time = String(Math.floor(at / 1000))
    const signature = `v0=${createHmac("sha256", this.signingSecret).update(`v0:${time}:${body}`).digest("hex")}`
    return {
      headers: { "content-type": contentType, "x-slack-request-timestamp": time, "x-slack-signature": signature },
      body
    }
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const [, area, name = ""] = request.path.split("/")
    const token = request.headers.authorization?.replace("Bearer ", "")
    const file = this.workspace.files.get(name)
    if (area === "upload" && file?.size === request.body.length)
      return { body: `OK - ${(file.bytes = request.body).length}` }
    if (area === "files-pri" && file)
      return token === this.botToken ? { body: file.bytes } : { status: 302, headers: { location: "/" } }
    if (area !== "api") return { status: 404 }
    try {
      if (token !== this.botToken && token !== this.appToken) throw new SlackRefusal("invalid_auth")
      if ((name === "apps.connections.open") !== (token === this.appToken))
        throw new SlackRefusal("not_allowed_token_type")
      const args = Object.fromEntries(new URLSearchParams(request.body.toString()))
      return { json: { ok: true, ...(token === this.appToken ? this.ticket() : this.workspace.call(name, args)) } }
    } catch (error) {
      if (error instanceof SlackRefusal) return { json: { ok: false, error: error.message } }
      throw error
    }
  }

  protected override refuseSocket({ query }: FakeRequest) {
    return this.tickets.delete(query.get("ticket") ?? "") ? undefined : 401
  }

  protected override connected(socket: WebSocket) {
    socket.on("message", (text) => this.unacknowledged.delete(JSON.parse(String(text as Buffer)).envelope_id))
    socket.send(JSON.stringify({ type: "hello", num_connections: this.sockets.size }))
  }

  private ticket() {
    const ticket = randomUUID()
    this.tickets.add(ticket)
    return { url: `${this.wsUrl}/link/?ticket=${ticket}` }
  }

  private push(type: string, payload: object, contentType: string, body: string) {
    if (this.callWebhook) return void this.callWebhook(this.signed(body, contentType)).catch(() => {})
    const envelope_id = randomUUID()
    const socket = [...this.sockets].at(-1)
    if (socket) this.unacknowledged.add(envelope_id)
    socket?.send(JSON.stringify({ envelope_id, type, payload, accepts_response_payload: false }), () => {})
  }
}
