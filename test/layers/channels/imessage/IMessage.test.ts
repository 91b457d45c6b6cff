import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { imessage } from "postrider/channels/imessage"
import { receiptOf } from "../../../../src/schema/Receipt.js"
import { mapStore, openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { ann, chatGuids, databaseUnavailable, FakeImsg, internal, sendFailure } from "../../../support/FakeImsg.js"

const to = (id: string, text: string) => ({ target: { kind: "direct", id }, body: { text } }) as const

const open = (settings = {}) =>
  Effect.gen(function* () {
    const fake = yield* Effect.acquireRelease(
      Effect.promise(() => new FakeImsg().start()),
      (started) => Effect.promise(() => started.stop())
    )
    const spec = imessage({ ...fake.settings, ...settings })
    const say = (chat: string, text: string, more = {}) => fake.insert({ ...fake.rowOf(chat, text), ...more })
    return { fake, spec, say, ...(yield* openAdapter(spec)) }
  })

describe.concurrent("iMessage", () => {
  it.scopedLive("drops the twin of its own answer, but not a person who says the same", () =>
    Effect.gen(function* () {
      const { fake, say, send, normalize } = yield* open()
      yield* send(to(chatGuids.self, "ok"))
      yield* send(to(chatGuids.direct, "ok"))
      say(chatGuids.direct, "ok")
      say(chatGuids.self, "a question")
      say(chatGuids.self, "ok", { created_at: new Date(Date.now() + 600_000).toISOString() })
      const heard = yield* Effect.forEach(fake.rows, normalize)
      expect(heard.map((message) => message?.body?.text)).toEqual([
        undefined,
        undefined,
        undefined,
        "ok",
        "a question",
        "ok"
      ])
    })
  )

  it.scopedLive("fills the echo cache from the receipt alone, as on recovery", () =>
    Effect.gen(function* () {
      const { fake, spec, send, context } = yield* open()
      const draft = to(chatGuids.self, "the answer")
      const parts = yield* send(draft)
      const recovered = yield* openAdapter(spec, mapStore())
      const twin = fake.rows[1]
      expect(yield* recovered.normalize(twin)).toBeDefined()
      const { message } = context(draft)
      yield* recovered.adapter.send.afterSendSuccess!(message, receiptOf(message, parts, 0))
      expect(yield* recovered.normalize(twin)).toBeUndefined()
      const reply = { ...fake.rowOf(chatGuids.group, "why?"), thread_originator_guid: parts[0]!.platformMessageId }
      expect(yield* recovered.normalize(reply)).toMatchObject({ mentioned: true })
    })
  )

  it.scopedLive("finds a send whose process died, and does not take an earlier equal text for it", () =>
    Effect.gen(function* () {
      const { fake, adapter, send, render, context } = yield* open()
      const draft = to(ann, "done")
      const ctx = context(draft)
      yield* adapter.send.afterSendSuccess!(ctx.message, receiptOf(ctx.message, yield* send(draft), 0))
      const lookUp = adapter.send.reconcileUnknownSend!(ctx, (yield* render(draft))[0]!)
      expect(yield* lookUp).toEqual({ status: "unresolved" })
      fake.afterNextSend = "die"
      expect(yield* Effect.flip(send(draft))).toMatchObject({ kind: "unknown" })
      expect(yield* adapter.send.reconcileUnknownSend!(ctx, (yield* render(draft))[0]!)).toMatchObject({
        status: "sent",
        part: { platformMessageId: fake.rows[1]!.guid }
      })
    })
  )

  it.scopedLive("gives no id where imsg gives none", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      fake.afterNextSend = "no-ids"
      expect(yield* send(to(ann, "hi"))).toMatchObject([{ platformMessageId: undefined }])
    })
  )

  it.scopedLive("answers no history on a first start, nor stays deaf behind a rebuilt database", () =>
    Effect.gen(function* () {
      for (const cursor of [undefined, "9000"]) {
        const { fake, say, inlet, listen } = yield* open()
        say(chatGuids.direct, "old")
        yield* inlet.deliver([], cursor)
        yield* Effect.forkScoped(listen)
        yield* eventually(() => fake.watchers.size === 1)
        say(chatGuids.direct, "new")
        yield* eventually(() => inlet.events.length > 0)
        expect(inlet.events).toMatchObject([{ text: "new" }])
        expect(yield* inlet.cursor).toBe("2")
      }
    })
  )

  it.scopedLive("goes on through a gap that is longer than imsg's buffer", () =>
    Effect.gen(function* () {
      const { say, inlet, listen } = yield* open()
      const texts = Array.from({ length: 600 }, (_, index) => String(index))
      for (const text of ["answered", ...texts]) say(chatGuids.direct, text)
      yield* inlet.deliver([], "1")
      yield* Effect.forkScoped(listen)
      yield* eventually(() => inlet.events.length >= texts.length)
      expect(inlet.events).toMatchObject(texts.map((text) => ({ text })))
    })
  )

  it.scopedLive("reads the errors that have an object for their data", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      for (const [failure, kind, words] of [
        [databaseUnavailable("Verify the path and grant Full Disk Access"), "auth", "Privacy & Security"],
        [databaseUnavailable("The configured Messages database does not exist."), "auth", "does not exist"],
        [sendFailure("may_have_completed", -1728), "unknown", "-1728"]
      ] as const) {
        fake.failure = failure
        expect(yield* Effect.flip(send(to(ann, "hi")))).toMatchObject({ kind, message: expect.stringContaining(words) })
      }
    })
  )

  it.scopedLive("keeps a transcript apart from typed words, and leaves out the pictures of a link's preview", () =>
    Effect.gen(function* () {
      const { fake, normalize } = yield* open()
      const row = (text: string, name: string) => ({
        ...fake.rowOf(chatGuids.group, "", { name, bytes: Buffer.of(1) }),
        text
      })
      const rows = [
        row("Postie, call Ben", "Audio Message.caf"),
        row("\ufffchear this", "take.caf"),
        row("https://example.com", "a.pluginPayloadAttachment")
      ]
      expect(yield* Effect.forEach(rows, normalize)).toMatchObject([
        { body: { text: "" }, mentioned: true, attachments: [{ kind: "voice", transcript: "Postie, call Ben" }] },
        { body: { text: "hear this" }, attachments: [{ transcript: undefined }] },
        { body: { text: "https://example.com" }, attachments: [] }
      ])
    })
  )

  it.scopedLive("tells the operator what is missing", () =>
    Effect.gen(function* () {
      const { fake, adapter } = yield* open()
      fake.failure = internal("The Messages database at chat.db requires Full Disk Access permission.")
      expect(yield* Effect.flip(adapter.probe)).toMatchObject({
        kind: "auth",
        message: expect.stringContaining("Privacy")
      })
      const { send } = yield* open({ command: "/nonexistent/imsg" })
      expect(yield* Effect.flip(send(to(ann, "hi")))).toMatchObject({
        kind: "transient",
        message: expect.stringContaining("brew install")
      })
    })
  )
})
