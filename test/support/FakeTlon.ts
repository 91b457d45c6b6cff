/** A ship: Eyre, with Tlon's `chat` and `channels` behind it. Times and ids are worked out by Urbit's own library. */
import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import { da, parse, render } from "@urbit/aura"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"
import { readPoke, readReaction } from "./TlonMarks.js"

export const [bot, ann, nest] = ["~sampel-palnet", "~zod", "chat/~zod/ops"]

interface Draft {
  chat: string
  id?: string
  parent?: string
  essay: { content: ReadonlyArray<object>; author: string | object; sent: number; kind?: string; blob?: string }
}
type Post = Draft & { id: string; time: bigint; reacts?: Record<string, string | undefined> }

interface Channel {
  readonly apps: Map<string, number>
  readonly events: Array<string>
  acknowledged: number
  response?: ServerResponse
}

const isDirect = (chat: string) => chat.startsWith("~")
/** Only a direct message's id keeps its dots in JSON. */
const jsonId = ({ chat, id }: Post) => (isDirect(chat) ? id : id.replaceAll(".", ""))

export class FakeTlon extends FakeServer {
  code = "lidlut-tabwed-pillex-ridrup"
  readonly sessions = new Set<string>()
  readonly channels = new Map<string, Channel>()
  readonly posts: Array<Post> = []
  /** The ship takes channel posts, and the host never shows them. */
  isHostAway = false
  private readonly files = new Map<string, Uint8Array>()
  private time = 0n

  get settings() {
    return { url: this.url, code: this.code }
  }

  say(chat: string, inline: Array<unknown>, parent?: string, more: Partial<Draft["essay"]> = {}) {
    const essay = { content: [{ inline }], author: ann, sent: Date.now(), ...(!parent && { kind: "/chat" }), ...more }
    return this.add({ chat, parent, essay })!
  }

  private add(draft: Draft) {
    const { chat, parent, essay } = draft
    const find = (id?: string) => this.posts.find((post) => post.chat === chat && post.id === id)
    if (parent && !find(parent)) return undefined
    const now = da.fromUnix(Date.now())
    const time = now > this.time ? now : this.time + 1n
    this.time = time
    const post = find(draft.id) ?? {
      ...draft,
      time,
      id: draft.id ?? `${isDirect(chat) ? `${chat}/` : ""}${render("ud", time)}`
    }
    if (!find(post.id)) this.posts.push(post)
    const add = parent ? { "reply-essay": essay, time: String(time) } : { essay, seq: 1, time: String(time) }
    this.announce(post, isDirect(chat) ? { add } : { set: this.stored(post) })
    return post
  }

  find(chat: string, id: string) {
    return this.posts.find((post) => post.chat === chat && post.id === id)!
  }

  /** A channel gives a post's new essay, but all of a reply. A direct chat has no edits. */
  edit(post: Post, inline: Array<unknown>) {
    post.essay = { ...post.essay, content: [{ inline }] }
    this.announce(post, post.parent ? { set: { ...this.stored(post), revision: "1" } } : { essay: post.essay })
  }

  delete(post: Post) {
    const set = { id: jsonId(post), author: post.essay.author, seq: 1, "deleted-at": Date.now(), type: "tombstone" }
    this.announce(post, isDirect(post.chat) ? { del: null } : { set })
  }

  react(post: Post, author: string, react: string | undefined) {
    post.reacts = { ...post.reacts, [author]: react }
    const delta = react ? { "add-react": { react, author } } : { "del-react": author }
    this.announce(post, isDirect(post.chat) ? delta : { reacts: post.reacts })
  }

  /** Puts a file into the storage that the ship's owner has set up, and gives its address. */
  host(bytes: Uint8Array) {
    const path = `/storage/${this.files.size}`
    this.files.set(path, bytes)
    return this.url + path
  }

  private announce(post: Post, change: object) {
    const { chat, parent } = post
    const id = jsonId(parent ? this.find(chat, parent) : post)
    if (isDirect(chat)) {
      const response = parent ? { reply: { id: post.id, meta: null, delta: change } } : change
      return this.give("chat", { whom: chat, id, response })
    }
    const update = parent ? { reply: { id: jsonId(post), "r-reply": change } } : change
    this.give("channels", { nest: chat, response: { post: { id, "r-post": update } } })
  }

  stored(post: Post): object {
    const revision = isDirect(post.chat) ? undefined : "0"
    if (post.parent) return { seal: { id: jsonId(post) }, revision, "reply-essay": post.essay }
    const replies = this.byTime(this.posts.filter(({ parent }) => parent === post.id))
    return { seal: { id: jsonId(post), replies }, revision, essay: post.essay, type: "post" }
  }

