import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Logger, LogLevel, type Scope } from "effect"
import { wechat } from "postrider/channels/wechat"
import * as UndiciHttp from "../../../../src/services/internal/http/UndiciHttp.js"
import { linkTo, mapStore, openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeWeChat } from "../../../support/FakeWeChat.js"
import { serve } from "../../../support/Serve.js"

/** A fake, and gateways on it that share one table of secrets. */
const setUp = Effect.gen(function* () {
  const fake = yield* serve(new FakeWeChat())
  const http = yield* UndiciHttp.make
  const kept = new Map<string, string>()
  const channel = (more: { verifyCode?: string } = {}) => {
    const { configure } = wechat({ ...fake.settings, ...more })
    return {
      configure: (name: string) =>
        Effect.map(configure(name), (configured): typeof configured => ({
          ...configured,
          open: (host) => configured.open({ ...host, secrets: mapStore(kept) })
        }))
    }
  }
  const start = (more?: { verifyCode?: string }) =>
    Effect.flatMap(channel(more).configure("test"), ({ open, settings }) =>
      open({
        name: "test",
        settings,
        http,
        store: mapStore(),
        secrets: mapStore(),
        linkTo,
        isAllowed: () => Effect.succeed(true)
      })
    )
  return { fake, kept, channel, start }
})

const loggedIn = Effect.gen(function* () {
  const { fake, kept, channel, start } = yield* setUp
  yield* Effect.flip((yield* start()).account)
  yield* eventually(() => kept.has("login") && !kept.has("code"))
  const bot = yield* openAdapter(channel())
  const listening = yield* Effect.forkScoped(bot.listen)
  const hear = (text: string) => {
    const count = bot.inlet.events.length
    fake.say(text)
    return eventually(() => bot.inlet.events.length > count)
  }
  const message = { target: { kind: "direct", id: fake.userId }, body: { text: "answer" } } as const
  return { fake, kept, channel, listening, hear, message, ...bot }
})

const test = <E>(name: string, body: () => Effect.Effect<void, E, Scope.Scope>) =>
  it.scopedLive(name, () => Logger.withMinimumLogLevel(body(), LogLevel.None))

it.scopedLive("shows the login's link in the error and the log, and keeps the token that a scan brings", () => {
  const log: Array<string> = []
  return Effect.gen(function* () {
    const { fake, kept, start } = yield* setUp
    fake.scan = ["scaned_but_redirect", "confirmed"]
    const error = yield* Effect.flip((yield* start()).account)
    expect(error).toMatchObject({ kind: "auth", message: expect.stringContaining("https://liteapp.invalid/q/qr1") })
    yield* eventually(() => kept.get("login")?.includes(fake.token))
    expect(log[0]).toContain("https://liteapp.invalid/q/qr1")
    expect(log.join()).not.toContain(fake.token)
    expect(yield* (yield* start()).account).toEqual({ id: fake.botId })
    expect(fake.requestsTo("get_bot_qrcode")).toHaveLength(1)
  }).pipe(
    Effect.provide(
      Logger.replace(
        Logger.defaultLogger,
        Logger.make(({ message }) => log.push(String(message)))
      )
    )
  )
})

test("replaces a code that has expired", () =>
  Effect.gen(function* () {
    const { fake, start } = yield* setUp
    fake.scan = ["expired", "wait"]
    const advice = Effect.flip((yield* start()).account)
    const { message } = yield* Effect.repeat(Effect.delay(advice, 5), {
      until: ({ message }) => !message.includes("qr1")
    })
    expect(message).toContain("/q/qr2")
  }))

test("asks for the phone's number, and finishes the same login after a restart with it", () =>
  Effect.gen(function* () {
    const { fake, kept, start } = yield* setUp
    fake.scan = ["need_verifycode"]
    const asked = Effect.flatMap(start(), ({ account }) =>
      Effect.repeat(Effect.delay(Effect.flip(account), 5), { until: ({ message }) => message.includes("`verifyCode`") })
    )
    yield* Effect.scoped(asked)
    yield* Effect.flip((yield* start({ verifyCode: fake.verifyCode })).account)
    yield* eventually(() => kept.has("login"))
    expect(fake.requestsTo("get_bot_qrcode")).toHaveLength(1)
  }))

test("starts a new login when the old one ends, and drops the old bot's cursor", () =>
  Effect.gen(function* () {
    const { fake, kept, hear, listening, listen, inlet, adapter } = yield* loggedIn
    yield* hear("before")
    yield* Fiber.interrupt(listening)
    Object.assign(fake, { token: "the-second-token", botId: "other@im.bot" })
    expect((yield* Effect.flip(adapter.probe)).message).toContain("/q/qr2")
    yield* eventually(() => kept.get("login")?.includes("the-second-token"))
    yield* Effect.forkScoped(listen)
    yield* hear("after")
    expect(atob((yield* inlet.cursor)!.split(" ")[1]!)).toContain("other@im.bot")
  }))

test("keeps 64-bit ids exact, and leaves long numbers in the text alone", () =>
  Effect.gen(function* () {
    const { hear, inlet, normalize, send, message } = yield* loggedIn
    const text = 'say \\"message_id": 18000000000000000009, please'
    yield* hear(text)
    yield* hear("two")
    expect(yield* Effect.forEach(inlet.events, normalize)).toMatchObject([
      { id: "18000000000000000001", body: { text } },
      { id: "18000000000000000002" }
    ])
    expect(yield* send(message)).toMatchObject([{ platformMessageId: "18000000000000000003" }])
  }))

test("sends with the stored context token after a restart", () =>
  Effect.gen(function* () {
    const { fake, hear, channel, message } = yield* loggedIn
    yield* hear("question")
    yield* (yield* openAdapter(channel())).send(message)
    expect(fake.messages).toMatchObject([{ text: "answer" }])
  }))

test("waits while a context is used up, but not for a message that a new context does not help", () =>
  Effect.gen(function* () {
    const { fake, hear, send, message } = yield* loggedIn
    const refusal = Effect.suspend(() => {
      fake.allowance = 0
      return Effect.map(Effect.flip(send(message)), ({ kind }) => kind)
    })
    yield* hear("one")
    expect([yield* refusal, yield* refusal]).toEqual(["rate_limit", "rate_limit"])
    yield* hear("two")
    expect(yield* refusal).toBe("transient")
  }))

test("does not take a success with no id for a delivery", () =>
  Effect.gen(function* () {
    const { fake, hear, send, message } = yield* loggedIn
    yield* hear("question")
    fake.failNext("sendmessage", { kind: "answer", json: { ret: 0 } })
    expect((yield* Effect.flip(send(message))).kind).toBe("unknown")
  }))

test("a reply brings the picture that an older client sends along with it", () =>
  Effect.gen(function* () {
    const { fake, normalize, receive } = yield* loggedIn
    const ref_msg = { message_item: { type: 2, image_item: { media: fake.host(Buffer.from("JFIF")) } } }
    const item_list = [{ type: 1, text_item: { text: "why?" }, ref_msg }]
    const { relation } = yield* normalize({ message_id: "7", message_type: 1, from_user_id: fake.userId, item_list })
    expect(String(Buffer.from(yield* receive.download!(relation.quote.attachments[0], 100)))).toBe("JFIF")
  }))
