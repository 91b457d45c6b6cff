import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import type { RenderedMessageUnit } from "postrider/channel-message"
import { line } from "postrider/channels/line"
import { openAdapter } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { FakeLine } from "../../../support/FakeLine.js"
import { serve } from "../../../support/Serve.js"

/** A question has come in, and `unit` is its rendered answer. */
const asked = ({ ageMs = 0, replyTokens = true } = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeLine())
    const bot = yield* openAdapter(line({ ...fake.settings(), replyTokens }))
    const { id, event } = fake.say(fake.userId, "hi", { ageMs })
    yield* TestClock.setTime(Date.now())
    yield* bot.normalize(event)
    const target = { kind: "direct", id: fake.userId } as const
    const draft = { target, body: { text: "answer" }, relation: { kind: "reply", inboundMessageId: id } } as const
    const [unit] = (yield* bot.render(draft)) as [RenderedMessageUnit]
    const ctx = bot.context(draft)
    return {
      ...bot,
      fake,
      event,
      ctx,
      isKeyed: bot.adapter.send.isKeyed!(ctx, unit),
      attempt: (mayHaveSent = false) => bot.adapter.send.send({ ...ctx, mayHaveSent }, unit),
      routes: () => fake.messages.map(({ via }) => via)
    }
  })

it.scoped("a prompt answer is a free reply, and the next for that question is a push, even after a redelivery", () =>
  Effect.gen(function* () {
    const { adapter, attempt, ctx, event, isKeyed, normalize, routes } = yield* asked()
    expect(isKeyed).toBe(false)
    yield* normalize(event)
    const [next] = yield* adapter.render.units({ ...ctx.message, id: "another intent" })
    expect(adapter.send.isKeyed!(ctx, next!)).toBe(true)
    yield* adapter.send.send(ctx, next!)
    yield* attempt()
    expect(routes()).toEqual(["push", "reply"])
  })
)

for (const options of [{ ageMs: 46_000 }, { replyTokens: false }]) {
  it.scoped(`with ${JSON.stringify(options)} the answer is a push, and repeating it returns the same message`, () =>
    Effect.gen(function* () {
      const { attempt, fake, isKeyed, routes } = yield* asked(options)
      expect(isKeyed).toBe(true)
      fake.failNext("/push", { kind: "post-then-drop" })
      expect(yield* Effect.flip(attempt())).toMatchObject({ kind: "unknown" })
      expect(yield* attempt(true)).toEqual({ platformMessageId: fake.messages[0]!.id })
      expect(routes()).toEqual(["push"])
    })
  )
}

for (const [kind, isGood, shown] of [
  ["drop", true, ["reply"]],
  ["drop", false, ["push"]],
  ["post-then-drop", true, ["reply", "push"]]
] as const) {
  it.scoped(
    `after a "${kind}" with a ${isGood ? "good" : "bad"} token, the answer shows as ${shown.join(" and ")}`,
    () =>
      Effect.gen(function* () {
        const { attempt, fake, routes } = yield* asked()
        if (!isGood) fake.replyTokens.clear()
        fake.failNext("/reply", { kind })
        expect(yield* Effect.flip(attempt())).toMatchObject({ kind: "unknown" })
        expect(yield* attempt(true)).toEqual({ platformMessageId: fake.messages.at(-1)?.id })
        expect(routes()).toEqual(shown)
      })
  )
}

it.scoped("the push that follows a refused token is safe to repeat", () =>
  Effect.gen(function* () {
    const { attempt, fake, routes } = yield* asked()
    fake.replyTokens.clear()
    fake.failNext("/push", { kind: "post-then-drop" })
    yield* Effect.flip(attempt())
    yield* attempt(true)
    expect(routes()).toEqual(["push"])
  })
)

it.scoped("a token that may have expired is not tried again", () =>
  Effect.gen(function* () {
    const { attempt, fake, routes } = yield* asked()
    fake.failNext("/reply", { kind: "drop" })
    yield* Effect.flip(attempt())
    yield* TestClock.adjust("61 seconds")
    yield* attempt(true)
    expect(routes()).toEqual(["push"])
  })
)

