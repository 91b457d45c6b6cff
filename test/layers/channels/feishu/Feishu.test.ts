import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Logger, LogLevel } from "effect"
import { ChannelError } from "postrider/channel-message"
import { feishu } from "postrider/channels/feishu"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeFeishu } from "../../../support/FakeFeishu.js"
import { serve } from "../../../support/Serve.js"

const direct = { kind: "direct", id: "oc_direct" } as const
const group = { kind: "group", id: "oc_group" } as const

const openBot = (settings: Partial<Parameters<typeof feishu>[0]> = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeFeishu())
    const bot = yield* openAdapter(feishu({ ...fake.settings, ...settings }))
    const connect = Effect.suspend(() => {
      const { beats } = bot.inlet
      return Effect.tap(Effect.forkScoped(bot.listen), () => eventually(() => bot.inlet.beats > beats + 1))
    })
    /** Takes the next `count` events, as messages. */
    const heard = (count: number) =>
      Effect.flatMap(
        eventually(() => bot.inlet.events.length >= count),
        () => Effect.forEach(bot.inlet.events.splice(0), bot.normalize)
      )
    const unit = (text: string) => Effect.map(bot.render({ target: direct, body: { text } }), (units) => units[0]!)
    const say = (...args: Parameters<typeof fake.say>) => Effect.promise(() => fake.say(...args))
    return {
      fake,
      connect,
      heard,
      unit,
      say,
      stream: bot.adapter.live!.stream!,
      ctx: bot.context({ target: direct }),
      ...bot
    }
  })

it.scopedLive("joins an event that comes in pieces, past a frame that is none, and acknowledges it", () =>
  Effect.gen(function* () {
    const { fake, connect, heard, say } = yield* openBot()
    yield* connect
    fake.pieceBytes = 50
    for (const socket of fake.sockets) socket.send(Buffer.from("0f0f0f", "hex"))
    yield* say(direct.id, "漢字".repeat(100))
    expect(yield* heard(1)).toMatchObject([{ body: { text: "漢字".repeat(100) } }])
    yield* eventually(() => fake.unacknowledged.size === 0)
    expect(fake.pings).toBe(1)
  })
)

it.scopedLive("does not acknowledge an event that it could not store", () =>
  Effect.gen(function* () {
    const { fake, connect, inlet, say } = yield* openBot()
    const listening = yield* connect
    inlet.deliver = () => new ChannelError({ kind: "transient", message: "The disk is full" })
    yield* say(direct.id, "hello")
    yield* Effect.flip(Fiber.join(listening))
    yield* eventually(() => fake.sockets.size === 0)
    expect(fake.unacknowledged.size).toBe(1)
  })
)

it.scopedLive("reads what it missed as it would have heard it, and goes on past a history that is closed to it", () =>
  Effect.gen(function* () {
    const { fake, connect, heard, say } = yield* openBot()
    const first = yield* connect
    yield* Effect.all([say(group.id, "status?", { mention: true }), say(direct.id, "hello")])
    const live = yield* heard(2)
    yield* eventually(() => fake.unacknowledged.size === 0)
    expect(live[0]).toMatchObject({ body: { text: "status?" }, mentioned: true })
    yield* Fiber.interrupt(first)
    const second = yield* connect
    expect(yield* heard(2)).toEqual(expect.arrayContaining(live))
    yield* Fiber.interrupt(second)
    fake.hidesGroupHistory = true
    yield* connect
    expect(yield* heard(1)).toEqual([live[1]])
  }).pipe(Logger.withMinimumLogLevel(LogLevel.None))
)

it.scopedLive("ignores a press on a card that was forwarded to another chat", () =>
  Effect.gen(function* () {
    const { fake, connect, heard, send } = yield* openBot()
    yield* connect
    const target = { ...group, threadId: "om_root" }
    const [card] = yield* send({ target, body: { text: "Run it?", buttons: [{ label: "Yes", command: "/approve" }] } })
    for (const chatId of ["oc_group2", group.id])
      yield* Effect.promise(() => fake.press(card!.platformMessageId!, "Yes", chatId))
    expect(yield* heard(2)).toMatchObject([undefined, { _tag: "Press", target, command: "/approve" }])
  })
)

