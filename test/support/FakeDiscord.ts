/** Discord's REST API, for two bots in one server. */
import type { APIUser } from "discord-api-types/v10"
import {
  areCommands,
  type Body,
  blanked,
  type DiscordMessage,
  invalid,
  pingsCrowd,
  refusal,
  suppressEmbeds,
  type Upload,
  wire
} from "./DiscordMessages.js"
import { DiscordServer } from "./DiscordServer.js"
import type { FakeReply, FakeRequest } from "./FakeServer.js"

export { buttonsOf, discordError } from "./DiscordMessages.js"

export class FakeDiscord extends DiscordServer {
  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const attached = /^\/attachments\/(\d+)\/(\d+)$/.exec(request.path)
    if (attached) return { body: this.messages.find(({ id }) => id === attached[1])!.files[Number(attached[2])]!.bytes }
    const path = request.path.replace(/^\/api\/v10/, "")
    if (!request.headers["user-agent"]?.startsWith("DiscordBot (")) return refusal(403, 40333, "internal network error")
    if (this.unanswered.get(path)?.includes(request.json().type) && this.unanswered.delete(path)) return { status: 204 }
    const bot = this.botWith(/^Bot (.*)/.exec(request.headers.authorization ?? "")?.[1])
    if (bot === undefined) return refusal(401, 0, "401: Unauthorized")
    const listed = (type: number) =>
      [...this.channels.values()]
        .filter((channel) => channel.type === type)
        .map((channel) => ({
          ...channel,
          last_message_id: this.messages.findLast((m) => m.channel_id === channel.id)?.id ?? null
        }))
    if (path === "/users/@me") return { json: bot }
    if (path === "/users/@me/channels" && request.method === "POST")
      return request.json().recipient_id === this.person.id
        ? { json: { ...this.channels.get("11"), recipients: [this.person] } }
        : refusal(400, 50033, "Invalid Recipient(s)")
    if (path === "/applications/@me")
      return { json: { id: bot.id, flags: this.hasContentIntent ? 1 << 19 : 0, approximate_guild_count: 1 } }
    if (path === `/applications/${bot.id}/commands`) {
      if (request.method === "PUT" && !areCommands(request.json())) return refusal(400, 50035, "Invalid Form Body")
      if (request.method === "PUT") this.commands = request.json()
      return { json: this.commands }
    }
    if (path === "/guilds/1/roles") return { json: this.roles }
    if (path === "/guilds/1/channels") return { json: listed(0) }
    if (path === "/guilds/1/threads/active") return { json: { threads: listed(11), members: [] } }
    if (path === "/gateway/bot") {
      const session_start_limit = {
        total: 1000,
        remaining: this.sessionsLeft,
        reset_after: 3_600_000,
        max_concurrency: 1
      }
      return { json: { url: this.wsUrl, shards: 1, session_start_limit } }
    }
    const [, channel = "", rest = "", id, below = ""] =
      /^\/channels\/(\d+)(\/typing|\/messages)?(?:\/(\d+)(\/.*)?)?$/.exec(path) ?? []
    if (!this.channels.has(channel)) return refusal(404, 10003, "Unknown Channel")
    const route = `${request.method} ${rest}`
    if (route === "GET ") return { json: this.channels.get(channel) }
    if (route === "POST /typing") return { status: 204 }
    if (route === "GET /messages" && !id) return this.history(channel, request.query)
    if (route === "POST /messages" && !id) return this.post(channel, bot, request)
    const message = this.messages.find((each) => each.id === id && each.channel_id === channel)
    return message ? this.onMessage(message, below, bot, request) : refusal(404, 10008, "Unknown Message")
  }

  private onMessage(message: DiscordMessage, below: string, bot: APIUser, request: FakeRequest): FakeReply {
    const route = `${request.method} ${below}`
    if (route === "GET ") return { json: this.hasContentIntent ? wire(message) : blanked(wire(message), bot) }
    if (route === "POST /threads") {
      if (!this.mayMakeThreads) return refusal(403, 50013, "Missing Permissions")
      if (this.channels.has(message.id))
        return refusal(400, 160004, "A thread has already been created for this message")
      if (!/^.{1,100}$/.test(request.json().name ?? "")) return refusal(400, 50035, "Invalid Form Body")
      return { status: 201, json: this.startThread(message, request.json().name) }
    }
    const [, method, encoded] = /^(PUT|DELETE) \/reactions\/([^/]+)\/@me$/.exec(route) ?? []
    if (encoded) {
      const name = decodeURIComponent(encoded)
      if (!/^\p{Extended_Pictographic}/u.test(name)) return refusal(400, 10014, "Unknown Emoji")
      ;(message.ownReactions ??= new Set())[method === "PUT" ? "add" : "delete"](name)
      this.react(message, { id: null, name }, method === "DELETE", bot)
      return { status: 204 }
    }
    if (message.author !== bot) return refusal(403, 50005, "Cannot edit a message authored by another user")
    if (route === "DELETE ") {
      this.delete(message)
      return { status: 204 }
    }
    if (route !== "PATCH ") return refusal(405, 0, "405: Method Not Allowed")
    const body = request.json<Body>()
    const fault = invalid(body, message.files)
    if (fault) return fault
    message.pingsCrowd ||= pingsCrowd(body)
    // Of the flags, an edit changes only this one.
    const flags = ((message.flags ?? 0) & ~suppressEmbeds) | ((body.flags ?? message.flags ?? 0) & suppressEmbeds)
    // A field that an edit leaves out stays as it was.
    const { content = message.content, components = message.components } = body
    this.embed(Object.assign(message, { content: content.trim(), components: components ?? [], flags }))
    this.edit(message, message.content)
    return { json: wire(message) }
  }

  private history(channel: string, query: URLSearchParams) {
    const [limit, before] = [Number(query.get("limit") ?? 50), query.get("before")]
    if (limit > 100) return refusal(400, 50035, "Invalid Form Body")
    const all = this.messages.filter(
      (each) => each.channel_id === channel && (!before || BigInt(each.id) < BigInt(before))
    )
    return { json: this.mayReadHistory ? all.slice(-limit).reverse().map(wire) : [] }
  }

  private async post(channel: string, bot: APIUser, request: FakeRequest) {
    const form = request.headers["content-type"]?.startsWith("multipart/") ? await request.form() : undefined
    const body: Body = form ? JSON.parse(form.get("payload_json") as string) : request.json()
    const files: Array<Upload> = []
    for (const { id } of body.attachments ?? []) {
      const file = form?.get(`files[${id}]`) as File
      files.push({ name: file.name, mimeType: file.type, bytes: new Uint8Array(await file.arrayBuffer()) })
    }
    const fault = invalid(body, files)
    if (fault) return fault
    const answered = this.find(body.message_reference?.message_id ?? "")
    if (answered && answered.channel_id !== channel) return refusal(400, 50035, "Invalid Form Body")
    const firstId = body.enforce_nonce && this.nonces.get(String(body.nonce))
    const message = firstId ? this.messages.find(({ id }) => id === firstId) : this.create(channel, bot, body, files)
    if (message && body.nonce) this.nonces.set(String(body.nonce), message.id)
    return message ? { json: wire(message) } : refusal(404, 10008, "Unknown Message")
  }
}