  private byTime(posts: Array<Post>) {
    return Object.fromEntries(posts.map((post) => [render("ud", post.time), this.stored(post)]))
  }

  give(app: string, json: object, response = "diff") {
    for (const channel of this.channels.values()) {
      const id = channel.apps.get(app)
      if (id !== undefined) this.tell(channel, { id, response, json })
    }
  }

  private tell(channel: Channel, data: object) {
    channel.events.push(`id: ${channel.events.length}\ndata: ${JSON.stringify(data)}\n\n`)
    channel.response?.write(channel.events.at(-1))
  }

  protected override handle(request: FakeRequest): FakeReply {
    const { method, path, headers } = request
    if (path === "/~/login" && method === "POST") {
      const cookie = `urbauth-${bot}=0v${randomUUID()}`
      const isRight = new URLSearchParams(String(request.body)).get("password") === this.code
      if (isRight) this.sessions.add(cookie)
      return { status: isRight ? 204 : 400, headers: { "set-cookie": `${cookie}; Path=/; Max-Age=604800` } }
    }
    if (this.files.has(path)) return { body: this.files.get(path) }
    if (path === "/~/host") return { body: bot }
    if (!this.sessions.has(headers.cookie?.split(";")[0] ?? "")) return { status: 403 }
    if (path.startsWith("/~/channel/")) return method === "PUT" ? this.act(request) : this.attach(path)
    const [, chat, id] =
      /^\/~\/scry\/(?:channels\/v5|chat\/v4\/dm)\/(.+)\/(?:posts\/post|writs\/writ\/id)\/(.+)\.json$/.exec(path) ?? []
    const wanted = this.posts.find((post) => post.chat === chat && post.id === id && !post.parent)
    if (wanted) return { json: this.stored(wanted) }
    const [, app, since] = /^\/~\/scry\/(chat\/v4|channels\/v6)\/changes\/(.+)\.json$/.exec(path) ?? []
    if (!since) return { status: 404 }
    const changed = this.posts.filter(
      ({ chat, time }) => isDirect(chat) === (app === "chat/v4") && time > parse("da", since)
    )
    const tops = this.posts.filter((top) => !top.parent && changed.some((post) => (post.parent ?? post.id) === top.id))
    return {
      json: Object.fromEntries(tops.map(({ chat }) => [chat, this.byTime(tops.filter((top) => top.chat === chat))]))
    }
  }

  private attach(path: string): FakeReply {
    const channel = this.channels.get(path)
    if (!channel) return { status: 404 }
    const stream = (response: ServerResponse) => {
      channel.response = response
      response.write(channel.events.slice(channel.acknowledged).join(""))
    }
    return { headers: { "content-type": "text/event-stream" }, stream }
  }

  private act(request: FakeRequest): FakeReply {
    type Action = { id: number; action: string; ship: string; app: string; path: string; mark: string; json: unknown }
    const channel = this.channels.get(request.path) ?? { apps: new Map(), events: [], acknowledged: 0 }
    this.channels.set(request.path, channel)
    for (const { id, action, ship, app, path, mark, json, ...rest } of request.json<
      Array<Action & { "event-id": number }>
    >()) {
      if (action === "ack") channel.acknowledged = rest["event-id"] + 1
      else if (action === "delete") {
        channel.response?.end()
        this.channels.delete(request.path)
      } else if (`~${ship}` !== bot || typeof id !== "number") return { status: 400 }
      else if (action === "subscribe") {
        if (path === "/v4") channel.apps.set(app, id)
        this.tell(channel, { id, response: action, ...(path === "/v4" ? { ok: "ok" } : { err: "bad-watch-path" }) })
      } else this.poke(channel, id, app, mark, json)
    }
    return { status: 204 }
  }

  private poke(channel: Channel, id: number, app: string, mark: string, json: unknown) {
    try {
      const reaction = readReaction(mark, json)
      if (reaction) {
        const post = this.find(reaction.chat, reaction.id)
        if (post.parent === reaction.parent) this.react(post, bot, reaction.react)
        return this.tell(channel, { id, response: "poke", ok: "ok" })
      }
      const draft: Draft = readPoke(app, mark, json)
      if (!isDirect(draft.chat) && draft.chat !== nest) throw new Error("no such channel")
      this.tell(channel, { id, response: "poke", ok: "ok" })
      if (isDirect(draft.chat) || !this.isHostAway) this.add(draft)
    } catch (error) {
      this.tell(channel, { id, response: "poke", err: String(error) })
    }
  }
}
