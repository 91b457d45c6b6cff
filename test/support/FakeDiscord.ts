/** Discord's REST API, for two bots in one server. */
import type { APIMessage, APIUser } from "discord-api-types/v10"
import { DiscordGateway } from "./DiscordGateway.js"
import {
  areCommands,
  type Body,
  blanked,
  buttonsOf,
  type DiscordMessage,
  invalid,
  pingsCrowd,
  refusal,
  snapshotOf,
  snowflake,
  suppressEmbeds,
  type Upload,
  user,
  wire
} from "./DiscordMessages.js"
import type { FakeReply, FakeRequest } from "./FakeServer.js"

export { buttonsOf, discordError } from "./DiscordMessages.js"

export class FakeDiscord extends DiscordGateway {
  readonly person = user("200", "ada")
  /** A direct chat, a server's text channel, and a thread in that. */
  readonly channels = new Map([
    ["11", { id: "11", type: 1 }],
    ["12", { id: "12", type: 0, name: "ops", guild_id: "1", parent_id: "9" }],
    ["13", { id: "13", type: 11, guild_id: "1", parent_id: "12" }]
  ])
  messages: Array<DiscordMessage> = []
  readonly nonces = new Map<string, string>()
  /** The path at which each open interaction is answered, and the types of answer that it takes. */
  readonly unanswered = new Map<string, Array<number>>()
  /** The bot's own role, which inviting it has made, and another. */
  readonly roles = [
    { id: "70", name: "postrider", managed: true, tags: { bot_id: "100" } },
    { id: "77", name: "admins", managed: false }
  ]
  commands: Array<{ name: string; description: string }> = []
  /** The addresses that Discord would have fetched, to make embeds of them. */
  readonly fetched: Array<string> = []
  mayMakeThreads = true
  mayReadHistory = true

  get settings() {
    return { token: "MTAw.fake-discord.token", apiRoot: `${this.url}/api` }
  }

  visible(channel: string) {
    return this.messages.filter(({ channel_id, author }) => channel_id === channel && author.id === this.bot.id)
  }

  say(
    channel: string,
    content: string,
    { author = this.person, files = [] as Array<Upload>, at = Date.now(), replyTo = "", more = {} } = {}
  ) {
    return this.create(
      channel,
      author,
      { content, message_reference: replyTo ? { message_id: replyTo } : undefined },
      files,
      at,
      more
    )
  }

  /** A forward has no content of its own, and its snapshot has no author. */
  forward(channel: string, { id, channel_id }: DiscordMessage) {
    return this.create(channel, this.person, { message_reference: { type: 1, message_id: id, channel_id } }, [])
  }

  find(id: string) {
    return this.messages.find((message) => message.id === id)!
  }

  edit(message: DiscordMessage, content: string) {
    const edited_timestamp = new Date().toISOString().replace("Z", `${snowflake().slice(-3)}+00:00`)
    this.announce("MESSAGE_UPDATE", Object.assign(message, { content, edited_timestamp, ...this.mentionsIn(content) }))
  }

  delete({ id, channel_id }: DiscordMessage) {
    this.messages = this.messages.filter((each) => each.id !== id)
    this.broadcast("MESSAGE_DELETE", { id, ...this.placeOf(channel_id) })
  }

  react(
    { id, channel_id }: DiscordMessage,
    emoji: { id: string | null; name: string },
    remove = false,
    by = this.person
  ) {
    const place = this.placeOf(channel_id)
    const member = place.guild_id && !remove ? { user: by } : undefined
    const reaction = { ...place, message_id: id, user_id: by.id, member, emoji, burst: false, type: 0 }
    this.broadcast(remove ? "MESSAGE_REACTION_REMOVE" : "MESSAGE_REACTION_ADD", reaction)
  }

  press(message: DiscordMessage, label: string) {
    const { custom_id } = buttonsOf(message).find((button) => button.label === label)!
    this.interact(message.channel_id, [4, 5, 6, 7], {
      type: 3,
      message: wire(message),
      data: { custom_id, component_type: 2 }
    })
  }

  /** The person picks a slash command from the menu. */
  command(channel: string, name: string, value?: string) {
    const [option] = this.commands.find((command) => command.name === name)!.options ?? []
    const options = value === undefined ? undefined : [{ name: option.name, type: option.type, value }]
    this.interact(channel, [4, 5], { type: 2, data: { id: "5", type: 1, name, options } })
  }

  announce(t: string, message: DiscordMessage, more = {}) {
    const place = { ...this.placeOf(message.channel_id), ...more }
    this.broadcast(t, { ...wire(message), ...place }, (bot) => ({ ...blanked(wire(message), bot), ...place }))
  }

  private placeOf(channel_id: string) {
    return { channel_id, guild_id: this.channels.get(channel_id)!.guild_id }
  }

  private mentionsIn(content: string) {
    return {
      mentions: [this.bot, this.otherBot, this.person].filter(({ id }) => content.includes(`<@${id}>`)),
      mention_roles: this.roles.map(({ id }) => id).filter((id) => content.includes(`<@&${id}>`))
    }
  }

  private interact(channel: string, answers: Array<number>, interaction: object) {
    const [id, place] = [snowflake(), this.placeOf(channel)]
    const who = place.guild_id ? { member: { user: this.person } } : { user: this.person }
    this.unanswered.set(`/interactions/${id}/interaction-${id}/callback`, answers)
    this.broadcast("INTERACTION_CREATE", { id, token: `interaction-${id}`, ...place, ...who, ...interaction })
  }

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

  /** A thread has the id of the message that it begins with. */
  startThread({ id, channel_id }: DiscordMessage, name: string) {
    return this.channels.set(id, { id, type: 11, name, guild_id: "1", parent_id: channel_id }).get(id)!
  }

  private embed({ content, flags = 0 }: APIMessage) {
    if (!(flags & suppressEmbeds)) this.fetched.push(...(content.match(/(?<!<)https?:\/\/[^\s)]+/g) ?? []))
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

  private create(channel_id: string, author: APIUser, body: Body, files: Array<Upload>, at?: number, more = {}) {
    const [id, content] = [snowflake(at), body.content?.trim() ?? ""]
    const referenced = this.messages.find((each) => each.id === body.message_reference?.message_id)
    const [answered, forwarded] = Number(body.message_reference?.type) === 1 ? [undefined, referenced] : [referenced]
    const message: DiscordMessage = {
      id,
      channel_id,
      author,
      content,
      files,
      flags: body.flags,
      components: body.components,
      tts: false,
      pinned: false,
      embeds: [],
      mention_everyone: false,
      edited_timestamp: null,
      type: answered ? 19 : 0,
      timestamp: new Date(at ?? Date.now()).toISOString(),
      referenced_message: answered && wire(answered),
      message_snapshots: forwarded && [{ message: snapshotOf(forwarded) }],
      message_reference: body.message_reference,
      ...this.mentionsIn(content),
      pingsCrowd: pingsCrowd(body),
      attachments: files.map(({ name, mimeType, bytes }, index) => {
        const url = `${this.url}/attachments/${id}/${index}`
        return { id: snowflake(), filename: name, content_type: mimeType, size: bytes.length, url, proxy_url: url }
      }),
      ...more
    }
    // A reply pings whoever it answers.
    if (answered) message.mentions.push(answered.author)
    this.messages.push(message)
    this.embed(message)
    this.announce("MESSAGE_CREATE", message, { nonce: body.nonce })
    return message
  }
}
