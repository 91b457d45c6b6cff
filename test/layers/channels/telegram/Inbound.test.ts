import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { ChannelError } from "../../../../src/channel-message.js"
import { telegram } from "../../../../src/layers/channels/telegram/index.js"
import { mapStore, openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { telegramError } from "../../../support/FakeTelegram.js"
import { withDeadlines } from "../Deadlines.js"
import { direct, openBot } from "./Bot.js"

const diskFull = () => new ChannelError({ kind: "transient", message: "disk full" })
const url = "https://gateway.invalid/webhooks/test"

describe.concurrent("polling", () => {
  it.scopedLive("confirms a backlog only once it is stored", () =>
    Effect.gen(function* () {
      const { fake, receive, inlet, listen } = yield* openBot()
      const updates = Array.from({ length: 250 }, (_, n) => fake.say({ chatId: 1, text: `${n}` }).update.update_id)
      yield* Effect.flip(receive.listen!({ ...inlet, deliver: diskFull }))
      expect(fake.pending).toHaveLength(250)
      yield* Effect.forkScoped(listen)
      yield* eventually(() => fake.pending.length === 0)
      expect(inlet.events).toMatchObject(updates.map((update_id) => ({ update_id })))
    })
  )

  it.scopedLive("hears an id that went down, whether it was running or stopped at the time", () =>
    Effect.gen(function* () {
      const { fake, inlet, listen } = yield* withDeadlines(openBot({ pollTimeout: "1s" }), () => undefined)
      fake.say({ chatId: 1, text: "high" })
      const running = yield* Effect.fork(listen)
      yield* eventually(() => fake.requestsTo("getUpdates").length === 3)
      expect(fake.requestsTo("getUpdates").map((poll) => poll.json().offset)).toEqual([undefined, 1001, undefined])
      fake.nextUpdateId = 500
      fake.say({ chatId: 1, text: "low" })
      yield* eventually(() => inlet.events.length === 2 && fake.pending.length === 0)
      yield* Fiber.interrupt(running)

      fake.nextUpdateId = 5
      fake.say({ chatId: 1, text: "lower" })
      yield* Effect.forkScoped(listen)
      yield* eventually(() => fake.pending.length === 0)
      expect(inlet.events).toMatchObject([{ update_id: 1000 }, { update_id: 500 }, { update_id: 5 }])
    })
  )

  it.scopedLive("gives up a poll that hangs, and its connection", () =>
    Effect.gen(function* () {
      // The poll's own deadline of three seconds, cut to a third.
      const third = ({ timeoutMs }) => timeoutMs && timeoutMs / 3
      const { fake, inlet, listen } = yield* withDeadlines(openBot({ pollTimeout: "1s" }), third)
      fake.failNext("getUpdates", { kind: "hang" })
      expect((yield* Effect.flip(listen)).message).toContain("timed out after 1000 ms")
      yield* eventually(() => fake.requestsTo("getUpdates")[0]?.closed.aborted)
      expect(inlet.beats).toBe(0)
    })
  )

  it.scopedLive("names a second poller as a conflict, and does not look alive", () =>
    Effect.gen(function* () {
      const { fake, inlet, listen } = yield* openBot()
      fake.failNext("getUpdates", telegramError(409, "Conflict: terminated by other getUpdates request"))
      expect(yield* Effect.flip(listen)).toMatchObject({
        kind: "conflict",
        message: expect.stringContaining("Conflict")
      })
      expect(inlet.beats).toBe(0)
    })
  )

  it.scopedLive("removes its own old webhook, but not another program's", () =>
    Effect.gen(function* () {
      const { fake } = yield* openBot()
      const store = mapStore()
      const hooked = yield* openAdapter(telegram({ ...fake.settings, webhook: { url } }), store)
      const polling = yield* openAdapter(telegram(fake.settings), store)
      yield* Effect.raceFirst(
        hooked.listen,
        eventually(() => hooked.inlet.beats)
      )

      fake.webhook = { url: "https://other.invalid" }
      expect((yield* Effect.flip(polling.listen)).message).toContain("another program")
      fake.webhook.url = url
      yield* Effect.raceFirst(
        polling.listen,
        eventually(() => polling.inlet.beats)
      )
      expect(fake.webhook).toBeUndefined()
    })
  )

  it.scopedLive("stops a pressed button spinning", () =>
    Effect.gen(function* () {
      const { fake, send, listen } = yield* openBot()
      yield* send({ target: direct, body: { text: "Run?", buttons: [{ label: "Yes", command: "/yes" }] } })
      const { update } = fake.press(fake.visible()[0]!, "Yes")
      yield* Effect.forkScoped(listen)
      const answer = yield* eventually(() => fake.requestsTo("answerCallbackQuery")[0])
      expect(answer.json()).toEqual({ callback_query_id: update.callback_query!.id })
    })
  )
})

describe("the webhook", () => {
  it.scopedLive("is registered with a secret, which alone lets a request in", () =>
    Effect.gen(function* () {
      const { fake, receive, listen } = yield* openBot({ webhook: { url } })
      yield* Effect.forkScoped(listen)
      const hook = yield* eventually(() => fake.webhook)
      expect(hook.url).toBe(url)
      const verdicts = yield* Effect.forEach([hook.secret!, "guess", ""], (secret) =>
        receive.webhook!.verify(webhookRequest("{}", { "x-telegram-bot-api-secret-token": secret }))
      )
      expect(verdicts).toEqual([true, false, false])
    })
  )

  it.scopedLive("answers 200 only for what is stored", () =>
    Effect.gen(function* () {
      const { fake, receive, inlet } = yield* openBot({ webhook: { url } })
      const { handle } = receive.webhook!
      const request = webhookRequest(JSON.stringify(fake.say({ chatId: 1, text: "hi" }).update))
      expect((yield* Effect.flip(handle(request, { ...inlet, deliver: diskFull }))).kind).toBe("transient")
      expect((yield* Effect.flip(handle(webhookRequest("{}"), inlet))).kind).toBe("invalid_payload")
      expect(yield* handle(request, inlet)).toEqual({ status: 200 })
      expect(inlet.events).toMatchObject([{ message: { text: "hi" } }])
    })
  )

  it.scopedLive("fails with Telegram's reason while updates cannot reach it", () =>
    Effect.gen(function* () {
      const { fake, listen } = yield* openBot({ webhook: { url } })
      const result = { url, pending_update_count: 3, last_error_date: 1, last_error_message: "SSL error" }
      fake.failNext("getWebhookInfo", { kind: "answer", json: { ok: true, result } })
      expect((yield* Effect.flip(listen)).message).toBe("Telegram cannot deliver to the webhook: SSL error")
    })
  )

  it.effect("refuses a secret that Telegram would, without showing it", () =>
    Effect.gen(function* () {
      const { message } = yield* Effect.flip(
        telegram({ token: "1:a", webhook: { url, secret: "a b!" } }).configure("ops")
      )
      expect(message).toMatch(/^channels.ops.webhook.secret: .*up to 256 letters/)
      expect(message).not.toContain("a b!")
    })
  )
})
