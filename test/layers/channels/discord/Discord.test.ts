import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { ChannelError } from "postrider/channel-message"
import { eventually } from "../../../support/Eventually.js"
import { room, setUp } from "./SetUp.js"

it.scopedLive("resumes from the last stored event, and not from the last one received", () =>
  Effect.gen(function* () {
    const { fake, inlet, connect, texts, sent } = yield* setUp()
    const first = yield* connect
    fake.say("11", "stored")
    yield* eventually(() => inlet.events.length === 1)
    const { deliver } = inlet
    inlet.deliver = () => new ChannelError({ kind: "transient", message: "The disk is full" })
    fake.say("11", "not stored")
    yield* Fiber.await(first)
    inlet.deliver = deliver

    yield* connect
    yield* eventually(() => inlet.events.length === 2)
    expect(yield* texts).toEqual(["stored", "not stored"])
    expect(sent(6)).toMatchObject([{ seq: 2 }])
    expect(sent(2)).toHaveLength(1)
    expect(fake.requestsTo("/resume")).toHaveLength(1)
  })
)

it.scopedLive("fills the gap after a lost session from history, in direct chats, channels and threads", () =>
  Effect.gen(function* () {
    const { fake, inlet, listen, connect, heard } = yield* setUp()
    fake.say("12", "long before the first start", { at: Date.now() - 600_000 })
    const first = yield* connect
    fake.say("11", "hello")
    yield* eventually(() => inlet.events.length === 1)
    yield* heard
    yield* Fiber.interrupt(first)
    fake.sessions.clear()
    // A message of a shape that we do not know must not hold up the others.
    fake.say("12", "odd", { more: { poll: { question: 7 } } })
    for (const channel of ["11", "12", "13"]) fake.say(channel, `missed in ${channel}`)

    expect((yield* Effect.flip(listen)).message).toBe("Discord ended the session")
    yield* connect
    yield* eventually(() => inlet.events.length === 5)
    expect(
      (yield* heard).map((message) => [message?.body?.text, message?.target.id, message?.target.threadId])
    ).toEqual([
      ["hello", "11", undefined],
      ["missed in 12", "12", undefined],
      ["missed in 13", "12", "13"],
      ["hello", "11", undefined],
      ["missed in 11", "11", undefined]
    ])
  })
)

it.scopedLive("starts no session when few are left of the day's budget", () =>
  Effect.gen(function* () {
    const { fake, listen } = yield* setUp()
    fake.sessionsLeft = 50
    expect(yield* Effect.flip(listen)).toMatchObject({ kind: "rate_limit", retryAfterMs: 3_600_000 })
    expect(fake.frames).toEqual([])
  })
)

it.scopedLive("beats with the last sequence number, and reconnects when it is told to", () =>
  Effect.gen(function* () {
    const { fake, connect, sent } = yield* setUp()
    fake.heartbeatMs = 5
    const fiber = yield* connect
    yield* eventually(() => sent(1).some((seq: unknown) => seq === 1))
    for (const socket of fake.sockets) socket.send(JSON.stringify({ op: 7, d: null }))
    expect((yield* Effect.flip(fiber)).kind).toBe("transient")
    yield* connect
    expect([sent(2).length, sent(6).length]).toEqual([1, 1])
  })
)

it.scopedLive("asks for the privileged intent only where the settings need it, and says how to grant it", () =>
  Effect.gen(function* () {
    const plain = yield* setUp()
    const overhearing = yield* setUp({ groups: { 12: { requireMention: false } } })
    plain.fake.hasContentIntent = overhearing.fake.hasContentIntent = false
    yield* plain.connect
    expect((yield* Effect.flip(overhearing.listen)).message).toContain("Developer Portal")
  })
)

it.scopedLive("a reply to the bot mentions it, and a long command survives its button", () =>
  Effect.gen(function* () {
    const { fake, inlet, connect, send, heard } = yield* setUp({ messageContent: true })
    yield* connect
    const command = `/approve ${"x".repeat(200)}`
    const buttons = Array.from({ length: 6 }, (_, index) => ({ label: `Choice ${index}`, command }))
    yield* send({ target: room, body: { text: "May I?", buttons } })
    const card = fake.visible("12")[0]!
    fake.say("12", "why?", { replyTo: card.id })
    fake.press(card, "Choice 5")
    yield* eventually(() => inlet.events.length === 3 && fake.unanswered.size === 0)
    expect((yield* heard).slice(1)).toMatchObject([
      { mentioned: true, relation: { quote: { text: expect.stringMatching(/^May I\?\n\[Button: Choice 0]/) } } },
      { _tag: "Press", command, sender: { id: fake.person.id }, target: room }
    ])
  })
)

