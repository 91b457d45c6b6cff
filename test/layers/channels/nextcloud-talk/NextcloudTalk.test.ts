import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { nextcloudTalk } from "postrider/channels/nextcloud-talk"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeNextcloud } from "../../../support/FakeNextcloud.js"
import { serve } from "../../../support/Serve.js"

const room = "n3xtc10ud"
const draft = (text: string) => ({ target: { kind: "group", id: room }, body: { text } }) as const

const bot = (more: object = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeNextcloud())
    const opened = yield* openAdapter(nextcloudTalk({ ...fake.settings, login: fake.login, ...more }))
    const { receive, inlet, normalize, adapter, context, render } = opened
    fake.callWebhook = ({ body, headers }) =>
      Effect.runPromise(receive.webhook!.handle(webhookRequest(String(body), headers), inlet))
    return {
      ...opened,
      fake,
      hears: (...said: Parameters<FakeNextcloud["say"]>) =>
        Effect.flatMap(
          Effect.promise(() => fake.say(...said)),
          () => normalize(inlet.events.at(-1))
        ),
      reconcile: Effect.flatMap(render(draft("hello")), ([unit]) =>
        adapter.send.reconcileUnknownSend!({ ...context(draft("hello")), firstAttemptAt: Date.now() }, unit!)
      )
    }
  })

describe("Nextcloud Talk, receiving", () => {
  it.scopedLive("takes a signature that OpenSSL made over the random header and the body", () =>
    Effect.gen(function* () {
      const { receive } = yield* bot()
      const headers = {
        "x-nextcloud-talk-random": "r4nd0m",
        "x-nextcloud-talk-signature": "da91c38a09f06c030a8924aec2ffa8a00a1333709af556eb85e6a2948037c2dc"
      }
      expect(yield* receive.webhook!.verify(webhookRequest('{"type":"Join"}', headers))).toBe(true)
      expect(yield* receive.webhook!.verify(webhookRequest('{"type":"Leave"}', headers))).toBe(false)
    })
  )

  it.scopedLive("fills placeholders in, and leaves braces that a person typed; with no login, names a file", () =>
    Effect.gen(function* () {
      const { hears } = yield* bot({ login: undefined })
      const messageParameters = {
        "mention-user1": { type: "user", id: "bob", name: "Bob" },
        file: { type: "file", id: "7", name: "plan.pdf" }
      }
      expect(
        yield* hears(room, "@helper ask {mention-user1} about {constructor}", { messageParameters })
      ).toMatchObject({
        body: { text: "ask @Bob about {constructor}\n[file: plan.pdf]" },
        unreadable: ["the file plan.pdf"],
        mentioned: true
      })
    })
  )

  it.scopedLive("keeps a guest apart from a user with the same id", () =>
    Effect.gen(function* () {
      const { hears } = yield* bot()
      expect((yield* hears(room, "hi"))?.sender?.id).toBe("ada")
      expect((yield* hears(room, "hi", { actorType: "guests" }))?.sender?.id).toBe("guests/ada")
    })
  )

  it.scopedLive("counts a reply to the bot as a mention, but not one to a person of its name", () =>
    Effect.gen(function* () {
      const { hears, fake, send } = yield* bot()
      yield* send(draft("Done."))
      expect(yield* hears(room, "why?", { parent: fake.visible(room)[0] })).toMatchObject({
        mentioned: true,
        relation: { replyToId: "1", quote: { text: "Done." } }
      })
      const namesake = fake.add(room, "hi", { actorDisplayName: "Helper" })
      expect((yield* hears(room, "why?", { parent: namesake }))?.mentioned).toBe(false)
    })
  )

  it.scopedLive("catches up within the age limit, and not where the bot has been switched off", () =>
    Effect.gen(function* () {
      const { hears, fake, inlet, listen, normalize } = yield* bot()
      fake.add(room, "stale", { timestamp: Math.floor(Date.now() / 1000) - 25 * 3600 })
      yield* hears(room, "first")
      yield* hears("other123", "elsewhere")
      yield* Effect.promise(() => fake.callWebhook(fake.hook({ type: "Leave", object: { id: "other123" } })))
      yield* normalize(inlet.events.at(-1))
      fake.add(room, "Ada joined", { messageType: "system" })
      fake.add(room, "missed")
      fake.add(room, "{file}", { messageType: "voice-message" })
      inlet.events.length = 0
      yield* inlet.deliver([], "1")
      const listening = yield* Effect.fork(listen)
      yield* eventually(() => Effect.runSync(inlet.cursor) !== "1")
      yield* Fiber.interrupt(listening)
      expect(inlet.events).toMatchObject([{ message: "first" }, { message: "missed" }, { message: "{file}" }])
    })
  )
})

describe("Nextcloud Talk, sending", () => {
  it.scopedLive("gives no id, and still answers a question that has expired", () =>
    Effect.gen(function* () {
      const { send, fake } = yield* bot()
      const parts = yield* send({ ...draft("late"), relation: { kind: "reply", replyToId: "99" } })
      expect(parts).toEqual([{ kind: "text", index: 0 }])
      expect(fake.visible(room)).toMatchObject([{ message: "late", parent: undefined }])
    })
  )

  it.scopedLive("defuses mentions of everyone, a group and a team, unless they are allowed", () =>
    Effect.gen(function* () {
      const text = '@all @"all" @"group/admin" @"team/x" @allison'
      for (const [allowMassMentions, defused] of [
        [false, 4],
        [true, 0]
      ] as const) {
        const { send, fake } = yield* bot({ allowMassMentions })
        yield* send(draft(text))
        expect(fake.visible(room)[0]!.message.split("@\u200b")).toHaveLength(defused + 1)
      }
    })
  )

  it.scopedLive("does not take a web page for a posted message", () =>
    Effect.gen(function* () {
      const { send, fake } = yield* bot()
      fake.failNext("/message", { kind: "answer", body: "<html>Log in</html>" })
      expect((yield* Effect.flip(send(draft("hi")))).message).toContain("`url` does not lead to Talk")
    })
  )

  it.scopedLive(
    "finds a send behind pages of later ones, hidden pages included, on a server whose clock is behind",
    () =>
      Effect.gen(function* () {
        const { send, fake, reconcile } = yield* bot()
        fake.aheadMs = -3_600_000
        yield* send(draft("hello"))
        for (let n = 0; n < 650; n++) fake.add(room, "chatter", { messageType: n < 420 ? "hidden" : "comment" })
        expect(yield* reconcile).toEqual({ status: "sent", part: { platformMessageId: "1" } })
        for (const { query } of fake.requestsTo("/chat/")) expect(query.get("setReadMarker")).toBe("0")
      })
  )

  it.scopedLive("says not sent only after a complete search, whatever reference a person's message has", () =>
    Effect.gen(function* () {
      const { fake, reconcile } = yield* bot()
      fake.add(room, "hello", { referenceId: "0".repeat(64) })
      expect(yield* reconcile).toEqual({ status: "not_sent" })
      for (let n = 0; n < 5000; n++) fake.add(room, "chatter")
      expect(yield* reconcile).toEqual({ status: "unresolved" })
    })
  )

  it.scopedLive("tells the operator of a wrong login", () =>
    Effect.gen(function* () {
      const { adapter } = yield* bot({ login: { user: "reader", appPassword: "wrong" } })
      expect((yield* Effect.flip(adapter.probe)).message).toContain("check `login.user` and `login.appPassword`")
    })
  )
})
