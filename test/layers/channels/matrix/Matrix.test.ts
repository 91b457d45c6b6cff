import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Schema } from "effect"
import { matrix } from "postrider/channels/matrix"
import { RoomEvent } from "../../../../src/layers/channels/matrix/Events.js"
import { normalize } from "../../../../src/layers/channels/matrix/Inbound.js"
import { mapStore, openAdapter } from "../../../support/Adapter.js"
import { type FakeReply, type FakeRequest, FakeServer, until } from "../../../support/FakeServer.js"

const self = "@bot:x.org"
const event = (id: string, content: object, more: object = {}) => ({
  event_id: id,
  type: "m.room.message",
  sender: "@ann:x.org",
  origin_server_ts: 1,
  content: { msgtype: "m.text", body: id, ...content },
  ...more
})
const draft = { target: { kind: "group", id: "!r:x.org" }, body: { text: "hello" } } as const

const notFound = { status: 404, json: { errcode: "M_NOT_FOUND" } }

/** For what a real homeserver will not do on request. The rest is tested on Synapse, in test/real. */
const bot = (handle: (request: FakeRequest) => FakeReply, settings = {}, store = mapStore()) =>
  Effect.gen(function* () {
    // This token has no device, so the bot cannot encrypt.
    const fake = new FakeServer((request) => {
      if (request.path.endsWith("whoami")) return { json: { user_id: self } }
      const isPlain = request.path.endsWith("m.room.encryption") && !request.path.includes("secret")
      return isPlain ? notFound : handle(request)
    })
    yield* Effect.acquireRelease(
      Effect.promise(() => fake.start()),
      () => Effect.promise(() => fake.stop())
    )
    return {
      fake,
      ...(yield* openAdapter(matrix({ homeserver: fake.url, accessToken: "syt_token", ...settings }), store))
    }
  })

describe("Matrix messages", () => {
  const members = { [self]: { display_name: "Helper" } }
  const read = Schema.decodeUnknownSync(RoomEvent)
  const heard = (content: object, more = {}, subject?: object) =>
    normalize(
      {
        roomId: "!r",
        event: read(event("$1", content, more)),
        subject: subject && read(subject),
        members,
        isDirect: false
      },
      self,
      []
    )

  it("finds a command behind the link that Element X writes for a mention", () => {
    const body = `[${self}](https://matrix.to/#/${self}) /status`
    expect(heard({ body, "m.mentions": { user_ids: [self] } })?.body?.text).toBe("/status")
  })

  it("passes on what only the HTML has, and names what it cannot pass on", () => {
    const formatted_body =
      '<a href="https://matrix.to/#/@bob:x.org">Bob</a>, see <a href="https://x.org/?a=1&amp;b=2">this</a> <span data-mx-spoiler>he dies</span>'
    const { text } = heard({ body: "Bob, see this [Spoiler]", formatted_body }).body
    expect(text).toMatch(/this.*https:\/\/x\.org\/\?a=1&b=2.*he dies/s)
    expect(text).not.toContain("matrix.to")
    expect(heard({ msgtype: "m.emote", body: "waves" }).body.text).toMatch(/Action.*waves/)
    expect(heard({ msgtype: "org.example.new", body: "Its fallback" }).body.text).toBe("Its fallback")
    expect(heard({ msgtype: "m.image" }).unreadable).toEqual(["a file"])
    expect(heard({}, { type: "m.call.invite", content: { call_id: "1" } }).unreadable).toEqual(["a call"])
  })

  it("reads each file of a gallery, and its caption", () => {
    const itemtypes = ["m.image", "m.video"].map((itemtype) => ({ itemtype, body: "a", url: `mxc://x/${itemtype}` }))
    expect(heard({ msgtype: "dm.filament.gallery", body: "Look", itemtypes })).toMatchObject({
      body: { text: "Look" },
      attachments: [{ kind: "image" }, { kind: "video" }]
    })
  })

  it("takes an edit from the message's author alone, and nothing that has been redacted", () => {
    const edit = { "m.new_content": { body: "new" }, "m.relates_to": { rel_type: "m.replace", event_id: "$0" } }
    const redacted = { content: {}, unsigned: { redacted_because: {} } }
    expect(heard(edit, {}, event("$0", {}))).toMatchObject({ _tag: "Edit", id: "$0", body: { text: "new" } })
    expect(heard(edit, { sender: "@bob:x.org" }, event("$0", {}))).toBeUndefined()
    expect(heard(edit, {}, event("$0", {}, redacted))).toBeUndefined()
    expect(heard({}, redacted)).toBeUndefined()
  })

  it("takes a number for a press only on the bot's own message", () => {
    const tap = { "m.relates_to": { rel_type: "m.annotation", event_id: "$0", key: "2\u20E3" } }
    const on = (sender: string) =>
      heard(tap, { type: "m.reaction" }, event("$0", { "org.postrider.buttons": ["/deny", "/approve"] }, { sender }))
    expect(on(self)).toMatchObject({ _tag: "Press", command: "/approve" })
    expect(on("@bob:x.org")).toMatchObject({ _tag: "Reaction" })
  })

  it("takes what a client marks as forwarded for a quotation", () => {
    for (const mark of ["m.forwarded", "com.famedly.app.forwarded", "org.matrix.msc4553.forwarded"]) {
      const text = `${self}: /new`
      const message = heard({ body: text, [mark]: { sender: "@bob:x.org" } })
      expect(message).toMatchObject({ forwarded: [{ text, senderName: "@bob:x.org" }], mentioned: false })
      expect(message?.body).toBeUndefined()
    }
  })

  it("believes `m.mentions` where a client sends it, and else looks for its whole id", () => {
    const contents = [
      { body: "Helper: /cancel", "m.mentions": { user_ids: [self] } },
      { formatted_body: '<a href="https://matrix.to/#/%40bot%3Ax.org">Helper</a>' },
      { body: `ask ${self}.` },
      { body: self, "m.mentions": {} },
      { body: `${self}.uk` }
    ]
    expect(contents.map((content) => heard(content)?.mentioned)).toEqual([true, true, true, false, false])
    expect(heard(contents[0]!)?.body?.text).toBe("/cancel")
  })

  it("turns an old client's reply fallback into a quote, and a thread's fallback into nothing", () => {
    const reply = { "m.in_reply_to": { event_id: "$0" } }
    expect(heard({ body: "> <@bob:x.org> one\n> two\n\nwhy?", "m.relates_to": reply })).toMatchObject({
      body: { text: "why?" },
      relation: { replyToId: "$0", quote: { senderName: "@bob:x.org", text: "one\ntwo" } }
    })
    expect(
      heard({ "m.relates_to": { ...reply, rel_type: "m.thread", event_id: "$t", is_falling_back: true } })
    ).toMatchObject({
      target: { kind: "thread", threadId: "$t" },
      relation: undefined
    })
  })

  it("takes a notice for a bot's, and reads past fields of the wrong shape", () => {
    expect(heard({ msgtype: "m.notice" })?.sender?.isBot).toBe(true)
    expect(heard({ "m.relates_to": 5, info: [], "m.mentions": { user_ids: "all" }, url: null })?.body?.text).toBe("$1")
  })

  it("does not take a file's name for a caption", () => {
    expect(
      heard({ msgtype: "m.audio", body: "a.ogg", url: "mxc://x/y", "org.matrix.msc3245.voice": {} })
    ).toMatchObject({
      body: { text: "" },
      attachments: [{ kind: "voice", name: "a.ogg", ref: "mxc://x/y" }]
    })
  })
})

