/** The gateway socket of the fake Discord: sessions, intents and resuming. */
import type { APIUser } from "discord-api-types/v10"
import type { WebSocket } from "ws"
import { user } from "./DiscordMessages.js"
import { type FakeRequest, FakeServer } from "./FakeServer.js"

type Session = { id: string; bot: APIUser; intents: number; log: Array<string>; socket?: WebSocket }

const messageContent = 1 << 15

/** The intent that an event needs. An interaction needs none. */
const intentOf = (t: string, isInServer: boolean) => {
  if (t.startsWith("MESSAGE_REACTION")) return isInServer ? 1 << 10 : 1 << 13
  if (t.startsWith("MESSAGE")) return isInServer ? 1 << 9 : 1 << 12
  return t === "INTERACTION_CREATE" ? 0 : 1
}

export class DiscordGateway extends FakeServer {
  token = "MTAw.fake-discord.token"
  readonly bot = user("100", "postrider", true)
  /** Its token is its name. */
  readonly otherBot = user("101", "other-bot", true)
  readonly sessions = new Map<string, Session>()
  /** Every frame from a client. */
  readonly frames: Array<{ op: number; d: Record<string, unknown> }> = []
  sessionsLeft = 1000
  heartbeatMs = 41_250
  /** Whether the intent is turned on in the Developer Portal. */
  hasContentIntent = true

  /** Sends an event to each session that has asked for it. `withoutContent` is what one without that intent gets. */
  broadcast(
    t: string,
    d: { guild_id?: string; [field: string]: unknown },
    withoutContent = (_bot: APIUser): object => d
  ) {
    const needed = intentOf(t, d.guild_id !== undefined)
    for (const session of this.sessions.values()) {
      const mayRead = session.intents & messageContent || d.guild_id === undefined
      if ((session.intents & needed) === needed) this.dispatch(session, t, mayRead ? d : withoutContent(session.bot))
    }
  }

  protected override connected(socket: WebSocket, { query }: FakeRequest) {
    if (query.get("v") !== "10" || query.get("encoding") !== "json") return socket.close(4012, "Invalid API version")
    const send = (op: number, d: unknown) => socket.send(JSON.stringify({ op, d, s: null, t: null }))
    let session: Session | undefined
    send(10, { heartbeat_interval: this.heartbeatMs })
    socket.on("close", (code) => session && code <= 1001 && this.sessions.delete(session.id))
    socket.on("message", (text) => {
      const { op, d } = JSON.parse(String(text as Buffer))
      this.frames.push({ op, d })
      if (op === 1) return send(11, null)
      if (session) return socket.close(4005, "Already authenticated")
      const bot = this.botWith(d.token)
      if (bot === undefined) return socket.close(4004, "Authentication failed")
      if (op === 6) {
        session = this.sessions.get(d.session_id)
        if (session === undefined) return send(9, false)
        if (d.seq > session.log.length) return socket.close(4007, "Invalid seq")
        session.socket = socket
        for (const frame of session.log.slice(d.seq)) socket.send(frame)
        return this.dispatch(session, "RESUMED", {})
      }
      if (op !== 2 || !d.properties) return socket.close(4002, "Decode error")
      if (d.intents & messageContent && !this.hasContentIntent) return socket.close(4014, "Disallowed intent(s)")
      session = { id: `session-${this.sessionsLeft--}`, bot, intents: d.intents, log: [], socket }
      this.sessions.set(session.id, session)
      const ready = {
        v: 10,
        user: bot,
        guilds: [{ id: "1", unavailable: true }],
        application: { id: "100", flags: 0 }
      }
      this.dispatch(session, "READY", { ...ready, session_id: session.id, resume_gateway_url: `${this.wsUrl}/resume` })
    })
  }

  protected botWith(token: string | undefined) {
    return token === this.token ? this.bot : token === this.otherBot.username ? this.otherBot : undefined
  }

  protected dispatch(session: Session, t: string, d: unknown) {
    const frame = JSON.stringify({ op: 0, t, d, s: session.log.length + 1 })
    session.log.push(frame)
    session.socket?.send(frame, () => {})
  }
}