it.scoped("standby events are left alone, a leading mention is dropped, and photos sent together are one album", () =>
  Effect.gen(function* () {
    const { event, fake, normalize } = yield* asked()
    expect(yield* normalize({ ...event, mode: "standby" })).toBeUndefined()
    const inGroup = yield* normalize(fake.say(fake.groupId, "/cancel", { mention: true }).event)
    expect(inGroup).toMatchObject({ body: { text: "/cancel" }, mentioned: true })
    const message = { id: "9", type: "image", contentProvider: { type: "line" }, imageSet: { id: "set" } }
    expect(yield* normalize({ ...event, message })).toMatchObject({
      albumId: "set",
      attachments: [{ kind: "image", ref: "9" }]
    })
  })
)

it.scoped("a reply in a group brings the photo that it quotes, unless that was unsent or is in another chat", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* asked()
    const { id, event } = fake.say(fake.groupId, "plant", { image: Buffer.from("JFIF") })
    const quoteIn = (groupId: string) =>
      normalize({
        ...event,
        source: { type: "group", groupId },
        message: { id: "9", type: "text", text: "which?", quotedMessageId: id }
      }).pipe(Effect.map(({ relation }) => relation.quote))
    yield* normalize(event)
    expect(yield* quoteIn(fake.groupId)).toMatchObject({ attachments: [{ ref: id }] })
    expect(yield* quoteIn("Cother")).toBeUndefined()
    yield* normalize({ ...event, type: "unsend", message: undefined, unsend: { messageId: id } })
    expect(yield* quoteIn(fake.groupId)).toBeUndefined()
  })
)

it.scoped("a button with a very long label is not refused", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* asked()
    const body = { text: "Which?", buttons: [{ label: "word ".repeat(80), command: "/answer 1" }] }
    yield* send({ target: { kind: "direct", id: fake.userId }, body })
    expect(fake.messages[0]?.message.quickReply?.items).toHaveLength(1)
  })
)

it.scopedLive("doctor says when the webhook is switched off, or not set", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeLine())
    const failures = Effect.promise(async () =>
      (await doctorOn(line(fake.settings()))).filter((finding) => finding.startsWith("failed"))
    )
    expect(yield* failures).toEqual([])
    fake.webhook!.active = false
    expect(yield* failures).toEqual([expect.stringContaining("Use webhook")])
    fake.webhook = undefined
    expect(yield* failures).toEqual([expect.stringContaining("no webhook URL")])
  })
)

const withFile = (preparation: FakeLine["preparation"]) =>
  Effect.gen(function* () {
    const fake = Object.assign(yield* serve(new FakeLine()), { preparation })
    const { receive } = yield* openAdapter(line(fake.settings()))
    const { id } = fake.say(fake.userId, "clip", { image: Buffer.from("frames") })
    return yield* receive.download!({ kind: "video", ref: id }, 100)
  })

it.scopedLive("waits for a video that LINE is still preparing, and gives no empty file for one that it lost", () =>
  Effect.gen(function* () {
    expect(String(Buffer.from(yield* withFile(["processing", "succeeded"])))).toBe("frames")
    expect(yield* Effect.flip(withFile(["failed"]))).toMatchObject({ kind: "not_found" })
  })
)

it.scopedLive("shows as a picture only what LINE takes for a preview, and sends any other file as its link", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeLine())
    const { adapter, context, render } = yield* openAdapter(line(fake.settings()))
    const image = { kind: "image", blobId: "x", mimeType: "image/png" } as const
    const attachments = [
      { ...image, name: "a.png", size: 1_000_000 },
      { ...image, name: "b.png", size: 1_000_001 },
      { ...image, name: "c.gif", mimeType: "image/gif" }
    ]
    const draft = { target: { kind: "direct", id: fake.userId }, attachments } as const
    const units = yield* render(draft)
    for (const unit of units)
      yield* adapter.send.send({ ...context(draft), idempotencyKey: String(unit.index).repeat(64) }, unit)
    expect(fake.messages.map(({ message }) => message)).toMatchObject([
      { type: "image", originalContentUrl: "https://bot.example/webhooks/line/a.png" },
      { type: "text", text: "b.png: https://bot.example/webhooks/line/b.png" },
      { type: "text", text: "c.gif: https://bot.example/webhooks/line/c.gif" }
    ])
    fake.webhook = undefined
    expect((yield* Effect.flip(adapter.send.send(context(draft), units[0]!))).message).toContain("no webhook URL")
  })
)

it.scoped("a message is known by its event's id, as it is in stores that the first release wrote", () =>
  Effect.gen(function* () {
    const { normalize, event } = yield* asked()
    expect(yield* normalize(event)).toMatchObject({ id: event.message.id, eventId: event.webhookEventId })
  })
)
