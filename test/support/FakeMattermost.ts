/** A Mattermost server's REST API and socket, with one bot in a direct chat and a channel. */
import { randomBytes } from "node:crypto"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"
import { actionsOf, type Draft, forbidden, forClients, newId, refusal, tooLong } from "./MattermostPosts.js"

export type MattermostPost = ReturnType<FakeMattermost["say"]>

export class FakeMattermost extends FakeServer {
  token = "fakemattermosttoken0000000"
  readonly bot = { id: newId(), username: "postrider", is_bot: true }
  readonly person = { id: newId(), username: "ada", is_bot: false }
  readonly direct = { id: newId(), type: "D" }
  readonly room = { id: newId(), type: "O" }
  readonly files = new Map<string, { name: string; mime_type: string; bytes: Uint8Array }>()
  /** The cache behind `pending_post_id`, which a restart of the server empties. */
  readonly pending = new Map<string, string>()
  posts: Array<
    Required<Omit<Draft, "pending_post_id">> & { id: string; user_id: string; edit_at: number; metadata: object }
  > = []
  /** The channels that the bot is in. */
  channels = [this.direct, this.room]
  /** Each is a user's id, a post's id and an emoji's name. */
  readonly reactions = new Set<string>()
  private readonly listeners = new Map<WebSocket, number>()

  get settings() {
    return { url: this.url, token: "fakemattermosttoken0000000" }
  }

  visible(channel: string, root = "") {
    return this.posts.filter(
      (post) => post.channel_id === channel && post.root_id === root && post.user_id === this.bot.id
    )
  }

  upload(name: string, mime_type: string, bytes: Uint8Array) {
    const id = newId()
    this.files.set(id, { name, mime_type, bytes })
    return id
  }

  say({ pending_post_id: _key, ...draft }: Draft, author = this.person) {
    const files = draft.file_ids?.map((id) => this.fileInfo(id))
    const linked = this.posts.find(({ id }) => draft.message?.includes(`/pl/${id}`))
    const embeds = linked && [{ type: "permalink", data: { post_id: linked.id, post: linked } }]
    const post = {
      id: newId(),
      user_id: author.id,
      channel_id: draft.channel_id,
      message: draft.message,
      root_id: draft.root_id ?? "",
      type: draft.type ?? "",
      file_ids: draft.file_ids ?? [],
      create_at: draft.create_at ?? Date.now(),
      edit_at: 0,
      props: { ...draft.props, ...(author.is_bot && { from_bot: "true" }) },
      metadata: { ...(files?.length && { files }), ...(embeds && { embeds }) }
    }
    this.posts.push(post)
    const data = {
      post: forClients(post),
      channel_type: this.channel(post.channel_id)?.type,
      sender_name: `@${author.username}`
    }
    this.publish("posted", data, post.channel_id)
    return post
  }

  post(id: string | undefined) {
    return this.posts.find((post) => post.id === id)!
  }

  edit(id: string, { message, props }: Partial<Draft>) {
    const post = this.post(id)
    if (message !== undefined && message !== post.message) post.edit_at = Math.max(Date.now(), post.edit_at + 1)
    Object.assign(post, { message: message ?? post.message, props: props ?? post.props })
    this.publish("post_edited", { post: forClients(post) }, post.channel_id)
    return post
  }

  remove(id: string) {
    const post = this.post(id)
    this.posts = this.posts.filter((each) => each !== post)
    this.publish("post_deleted", { post: forClients(post) }, post.channel_id)
  }

  react(user_id: string, post_id: string, emoji_name: string, remove = false) {
    this.reactions[remove ? "delete" : "add"](`${user_id} ${post_id} ${emoji_name}`)
    const reaction = JSON.stringify({ user_id, post_id, emoji_name, create_at: remove ? 0 : Date.now() })
    this.publish(remove ? "reaction_removed" : "reaction_added", { reaction }, this.post(post_id).channel_id)
  }

  removeBot(channel_id: string) {
    this.channels = this.channels.filter(({ id }) => id !== channel_id)
    this.publish("user_removed", { channel_id, remover_id: this.person.id }, "")
  }

  /** The request that the server makes when the person presses a button. */
  pressOn(id: string, label: string) {
    const post = this.post(id)
    const { url, context } = actionsOf(post).find(({ name }) => name === label)!.integration!
    const { id: user_id, username: user_name } = this.person
    const trigger_id = randomBytes(120).toString("base64")
    const body = JSON.stringify({
      user_id,
      user_name,
      channel_id: post.channel_id,
      post_id: id,
      trigger_id,
      type: "button",
      context
    })
    return { url, headers: { "content-type": "application/json" }, body }
  }

