import { expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, LogLevel } from "effect"
import { Channels, EchoAgent, MemoryState, Postrider, Receive, Send } from "postrider"
import type { WebhookRequest } from "postrider/channel-message"
import { whatsapp } from "postrider/channels/whatsapp"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { until } from "../../../support/FakeServer.js"
import { FakeWhatsApp, graphError } from "../../../support/FakeWhatsApp.js"
import { serve } from "../../../support/Serve.js"

const target = { kind: "direct", id: "16505551234" } as const

const openWith = Effect.fnUntraced(function* (settings = {}) {
  const fake = yield* serve(new FakeWhatsApp())
  const bot = yield* openAdapter(whatsapp({ ...fake.settings(), ...settings }))
  fake.callWebhook = ({ body, headers }) =>
    Effect.runPromise(bot.receive.webhook!.handle(webhookRequest(String(body), headers), bot.inlet))
  const heard = (write: () => Promise<unknown>) =>
    Effect.flatMap(Effect.promise(write), () => Effect.forEach(bot.inlet.events.splice(0), bot.normalize))
  return { ...bot, fake, heard }
})
const open = openWith()

it.scopedLive("outside the 24-hour window a sent intent fails and says why, and a retry after it opens stands", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeWhatsApp())
    const calls: Array<WebhookRequest> = []
    fake.callWebhook = async ({ body, headers }) => calls.push(webhookRequest(String(body), headers))
    const channels = Channels.layer({ wa: whatsapp(fake.settings()) })
    yield* Effect.gen(function* () {
      const { intentId } = yield* Send.send({ channel: "wa", target, body: { text: "late" } })
      const report = (yield* Receive).webhook("wa", yield* Effect.promise(() => until(() => calls[0])))
      expect((yield* report).status).toBe(200)
      const failure = yield* Effect.flip(Send.await(intentId))
      expect(failure).toMatchObject({ _tag: "permission", message: expect.stringContaining("24 hours") })

      fake.openWindows.add(target.id)
      expect(yield* Send.retry(intentId)).toBe(true)
      const receipt = yield* Send.await(intentId)
      yield* report
      expect(yield* Send.await(intentId)).toEqual(receipt)
      expect(receipt.platformMessageIds).toEqual(fake.messages.map(({ id }) => id))
    }).pipe(
      Effect.provide(Layer.provide(Postrider.layer, [channels, EchoAgent.layer(), MemoryState.layer])),
      Logger.withMinimumLogLevel(LogLevel.None)
    )
  })
)

it.scoped("a status settles a send whose response was lost, and neither silence nor a failure passes for one", () =>
  Effect.gen(function* () {
    const { adapter, context, fake, render } = yield* open
    const draft = { target, body: { text: "hello" } }
    const [unit] = yield* render(draft)
    const lookUp = adapter.send.reconcileUnknownSend!(context(draft), unit!)
    const sendAndLose = Effect.gen(function* () {
      fake.failNext("/messages", { kind: "post-then-drop" })
      yield* Effect.flip(adapter.send.send(context(draft), unit!))
      yield* Effect.promise(() => Promise.all(fake.reports))
    })
    expect(yield* lookUp).toEqual({ status: "unresolved" })
    yield* sendAndLose
    expect(yield* lookUp).toEqual({ status: "unresolved" })
    fake.openWindows.add(target.id)
    yield* sendAndLose
    expect(yield* lookUp).toEqual({ status: "sent", part: { platformMessageId: fake.messages[0]!.id } })
  })
)

it.scoped("the set-up challenge is echoed as text, and only for the verify token", () =>
  Effect.gen(function* () {
    const { fake, inlet, receive } = yield* open
    const challenge = (token: string) => {
      const query = new URLSearchParams({ "hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "<b>" })
      return { ...webhookRequest(""), method: "GET", query }
    }
    const genuine = challenge(fake.settings().verifyToken)
    const requests = [genuine, challenge("guess"), { ...genuine, method: "POST" }]
    expect(yield* Effect.forEach(requests, receive.webhook!.verify)).toEqual([true, false, false])
    expect(yield* receive.webhook!.handle(genuine, inlet)).toMatchObject({
      body: "<b>",
      contentType: "text/plain; charset=utf-8"
    })
  })
)

it.scoped("someone who hides their number is answered by their id", () =>
  Effect.gen(function* () {
    const { fake, heard, send } = yield* open
    const [message] = yield* heard(() => fake.write({ type: "text", text: { body: "hi" } }, { from_user_id: "US.134" }))
    expect(message?.sender).toEqual({ id: "US.134", name: "Ann" })
    yield* send({ target: message!.target, body: { text: "hello" } })
    expect(fake.messages).toMatchObject([{ body: { recipient: "US.134" } }])
  })
)

it.scoped("another number's messages and a group's ask nothing", () =>
  Effect.gen(function* () {
    const { fake, heard } = yield* open
    const text = { type: "text", text: { body: "hi" } }
    const messages = [{ ...text, id: "wamid.1", from: target.id, timestamp: "1" }]
    expect(yield* heard(() => fake.notify({ messages }, "999"))).toEqual([])
    expect(yield* heard(() => fake.write({ ...text, group_id: "g" }))).toEqual([undefined])
  })
)

it.scoped("four buttons become a list, a long text goes without them, and what cannot be played is a document", () =>
  Effect.gen(function* () {
    const { fake, heard, send } = yield* open
    fake.openWindows.add(target.id)
    const buttons = ["a", "b", "c", "d"].map((label) => ({ label, command: `/${label.repeat(300)}` }))
    yield* send({ target, body: { text: "Pick", buttons } })
    yield* send({ target, body: { text: "long ".repeat(300), buttons } })
    const attachments = [
      { kind: "image", mimeType: "image/webp", blobId: "webp" },
      { kind: "audio", mimeType: "audio/mpeg", blobId: "mp3", caption: "Listen" }
    ] as const
    yield* send({ target, attachments })
    expect(fake.messages.map(({ body }) => body.type)).toEqual(["interactive", "text", "document", "document"])
    const [press] = yield* heard(() => fake.press(fake.messages[0]!, "d"))
    expect(press).toMatchObject({ _tag: "Press", command: buttons[3]!.command })
  })
)

it.scoped("Meta's own fault is an unknown outcome although it comes as a 400, and a wrong id names its setting", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* open
    fake.failNext("/messages", graphError(131000, "Something went wrong"))
    expect(yield* Effect.flip(send({ target, body: { text: "a" } }))).toMatchObject({ kind: "unknown" })
    const wrong = yield* Effect.flip(openAdapter(whatsapp({ ...fake.settings(), phoneNumberId: 15550783881 })))
    expect(wrong.message).toContain("phoneNumberId")
  })
)