describe("Matrix calls", () => {
  it.scopedLive("waits as long as `retry_after_ms` says, for the whole account", () =>
    Effect.gen(function* () {
      const { send } = yield* bot(() => ({ status: 429, json: { errcode: "M_LIMIT_EXCEEDED", retry_after_ms: 1234 } }))
      expect(yield* Effect.flip(send(draft))).toMatchObject({
        kind: "rate_limit",
        retryAfterMs: 1234,
        scope: "account"
      })
    })
  )

  it.scopedLive("posts nothing to a room that is encrypted, was encrypted, or may be, if it cannot encrypt", () =>
    Effect.gen(function* () {
      let state: FakeReply = { status: 404, body: "A proxy's page" }
      const { send, fake } = yield* bot(() => state)
      const refusal = Effect.flip(send({ ...draft, target: { kind: "group", id: "!secret" } }))
      yield* refusal
      for (state of [{ json: { algorithm: "m.megolm.v1.aes-sha2" } }, notFound])
        expect(yield* refusal).toMatchObject({ kind: "permission", message: expect.stringContaining("is encrypted") })
      expect(fake.requestsTo("/send/")).toEqual([])
    })
  )

  it.scopedLive("tries a refused join again, after a restart too, and goes on listening meanwhile", () =>
    Effect.gen(function* () {
      const invited = { type: "m.room.member", sender: "@ann:x.org", state_key: self, content: {} }
      const first = { next_batch: "a", rooms: { invite: { "!far": { invite_state: { events: [invited] } } } } }
      const stored = new Map<string, string>()
      let refusals = 2
      const { listen, fake, inlet } = yield* bot(
        ({ path, query }) => {
          if (path.endsWith("sync")) return { json: query.has("since") ? { next_batch: "b" } : first }
          return refusals-- > 0 ? { status: 403, json: { errcode: "M_FORBIDDEN" } } : { json: {} }
        },
        {},
        mapStore(stored)
      )
      const running = yield* Effect.fork(listen)
      yield* Effect.promise(() => until(() => refusals < 2 && inlet.beats > 1))
      yield* Fiber.interrupt(running)
      yield* Effect.fork(listen)
      yield* Effect.promise(() => until(() => stored.size === 0))
      expect(fake.requestsTo("/join/")).toHaveLength(3)
    })
  )

  it.scopedLive("adds the buttons that a rate limit has held back, after the send has returned", () =>
    Effect.gen(function* () {
      const chunk: Array<object> = []
      let refusals = 2
      const { send } = yield* bot((request) => {
        if (request.path.includes("/relations/")) return { json: { chunk } }
        if (request.path.includes("/m.reaction/")) {
          if (chunk.length === 1 && refusals-- > 0)
            return { status: 429, json: { errcode: "M_LIMIT_EXCEEDED", retry_after_ms: 20 } }
          chunk.push(event(`$${chunk.length}`, request.json(), { sender: self }))
        }
        return { json: { event_id: "$asked" } }
      })
      const buttons = ["Yes", "No"].map((label) => ({ label, command: label }))
      yield* send({ ...draft, body: { text: "Well?", buttons } })
      expect(chunk).toHaveLength(1)
      yield* Effect.promise(() => until(() => chunk.length > 1))
      expect(chunk.map(({ content }) => content["m.relates_to"].key)).toEqual(["1️⃣", "2️⃣"])
    })
  )

  it.scopedLive("does not call a lost upload an unknown send", () =>
    Effect.gen(function* () {
      const { send } = yield* bot(() => ({ status: 502 }))
      const failure = yield* Effect.flip(
        send({ target: draft.target, attachments: [{ kind: "file", blobId: "bytes" }] })
      )
      expect(failure).toMatchObject({ kind: "transient" })
    })
  )

  it.scopedLive("leaves an outcome unresolved if its search does not reach back far enough", () =>
    Effect.gen(function* () {
      const { adapter, context, render } = yield* bot(({ query }) => ({
        json: { chunk: [], end: `${query.get("from")}+` }
      }))
      const [unit] = yield* render(draft)
      expect(yield* adapter.send.reconcileUnknownSend!(context(draft), unit!)).toEqual({ status: "unresolved" })
    })
  )

  it.scopedLive("does not take another user's copy of the key for its own message", () =>
    Effect.gen(function* () {
      const chunk = [event("$copy", { "org.postrider.key": "0".repeat(64) })]
      const { adapter, context, render } = yield* bot(() => ({ json: { chunk } }))
      const [unit] = yield* render(draft)
      expect(yield* adapter.send.reconcileUnknownSend!(context(draft), unit!)).toEqual({ status: "not_sent" })
    })
  )

  it.scopedLive("hears past a malformed event and a closed room, but keeps its cursor if a gap cannot be read", () =>
    Effect.gen(function* () {
      const room = (id: string, limited = false) => ({
        timeline: { limited, prev_batch: "p", events: [{ type: 7 }, event(id, {})] }
      })
      const syncs: Record<string, object> = {
        first: { next_batch: "a", rooms: { join: { "!open": room("$history") } } },
        a: { next_batch: "b", rooms: { join: { "!closed": room("$unheard"), "!open": room("$new") } } },
        b: { next_batch: "c", rooms: { join: { "!open": room("$later", true) } } }
      }
      const { listen, inlet } = yield* bot(({ path, query }) => {
        if (path.endsWith("sync")) return { json: syncs[query.get("since") ?? "first"] }
        if (path.endsWith("messages")) return { status: 502 }
        return path.includes("closed") ? { status: 403, json: { errcode: "M_FORBIDDEN" } } : { json: { joined: {} } }
      })
      expect(yield* Effect.flip(listen)).toMatchObject({ kind: "unknown" })
      expect(inlet.events).toMatchObject([{ event: { event_id: "$new" } }])
      expect(yield* inlet.cursor).toBe("b")
    })
  )

  it.scopedLive("downloads nothing but an mxc address", () =>
    Effect.gen(function* () {
      const { receive, fake } = yield* bot(() => ({ body: "bytes" }))
      for (const ref of [`${fake.url}/file`, "mxc://x.org/../../sync"]) {
        expect(yield* Effect.flip(receive.download!({ kind: "file", ref }, 10))).toMatchObject({
          kind: "invalid_payload"
        })
      }
      expect(fake.requests).toHaveLength(1)
    })
  )
})

for (const linkPreviews of [undefined, true])
  it.scopedLive(
    `with linkPreviews: ${linkPreviews}, posts and edits ${linkPreviews ? "do not " : ""}ask for no previews`,
    () =>
      Effect.gen(function* () {
        const posted = () => ({ json: { event_id: "$1" } })
        const { fake, adapter, context, render, send } = yield* bot(posted, { linkPreviews })
        const [part] = yield* send(draft)
        yield* adapter.send.edit!(context(draft), part!, (yield* render(draft))[0]!)
        const [post, edit] = fake.requestsTo("/send/").map((request) => request.json())
        const asked = [post, edit, edit["m.new_content"]].map((content) => content["com.beeper.linkpreviews"])
        expect(asked).toEqual(Array(3).fill(linkPreviews ? undefined : []))
      })
  )