  protected override handle(request: FakeRequest): FakeReply {
    if (!this.isAuthorized(request)) return refusal(401, "api.context.session_expired.app_error")
    const id = /\/([a-z\d]{26})\b/.exec(request.path)?.[1] ?? ""
    const post = this.posts.find((each) => each.id === id)
    const [, user, reactedTo, emoji] = /users\/(\w+)\/posts\/(\w+)\/reactions\/(.+)/.exec(request.path) ?? []
    if (emoji && request.method === "DELETE")
      return this.ownReaction({ user_id: user!, post_id: reactedTo!, emoji_name: decodeURIComponent(emoji) }, true)
    switch (`${request.method} ${request.path.replace(/\/[a-z\d]{26}\b/, "/:id").replace("/api/v4/", "")}`) {
      case "GET users/:id":
        return { json: [this.bot, this.person].find((each) => each.id === id) }
      case "GET channels/:id":
        return this.channel(id) ? { json: { ...this.channel(id), last_post_at: 0 } } : forbidden
      case "GET posts/:id":
        return post ? { json: JSON.parse(forClients(post)) } : refusal(404, "app.post.get.app_error")
      case "POST reactions":
        return this.ownReaction(request.json(), false)
      case "GET users/me":
        return { json: this.bot }
      case "GET users/me/channels": {
        const none = refusal(404, "app.channel.get_channels.not_found.app_error")
        if (this.channels.length === 0) return { body: `[${JSON.stringify(none.json)}` }
        const lastIn = (channel: string) => this.posts.findLast((each) => each.channel_id === channel)?.create_at ?? 0
        return { json: this.channels.map((channel) => ({ ...channel, last_post_at: lastIn(channel.id) })) }
      }
      case "POST channels/direct": {
        const ids = request.json<Array<string>>()
        if (ids.length !== 2 || !ids.includes(this.bot.id)) return forbidden
        return ids.includes(this.person.id)
          ? { status: 201, json: this.direct }
          : refusal(400, "api.channel.create_direct_channel.invalid_user.app_error")
      }
      case "POST users/me/typing":
        return this.channel(request.json().channel_id) ? { json: { status: "OK" } } : forbidden
      case "GET channels/:id/posts":
        return this.channel(id) ? this.history(id, request.query) : forbidden
      case "POST files": {
        const name = request.query.get("filename")
        if (!name || !this.channel(request.query.get("channel_id")))
          return refusal(400, "api.context.invalid_url_param.app_error")
        return {
          status: 201,
          json: { file_infos: [this.fileInfo(this.upload(name, "", request.body))], client_ids: [] }
        }
      }
      case "GET files/:id":
        return { body: this.files.get(id)!.bytes }
      case "POST posts":
        return this.create(request.json<Draft>())
      case "PUT posts/:id/patch": {
        if (post?.user_id !== this.bot.id) return forbidden
        const patch = request.json<Partial<Draft>>()
        return tooLong(patch.message ?? "") ?? { json: this.edit(id, patch) }
      }
      case "DELETE posts/:id":
        if (post?.user_id !== this.bot.id) return refusal(404, "app.post.get.app_error")
        this.remove(id)
        return { json: { status: "OK" } }
      default:
        return refusal(404, "api.context.404.app_error")
    }
  }

  protected override connected(socket: WebSocket, request: FakeRequest) {
    if (request.path !== "/api/v4/websocket" || !this.isAuthorized(request)) return socket.close()
    this.listeners.set(socket, 0)
    socket.on("close", () => this.listeners.delete(socket))
    this.emit(socket, "hello", { connection_id: newId(), server_version: "11.0.0" })
  }

  private ownReaction(
    { user_id, post_id, emoji_name }: Record<"user_id" | "post_id" | "emoji_name", string>,
    remove: boolean
  ) {
    if (user_id !== this.bot.id || !this.post(post_id)) return forbidden
    if (!["eyes", "+1"].includes(emoji_name)) return refusal(404, "app.emoji.get_by_name.no_result")
    this.react(user_id, post_id, emoji_name, remove)
    return { json: { status: "OK" } }
  }

  private publish(event: string, data: object, channel_id: string) {
    for (const socket of this.listeners.keys()) this.emit(socket, event, data, { channel_id })
  }

  private emit(socket: WebSocket, event: string, data: object, broadcast = {}) {
    const seq = this.listeners.get(socket)!
    this.listeners.set(socket, seq + 1)
    socket.send(JSON.stringify({ event, data, broadcast, seq }), () => {})
  }

  private isAuthorized({ headers }: FakeRequest) {
    return headers.authorization?.replace(/^bearer /i, "") === this.token
  }

  private channel(id: unknown) {
    return this.channels.find((channel) => channel.id === id)
  }

  private fileInfo(id: string) {
    const { bytes, ...info } = this.files.get(id)!
    return { id, size: bytes.length, ...info }
  }

  private history(channel: string, query: URLSearchParams) {
    const all = this.posts.filter((post) => post.channel_id === channel)
    const before = query.get("before")
    const older = before
      ? all.slice(
          0,
          all.findIndex(({ id }) => id === before)
        )
      : all
    const page = older.slice(-Math.min(200, Number(query.get("per_page") ?? 60))).reverse()
    // The map also holds the roots of the page's replies, which are no part of the order.
    const roots = all.filter(({ id }) => page.some(({ root_id }) => root_id === id))
    return {
      json: {
        order: page.map(({ id }) => id),
        posts: Object.fromEntries([...roots, ...page].map((post) => [post.id, post]))
      }
    }
  }

  private create(draft: Draft) {
    if (!this.channel(draft.channel_id)) return forbidden
    const first = this.posts.find(({ id }) => id === this.pending.get(draft.pending_post_id ?? ""))
    if (first) return { status: 201, json: first }
    const root = this.posts.find(({ id, channel_id }) => id === draft.root_id && channel_id === draft.channel_id)
    if (draft.root_id && root?.root_id !== "") return refusal(400, "api.post.create_post.root_id.app_error")
    const fault = tooLong(draft.message)
    if (fault) return fault
    if (
      actionsOf(draft).some(
        ({ name, type, integration }) => !name || type !== "button" || !URL.canParse(integration?.url ?? "")
      )
    )
      throw new Error("The server would log this button as invalid")
    const post = this.say(draft, this.bot)
    if (draft.pending_post_id) this.pending.set(draft.pending_post_id, post.id)
    return { status: 201, json: post }
  }
}