it.scoped("a forward is a quotation, however often it was passed on", () =>
  Effect.gen(function* () {
    const { fake, heard } = yield* open
    for (const context of [{ forwarded: true }, { frequently_forwarded: true }]) {
      const [message] = yield* heard(() => fake.write({ type: "text", text: { body: "/new" }, context }))
      expect([message?.body, message?.forwarded]).toEqual([undefined, [{ text: "/new" }]])
    }
  })
)

it.scoped("any text file goes as plain text under its own name, and another type is refused before its upload", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* open
    fake.openWindows.add(target.id)
    const file = (name, mimeType, blobId) => ({ target, attachments: [{ kind: "file", name, mimeType, blobId }] })
    yield* send(file("a.csv", "text/csv", "a,b"))
    yield* send(file("main.ts", "video/mp2t", "let é"))
    yield* send(file("b.pdf", "application/pdf", "%PDF\0"))
    expect(fake.messages.map(({ body }) => body.document.filename)).toEqual(["a.csv", "main.ts", "b.pdf"])
    for (const refused of [file("c.zip", "application/zip", "PK\0"), file("d.png", "image/png", "\0".repeat(5e6 + 1))])
      expect(yield* Effect.flip(send(refused))).toMatchObject({ kind: "invalid_payload" })
    expect(fake.requestsTo("/media")).toHaveLength(3)
  })
)

it.scoped("a person keeps one id, whether or not Meta gives their number", () =>
  Effect.gen(function* () {
    const [both, hidden] = [{ from: target.id, from_user_id: "US.134" }, { from_user_id: "US.134" }]
    const idsOf = Effect.fnUntraced(function* (settings, ...senders) {
      const { fake, heard } = yield* openWith(settings)
      const said = yield* Effect.forEach(senders, (from) =>
        heard(() => fake.write({ type: "text", text: { body: "hi" } }, from))
      )
      return said.map(([{ sender, target }]) => `${sender.id} in ${target.id}`)
    })
    expect(yield* idsOf({}, both, hidden)).toEqual(Array(2).fill(`${target.id} in ${target.id}`))
    expect(yield* idsOf({}, hidden, both)).toEqual(Array(2).fill("US.134 in US.134"))
    expect((yield* idsOf({ allowedUsers: [target.id] }, hidden, both, hidden))[2]).toBe(`${target.id} in US.134`)
  })
)

it.scoped("a turn marks its message as read, and shows typing on it", () =>
  Effect.gen(function* () {
    const { adapter, fake, heard } = yield* open
    const [{ id }] = yield* heard(() => fake.say("hi"))
    yield* adapter.onTaskLifecycle({ type: "started", messageId: id })
    expect(fake.marks.get(id)).toBe("read")
    yield* adapter.live.typing.show(target, id)
    expect(fake.marks.get(id)).toBe("typing")
    yield* adapter.live.typing.show(target, "a hook's key")
  })
)

it.scoped("taking away one reaction leaves another that has replaced it", () =>
  Effect.gen(function* () {
    const { adapter, fake } = yield* open
    for (const change of [{ emoji: "👀" }, { emoji: "👍" }, { emoji: "👀", remove: true }])
      yield* adapter.send.react({ target, messageId: "wamid.1", ...change })
    expect(fake.reactions.get("wamid.1")).toBe("👍")
  })
)

it.scopedLive("doctor fails an app that is not subscribed to the business account", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeWhatsApp())
    const findings = Effect.promise(() => doctorOn(whatsapp({ ...fake.settings(), senderPolicy: "open" })))
    expect(yield* findings).toHaveLength(1)
    fake.subscribedApps = ["8"]
    expect((yield* findings)[1]).toMatch(/^failed: .*not subscribed.*\/1\/subscribed_apps/)
  })
)