it.scopedLive("a repeat whose first message was deleted counts as sent", () =>
  Effect.gen(function* () {
    const { fake, adapter, context, render, send } = yield* setUp()
    const draft = { target: room, body: { text: "once" } }
    yield* send(draft)
    fake.messages = []
    expect(yield* adapter.send.send({ ...context(draft), mayHaveSent: true }, (yield* render(draft))[0]!)).toEqual({})
    expect(fake.messages).toEqual([])
  })
)

it.scopedLive("a look-up takes neither an earlier twin for proof, nor an empty history", () =>
  Effect.gen(function* () {
    const { fake, adapter, context, render } = yield* setUp()
    const firstAttemptAt = Date.now()
    const lookFor = (text: string) =>
      Effect.gen(function* () {
        const draft = { target: room, body: { text } }
        const ctx = { ...context(draft), firstAttemptAt }
        return (yield* adapter.send.reconcileUnknownSend!(ctx, (yield* render(draft))[0]!)).status
      })
    fake.say("12", "twin", { author: fake.bot, at: firstAttemptAt - 1000 })
    fake.say("12", "ours", { author: fake.bot })
    for (let index = 0; index < 150; index++) fake.say("12", "theirs")
    expect(yield* Effect.forEach(["twin", "ours", "theirs"], lookFor)).toEqual(["unresolved", "sent", "not_sent"])
    fake.mayReadHistory = false
    expect(yield* lookFor("ours")).toBe("unresolved")
  })
)

it.scopedLive("pings a crowd once the operator opts in", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* setUp({ allowMassMentions: true })
    yield* send({ target: room, body: { text: "<@&77> look" } })
    expect(fake.visible("12")[0]?.pingsCrowd).toBe(true)
  })
)

it.scopedLive("a button whose command is no longer stored is a press with no command", () =>
  Effect.gen(function* () {
    const { normalize } = yield* setUp()
    const d = {
      id: "2",
      type: 3,
      token: "t",
      channel_id: "11",
      user: { id: "3", username: "ada" },
      message: { id: "4" }
    }
    const event = { t: "INTERACTION_CREATE", d: { ...d, data: { custom_id: "0:button:gone" } } }
    expect(yield* normalize(event)).toMatchObject({ _tag: "Press", command: undefined })
  })
)

it.scopedLive("a forward is heard as a quotation, with its files", () =>
  Effect.gen(function* () {
    const { fake, connect, heard, inlet } = yield* setUp()
    yield* connect
    fake.forward(
      "11",
      fake.say("12", "/new", { files: [{ name: "a.txt", mimeType: "text/plain", bytes: Buffer.from("a") }] })
    )
    yield* eventually(() => inlet.events.length === 2)
    expect((yield* heard)[1]).toMatchObject({
      body: undefined,
      forwarded: [{ text: "/new" }],
      attachments: [{ name: "a.txt" }]
    })
  })
)

for (const linkPreviews of [undefined, true])
  it.scopedLive(
    `with linkPreviews: ${linkPreviews}, the links of posts, edits and captions are ${linkPreviews ? "" : "not "}fetched`,
    () =>
      Effect.gen(function* () {
        const { fake, adapter, context, render, send } = yield* setUp({ linkPreviews })
        const [part] = yield* send({ target: room, body: { text: "https://a.example" } })
        const draft = { target: room, body: { text: "[b](https://b.example)" } }
        yield* adapter.send.edit!(context(draft), part!, (yield* render(draft))[0]!)
        fake.nonces.clear()
        yield* send({
          target: room,
          silent: true,
          attachments: [{ kind: "file", blobId: "a", caption: "https://c.example" }]
        })
        expect(fake.fetched).toEqual(
          linkPreviews ? ["https://a.example", "https://b.example", "https://c.example"] : []
        )
      })
  )
