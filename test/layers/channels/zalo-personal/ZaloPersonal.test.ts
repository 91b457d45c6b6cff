import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { zaloPersonal } from "postrider/channels/zalo-personal"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeZaloWeb, groupId, personId, selfId } from "../../../support/FakeZaloWeb.js"
import { serve } from "../../../support/Serve.js"

const draft = { target: { kind: "group", id: groupId }, body: { text: "xin **chào**" } } as const

const bot = (more: object = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeZaloWeb())
    const opened = yield* openAdapter(zaloPersonal({ ...fake.settings, ...more }))
    const { inlet, listen, normalize } = opened
    const connect = Effect.tap(
      Effect.forkScoped(listen),
      eventually(() => inlet.beats > 0)
    )
    const heard = (count: number) =>
      Effect.flatMap(
        eventually(() => inlet.events.length >= count),
        () => Effect.forEach(inlet.events, normalize)
      )
    return { ...opened, fake, connect, heard }
  })

describe("Zalo Personal", () => {
  it.scopedLive("sends styles, and gives the message's id", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      const [part] = yield* send(draft)
      expect(fake.sent).toMatchObject([{ id: part?.platformMessageId, message: "xin chào" }])
      expect(JSON.parse(fake.sent[0]!.textProperties!).styles).toEqual([{ start: 4, len: 4, st: "b" }])
    })
  )

  it.scopedLive("has an unknown outcome when the answer is lost or garbled, and makes one request", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      for (const fault of [
        { kind: "post-then-drop" },
        { kind: "post-then-500" },
        { kind: "answer", body: "<" }
      ] as const) {
        fake.failNext("/sendmsg", fault)
        expect(yield* Effect.flip(send(draft))).toMatchObject({ kind: "unknown" })
      }
      expect(fake.requestsTo("/sendmsg")).toHaveLength(3)
    })
  )

  it.scopedLive("tells a dead session from an outage", () =>
    Effect.gen(function* () {
      expect(yield* Effect.flip(bot({ cookie: "zpw_sek=expired" }))).toMatchObject({ kind: "auth" })
      expect((yield* Effect.flip(bot({ cookie: "the.session-key" }))).message).toContain("zpw_sek=")
      const { fake, listen } = yield* bot()
      fake.failNext("/getLoginInfo", { kind: "answer", status: 502 })
      expect(yield* Effect.flip(listen)).toMatchObject({ kind: "transient", scope: "account" })
    })
  )

  it.scopedLive("stays away for a while once a browser has taken the session over", () =>
    Effect.gen(function* () {
      const { fake, connect } = yield* bot()
      const listening = yield* connect
      for (const socket of fake.sockets) socket.close(3003)
      expect(yield* Effect.flip(Fiber.join(listening))).toMatchObject({ kind: "conflict", retryAfterMs: 900_000 })
    })
  )

  it.scopedLive("answers nothing from before its first start", () =>
    Effect.gen(function* () {
      const { fake, connect, heard } = yield* bot()
      fake.say(personId, "old", { ts: String(Date.now() - 60_000) })
      fake.say(groupId, "missed", { ts: String(Date.now() + 3_600_000) })
      yield* connect
      expect(yield* heard(1)).toMatchObject([{ body: { text: "missed" } }])
    })
  )

  it.scopedLive("moves no cursor past a gap whose messages are not yet stored", () =>
    Effect.gen(function* () {
      const { fake, inlet, connect, heard } = yield* bot()
      fake.withholdsHistory = true
      yield* connect
      const before = yield* inlet.cursor
      fake.say(personId, "live", { ts: String(Date.now() + 60_000) })
      yield* heard(1)
      expect(yield* inlet.cursor).toBe(before)
    })
  )

  it.scoped("counts the session key as a secret, without the cookies around it", () =>
    Effect.gen(function* () {
      const channel = zaloPersonal({ cookie: "lang=vi; zpw_sek=the.key; a=b", imei: "imei", userAgent: "Firefox" })
      expect((yield* channel.configure("zalo")).secrets).toContain("the.key")
    })
  )

  it.scopedLive("reads a mention by its id, a link card and a file, and skips a call", () =>
    Effect.gen(function* () {
      const { fake, connect, heard } = yield* bot()
      yield* connect
      const past = { ts: "1" }
      fake.say(groupId, "@Trợ Lý /new", { ...past, mentions: [{ uid: selfId, pos: 0, len: 7 }] })
      fake.say(groupId, "@All hi", { ...past, mentions: [{ uid: "-1", pos: 0, len: 4 }] })
      fake.say(groupId, { title: "see x.org", href: "https://x.org" }, { ...past, msgType: "chat.recommended" })
      fake.say(groupId, { title: "plan.pdf", href: "https://x.org/1" }, { ...past, msgType: "share.file" })
      fake.say(
        groupId,
        { title: "sendBubbleMessage", action: "recommened.misscall" },
        { ...past, msgType: "chat.recommended" }
      )
      expect(yield* heard(5)).toMatchObject([
        { body: { text: "/new" }, mentioned: true },
        { body: { text: "@All hi" }, mentioned: false },
        { body: { text: "see x.org" } },
        { attachments: [{ kind: "file", name: "plan.pdf", ref: "https://x.org/1" }] },
        undefined
      ])
    })
  )
})
