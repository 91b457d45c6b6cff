/** Slack's Web API, Socket Mode and Events API, for one app in a direct chat and a channel. */
import { createHmac, randomUUID } from "node:crypto"
import { slackManifest } from "postrider/channels/slack"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer, type Fault } from "./FakeServer.js"
import { type Args, demand, SlackRefusal } from "./SlackMessages.js"
import { SlackWorkspace } from "./SlackWorkspace.js"

export const slackError = (error: string, more = {}): Fault => ({ kind: "answer", json: { ok: false, error, ...more } })

/** The app was made from the manifest, so it has no other scope and hears of no other event. */
const manifest = slackManifest({ appUrl: "https://app.example" })
const subscribed = manifest.settings.event_subscriptions.bot_events

export class FakeSlack extends FakeServer {
  botToken = "xoxb-fake-bot-token"
  readonly appToken = "xapp-fake-app-token"
  readonly signingSecret = "fake-signing-secret"
  readonly workspace = new SlackWorkspace(
    () => this.url,
    (event) => this.emit(event),
    new Set(manifest.oauth_config.scopes.bot)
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
  emit(event, teamId = "T1", wrapper = {}) {
    const name = event.type === "message" ? `message.${event.channel.startsWith("D") ? "im" : "channels"}` : event.type
    if (this.isQuiet || !subscribed.includes(name)) return
    const payload = {
      type: "event_callback",
      team_id: teamId,
      authorizations: [{ team_id: teamId, enterprise_id: null, user_id: "UBOT", is_bot: true }],
      event_id: `Ev${randomUUID()}`,
      event_time: Math.floor(Date.now() / 1000),
      event,
      ...wrapper
    }
    this.push("events_api", payload, "application/json", JSON.stringify(payload))
  }

  /** The person gives the app's slash command. */
  command(channel_id: string, text: string, team_id = "T1") {
    const [{ command }] = manifest.features.slash_commands
    const payload = { command, text, team_id, channel_id, user_id: "UADA", trigger_id: `1.2.${randomUUID()}` }
    this.push("slash_commands", payload, "application/x-www-form-urlencoded", new URLSearchParams(payload).toString())
  }

  press(channel: string, ts: string, label: string, workspace = this.workspace) {
    const message = workspace.find(ts)
    const button = message.blocks?.flatMap((block) => block.elements ?? []).find(({ text }) => text.text === label)
    const payload = {
      type: "block_actions",
      user: { id: "UADA", username: "ada" },
      team: { id: workspace.teamId },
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
      const json = {
        ok: true,
        ...this.call(name, token, Object.fromEntries(new URLSearchParams(request.body.toString())))
      }
      return { json, headers: { "x-oauth-scopes": [...this.workspace.scopes].join() } }
    } catch (error) {
      if (error instanceof SlackRefusal) return { json: { ok: false, error: error.message } }
      throw error
    }
  }

  protected call(method: string, token: string | undefined, args: Args): object {
    demand(token === this.botToken || token === this.appToken, "invalid_auth")
    demand((method === "apps.connections.open") === (token === this.appToken), "not_allowed_token_type")
    return token === this.appToken ? this.ticket() : this.workspace.call(method, args)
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
