import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { plainFallback } from "../../../../src/schema/Batch.js"
import type { Fault } from "../../../support/FakeServer.js"
import { telegramError, tooManyRequests } from "../../../support/FakeTelegram.js"
import { direct, group, openBot } from "./Bot.js"

const hello = { target: direct, body: { text: "hello" } }

it.scoped("Markdown goes as HTML, raw HTML stays text, and no link is previewed", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot()
    const parts = yield* send({ target: direct, silent: true, body: { text: "**a** <i>b</i> & `c`" } })
    expect(parts).toMatchObject([{ platformMessageId: "1" }])
    expect(fake.visible()).toMatchObject([{ text: "a <i>b</i> & c", silent: true }])
    expect(fake.visible()[0]!.source).toContain("<b>a</b>")
    expect(fake.requests.at(-1)!.json().link_preview_options).toEqual({ is_disabled: true })
  })
)

it.scoped("a long answer arrives whole, and every part also goes marked or plain", () =>
  Effect.gen(function* () {
    const { fake, adapter, context, render, send } = yield* openBot()
    const draft = { target: direct, body: { text: "**a<b** 😀&c ".repeat(1500) } }
    expect((yield* send(draft)).length).toBeGreaterThan(2)
    const whole = "a<b😀&c".repeat(1500)
    expect(fake.texts(1).join("").replace(/\s/g, "")).toBe(whole)
    for (const unit of yield* render(draft)) {
      yield* adapter.send.send(context(draft), adapter.render.markRepeat(unit))
      yield* adapter.send.send(context({ target: group }), plainFallback(unit)!)
    }
    expect(fake.texts(-100).join("").replace(/\s/g, "")).toBe(whole)
  })
)

it.scoped("an answer lands in its topic, and in General whichever way that is named", () =>
  Effect.gen(function* () {
    const { fake, adapter, send } = yield* openBot()
    fake.say({ chatId: -100, threadId: 55, text: "hi" })
    for (const threadId of ["55", "1", undefined]) {
      yield* send({ ...hello, target: { ...group, threadId } })
      yield* adapter.live!.typing!.show({ ...group, threadId })
    }
    expect((yield* Effect.flip(send({ ...hello, target: { ...group, threadId: "56" } }))).kind).toBe("not_found")
    expect(fake.visible().map(({ threadId }) => threadId)).toEqual([55, undefined, undefined])
  })
)

it.scoped("a reply quotes, and still arrives when the quote or the question is gone", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot()
    fake.say({ chatId: 1, text: "one two" })
    for (const [replyToId, text] of [
      ["1", "two"],
      ["1", "three"],
      ["99", "two"]
    ] as const) {
      yield* send({ ...hello, relation: { kind: "reply", replyToId, quote: { text } } })
    }
    const replies = fake.visible().map(({ replyToId, quote }) => `${replyToId} ${quote}`)
    expect(replies).toEqual(["1 two", "1 undefined", "undefined undefined"])
  })
)

it.scoped("an edit is safe to repeat, and a deleted message is not found", () =>
  Effect.gen(function* () {
    const { fake, adapter, context, render, send } = yield* openBot()
    const [part] = yield* send({ ...hello, body: { text: "Run?", buttons: [{ label: "Yes", command: "/yes" }] } })
    const [unit] = yield* render(hello)
    const edit = adapter.send.edit!(context(hello), part!, unit!)
    expect(yield* Effect.zipRight(edit, edit)).toMatchObject({ platformMessageId: "1" })
    expect(fake.visible()).toMatchObject([{ text: "hello", buttons: undefined }])
    yield* adapter.send.delete!(context(hello), part!)
    expect(fake.visible()).toEqual([])
    expect((yield* Effect.flip(edit)).kind).toBe("not_found")
  })
)

it.scoped("files go as what they are, or as documents where Telegram refuses that", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot()
    const attachments = [
      { kind: "image", blobId: "<svg/>", name: "a.svg", mimeType: "image/svg+xml", caption: "*chart*" },
      { kind: "voice", blobId: "sound" },
      { kind: "file", url: "https://files.invalid/a.pdf" }
    ] as const
    yield* send({ target: direct, attachments })
    expect(fake.visible()).toMatchObject([
      { text: "chart", file: { type: "document", name: "a.svg", bytes: new TextEncoder().encode("<svg/>") } },
      { file: { type: "voice" } },
      { file: { type: "document", url: "https://files.invalid/a.pdf" } }
    ])
  })
)

it.scoped("an album is one call and one part, whose caption is edited and whose messages are deleted together", () =>
  Effect.gen(function* () {
    const { fake, adapter, context, render, send } = yield* openBot()
    const attachments = [
      { kind: "image", blobId: "a", caption: "both" },
      { kind: "video", blobId: "b" }
    ] as const
    const [part] = yield* send({ target: direct, attachments })
    expect(part).toMatchObject({ platformMessageId: "1", siblingIds: ["2"] })
    expect(fake.visible()).toMatchObject([{ text: "both", file: { type: "photo" } }, { file: { type: "video" } }])
    yield* adapter.send.edit!(context(hello), part!, (yield* render(hello))[0]!)
    expect(fake.texts()).toEqual(["hello", ""])
    yield* adapter.send.delete!(context(hello), part!)
    expect(fake.visible()).toEqual([])
  })
)

it.scoped("each failure has its class, costs one request, and shows no token", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot()
    const moved = telegramError(400, "Bad Request: group chat was upgraded", { migrate_to_chat_id: -1009 })
    const cases: ReadonlyArray<readonly [Fault, object]> = [
      [tooManyRequests(7), { kind: "rate_limit", retryAfterMs: 7000 }],
      [
        { ...tooManyRequests(7), status: 200, headers: {} },
        { kind: "rate_limit", retryAfterMs: 7000 }
      ],
      [telegramError(401, "Unauthorized"), { kind: "auth" }],
      [{ kind: "answer", status: 404, body: `No /bot${fake.token}` }, { kind: "auth" }],
      [telegramError(403, "Forbidden: bot was blocked by the user"), { kind: "permission" }],
      [telegramError(400, "Bad Request: not enough rights to send text messages"), { kind: "permission" }],
      [telegramError(400, "Bad Request: TOPIC_CLOSED"), { kind: "permission" }],
      [telegramError(400, "Bad Request: chat not found"), { kind: "not_found" }],
      [moved, { kind: "not_found", message: expect.stringContaining("-1009") }],
      [
        telegramError(400, 'Bad Request: can\'t parse entities: Unsupported start tag "rights"'),
        { kind: "invalid_payload" }
      ],
      [{ kind: "post-then-500" }, { kind: "unknown" }],
      [{ kind: "post-then-drop" }, { kind: "unknown" }],
      [{ kind: "answer", json: { ok: true } }, { kind: "unknown" }]
    ]
    for (const [fault, failure] of cases) {
      fake.failNext("sendMessage", fault)
      const error = yield* Effect.flip(send(hello))
      expect(error).toMatchObject(failure)
      expect(error.message).not.toContain(fake.token)
    }
    expect(fake.requestsTo("sendMessage")).toHaveLength(cases.length)
  })
)
