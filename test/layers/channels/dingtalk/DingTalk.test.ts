import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { ChannelError } from "postrider/channel-message"
import { dingtalk } from "postrider/channels/dingtalk"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeDingTalk } from "../../../support/FakeDingTalk.js"
import { serve } from "../../../support/Serve.js"

const openBot = Effect.gen(function* () {
  const fake = yield* serve(new FakeDingTalk())
  const bot = yield* openAdapter(dingtalk(fake.settings))
  const connect = Effect.suspend(() => {
    const { beats } = bot.inlet
    return Effect.tap(Effect.forkScoped(bot.listen), () => eventually(() => bot.inlet.beats > beats))
  })
  return { fake, connect, direct: { kind: "direct", id: fake.userId } as const, ...bot }
})

it.scopedLive("acknowledges a message only once it is stored", () =>
  Effect.gen(function* () {
    const { fake, connect, inlet } = yield* openBot
    const { deliver } = inlet
    const first = yield* connect
    inlet.deliver = () => new ChannelError({ kind: "transient", message: "The disk is full" })
    fake.say(fake.userId, "hello")
    yield* Effect.flip(Fiber.join(first))
    expect(fake.unacknowledged.size).toBe(1)
    inlet.deliver = deliver
    yield* connect
    yield* eventually(() => fake.unacknowledged.size === 0)
    expect(inlet.events).toHaveLength(1)
  })
)

it.scopedLive("answers a ping with its own data, and leaves when it is asked to", () =>
  Effect.gen(function* () {
    const { fake, connect } = yield* openBot
    const listening = yield* connect
    fake.push("SYSTEM", "ping", { opaque: "123" })
    expect(yield* eventually(() => fake.answers[0])).toMatchObject({
      headers: { topic: "ping" },
      data: '{"opaque":"123"}'
    })
    fake.push("SYSTEM", "disconnect", { reason: "connection is expired" })
    expect((yield* Effect.flip(Fiber.join(listening))).kind).toBe("transient")
  })
)

it.scopedLive("reads direct text as it was typed, speech with its transcript, and files", () =>
  Effect.gen(function* () {
    const { fake, connect, inlet, normalize } = yield* openBot
    yield* connect
    fake.say(fake.userId, "  indented ")
    fake.say(fake.userId, "", undefined, {
      msgtype: "audio",
      text: undefined,
      content: { downloadCode: "a", recognition: "你好" }
    })
    fake.say(fake.groupId, "", undefined, {
      msgtype: "file",
      text: undefined,
      content: { downloadCode: "f", fileName: "q.pdf" }
    })
    yield* eventually(() => inlet.events.length === 3)
    expect(yield* Effect.forEach(inlet.events, normalize)).toMatchObject([
      { body: { text: "  indented " }, target: { kind: "direct", id: fake.userId } },
      { body: undefined, attachments: [{ kind: "voice", ref: "a", transcript: "你好" }] },
      { body: undefined, attachments: [{ kind: "file", name: "q.pdf" }], mentioned: true }
    ])
  })
)

it.scopedLive("reads content that comes as JSON text, Markdown, and the files of a chat record", () =>
  Effect.gen(function* () {
    const { fake, connect, inlet, normalize } = yield* openBot
    yield* connect
    const say = (msgtype: string, content: unknown) =>
      fake.say(fake.userId, "", undefined, { msgtype, content, text: undefined })
    const repliedMsg = { msgType: "file", content: '{"downloadCode":"q","fileName":"q.pdf"}' }
    say("richText", JSON.stringify({ richText: [{ text: "see" }, { type: "video", downloadCode: "v" }], repliedMsg }))
    say("markdown", { title: "Plan", text: "# Plan" })
    say("chatRecord", { chatRecord: [{ msgType: "picture", downloadCode: "p" }, { msgType: "unknownMsgType" }] })
    yield* eventually(() => inlet.events.length === 3)
    expect(yield* Effect.forEach(inlet.events, normalize)).toMatchObject([
      {
        body: { text: "see" },
        attachments: [{ kind: "video", ref: "v" }],
        relation: { quote: { attachments: [{ ref: "q", name: "q.pdf" }] } }
      },
      { body: { text: "# Plan" } },
      { attachments: [{ kind: "image", ref: "p" }], unreadable: [expect.stringContaining("keeps from robots")] }
    ])
  })
)

it.scopedLive("sends with no session webhook, and with a new token once the old one has lapsed", () =>
  Effect.gen(function* () {
    const { fake, send, direct } = yield* openBot
    fake.tokens.clear()
    yield* send({ target: direct, body: { text: "**late**" } })
    expect(fake.messages).toMatchObject([{ msgKey: "sampleMarkdown", text: "**late**" }])
  })
)

it.scopedLive("does not take a 200 that lists the person as held back for a delivery", () =>
  Effect.gen(function* () {
    const { fake, send, direct } = yield* openBot
    fake.failNext("batchSend", {
      kind: "answer",
      json: { processQueryKey: "k", flowControlledStaffIdList: [fake.userId] }
    })
    expect((yield* Effect.flip(send({ target: direct, body: { text: "hi" } }))).kind).toBe("rate_limit")
  })
)

it.scopedLive("tells the operator which settings to check", () =>
  Effect.gen(function* () {
    const { fake, adapter } = yield* openBot
    fake.clientSecret = "reissued"
    expect(yield* Effect.flip(adapter.probe)).toMatchObject({
      kind: "auth",
      message: expect.stringContaining("`clientSecret`")
    })
  })
)