it.scopedLive("answers a question that has been recalled", () =>
  Effect.gen(function* () {
    const { fake, send, say } = yield* openBot()
    const replyToId = yield* say(group.id, "never mind")
    fake.find(replyToId)!.deleted = true
    yield* send({ target: group, body: { text: "answer" }, relation: { kind: "reply", replyToId } })
    expect(fake.visible(group.id)).toMatchObject([{ text: "answer", replyToId: undefined }])
  })
)

it.scopedLive("fits a card's 30 KB however much JSON has to escape", () =>
  Effect.gen(function* () {
    const { render, adapter, ctx, fake } = yield* openBot()
    for (const unit of yield* render({ target: direct, body: { text: '"'.repeat(12_000) } })) {
      yield* adapter.send.send({ ...ctx, idempotencyKey: String(unit.index) }, unit)
    }
    expect(
      fake
        .visible(direct.id)
        .map(({ text }) => text)
        .join("")
    ).toBe('"'.repeat(12_000))
  })
)

it.scopedLive("lets a crowd mention through where the operator allows it", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot({ allowMassMentions: true })
    yield* send({ target: group, body: { text: "Lunch, <at id=all></at>" } })
    expect(fake.visible(group.id)).toMatchObject([{ pingsCrowd: true }])
  })
)

it.scopedLive("a stream whose first response was lost ends as one message, with no second final", () =>
  Effect.gen(function* () {
    const { fake, stream, ctx, unit } = yield* openBot()
    fake.failNext("/im/v1/messages", { kind: "post-then-drop" })
    yield* Effect.flip(stream.begin(ctx, yield* unit("One")))
    const part = { kind: "preview", index: 0, ...(yield* stream.begin(ctx, yield* unit("One"))) } as const
    yield* stream.finalize(ctx, part, yield* unit("One, two."))
    expect(fake.visible(direct.id)).toMatchObject([{ text: "One, two.", streaming: false }])
  })
)

it.scopedLive("a stream that Feishu has timed out is finished in place, from its first receipt, and twice over", () =>
  Effect.gen(function* () {
    const { fake, stream, ctx, unit } = yield* openBot()
    const part = { kind: "preview", index: 0, ...(yield* stream.begin(ctx, yield* unit("One"))) } as const
    const newer = { ...part, ...(yield* stream.update(ctx, part, yield* unit("One, two"))) }
    for (const { card } of fake.cards.values()) card.config.streaming_mode = false
    expect((yield* Effect.flip(stream.update(ctx, newer, yield* unit("One, two, th")))).kind).toBe("conflict")
    yield* Effect.repeatN(stream.finalize(ctx, part, yield* unit("One, two, three.")), 1)
    expect(fake.visible(direct.id)).toMatchObject([{ text: "One, two, three." }])
  })
)

it.scopedLive("takes the address's challenge unsigned, but no event", () =>
  Effect.gen(function* () {
    const { fake, receive, inlet } = yield* openBot({ webhook: { encryptKey: new FakeFeishu().encryptKey } })
    const { verify, handle } = receive.webhook!
    const challenge = { type: "url_verification", challenge: "c0ffee" }
    const request = webhookRequest(fake.sealed(challenge).body)
    expect(yield* verify(request)).toBe(true)
    expect((yield* handle(request, inlet)).body).toBe('{"challenge":"c0ffee"}')
    expect(yield* verify(webhookRequest(JSON.stringify(challenge)))).toBe(false)
    expect(yield* verify(webhookRequest(fake.sealed({ schema: "2.0", header: {}, event: {} }).body))).toBe(false)
  })
)
