import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { ChannelError } from "postrider/channel-message"
import { twitch } from "postrider/channels/twitch"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { dropped, FakeTwitch } from "../../../support/FakeTwitch.js"
import { serve } from "../../../support/Serve.js"

const draft = { target: { kind: "group", id: "200" }, body: { text: "one\n\ntwo" } } as const

const bot = (more: object = {}, fake = new FakeTwitch()) =>
  Effect.gen(function* () {
    yield* serve(fake)
    const opened = yield* openAdapter(twitch({ ...fake.settings, groups: { streamer: {} }, ...more }))
    const { inlet, listen, normalize } = opened
    const connect = Effect.suspend(() => {
      const { beats } = inlet
      return Effect.tap(
        Effect.forkScoped(listen),
        eventually(() => inlet.beats > beats)
      )
    })
    const heard = (count: number) =>
      Effect.flatMap(
        eventually(() => inlet.events.length >= count),
        () => Effect.forEach(inlet.events, normalize)
      )
    return { ...opened, fake, connect, heard }
  })

describe("Twitch's token", () => {
  it.scopedLive("is renewed once when it has expired, with the refresh token that Twitch last gave", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      fake.accessTokens.clear()
      yield* Effect.all([send(draft), send(draft)], { concurrency: 2 })
      expect(fake.lines.map(({ text }) => text)).toEqual(["one two", "one two"])
      expect(fake.requestsTo("/token")).toHaveLength(2)
    })
  )

  it.scopedLive("says which setting or scope is wrong", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(bot({ clientSecret: "wrong" }))).message).toContain("`clientSecret`")
      expect((yield* Effect.flip(bot({ refreshToken: "wrong" }))).message).toContain("`refreshToken`")
      const readOnly = Object.assign(new FakeTwitch(), { scopes: ["user:read:chat"] })
      expect((yield* Effect.flip(bot({}, readOnly))).message).toContain("lacks user:write:chat")
      expect((yield* Effect.flip(bot({ groups: { "#Streamer": {} } }))).message).toContain("login in lower case")
    })
  )
})

describe("Twitch's refusals", () => {
  const date = "Sat, 01 Jan 2000 00:00:00 GMT"
  const tooMany = (remaining: string) =>
    ({
      kind: "answer",
      status: 429,
      headers: { date, "ratelimit-remaining": remaining, "ratelimit-reset": String(Date.parse(date) / 1000 + 12) }
    }) as const

  it.scopedLive("do not lose the answer to a question that a moderator deleted", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      yield* send({ ...draft, relation: { kind: "reply", replyToId: "deleted" } })
      expect(fake.lines).toMatchObject([{ text: "one two", replyToId: undefined }])
    })
  )

  it.scopedLive("are classed, inside a 200 too", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      for (const [fault, expected] of [
        [dropped("msg_duplicate"), { kind: "rate_limit", retryAfterMs: 30_000 }],
        [
          dropped("msg_rejected", "Held by AutoMod"),
          { kind: "permission", message: expect.stringContaining("AutoMod") }
        ],
        [tooMany("0"), { kind: "rate_limit", retryAfterMs: 12_000, scope: "account" }],
        [tooMany("799"), { kind: "rate_limit", retryAfterMs: 30_000, scope: undefined }]
      ] as const) {
        fake.failNext("/chat/messages", fault)
        expect(yield* Effect.flip(send(draft))).toMatchObject(expected)
      }
    })
  )
})

describe("Twitch's EventSub", () => {
  it.scopedLive("moves to a new socket without subscribing again or missing what the old one got", () =>
    Effect.gen(function* () {
      const { fake, connect, heard } = yield* bot()
      yield* connect
      fake.whileMoving = () => fake.say("during")
      fake.say("before")
      fake.askToMove()
      yield* heard(2)
      fake.say("after")
      expect((yield* heard(3)).map((message) => message?.body?.text)).toEqual(["before", "during", "after"])
      expect(fake.subscriptions).toHaveLength(2)
      yield* eventually(() => fake.sockets.size === 1)
    })
  )

  it.scopedLive("keeps an event that could not be stored for the next connection", () =>
    Effect.gen(function* () {
      const { fake, connect, heard, inlet } = yield* bot()
      const listening = yield* connect
      const { deliver } = inlet
      inlet.deliver = () => Effect.fail(new ChannelError({ kind: "transient", message: "The disk is full" }))
      fake.say("once only")
      yield* Effect.flip(Fiber.join(listening))
      inlet.deliver = deliver
      yield* connect
      fake.say("next")
      expect((yield* heard(2)).map((message) => message?.body?.text)).toEqual(["once only", "next"])
    })
  )

  it.scopedLive("joins the channels that it may, fails if there are none, and ends on a revocation", () =>
    Effect.gen(function* () {
      const { fake, connect, listen } = yield* bot({ join: ["other", "nobody", 200] })
      fake.bannedIn.add("400")
      const listening = yield* connect
      expect(fake.subscriptions.map(({ condition }) => condition.broadcaster_user_id)).toEqual(["200", "200"])
      fake.revoke("200", "authorization_revoked")
      expect((yield* Effect.flip(Fiber.join(listening))).message).toContain("authorization_revoked")
      fake.bannedIn.add("200")
      expect((yield* Effect.flip(listen)).message).toContain("Twitch has no channel nobody")
    })
  )

  it.scopedLive("stays in the other channels when one bans the bot, and tells doctor of one that does not exist", () =>
    Effect.gen(function* () {
      const { fake, adapter, connect, heard } = yield* bot({ join: ["other", "nobody"] })
      expect(yield* adapter.checkSetup!).toMatchObject([{ detail: "Twitch has no channel nobody" }])
      yield* connect
      fake.revoke("400", "chat_user_banned")
      yield* heard(1)
      fake.say("still here?")
      expect(yield* heard(2)).toMatchObject([
        { _tag: "BotRemoved", target: { id: "400" } },
        { body: { text: "still here?" } }
      ])
    })
  )

  it.scopedLive("reads a reply to the bot as a mention, and skips another channel's shared chat", () =>
    Effect.gen(function* () {
      const { fake, connect, heard } = yield* bot()
      yield* connect
      const { id } = fake.say("Done.", { from: "100" })
      fake.say("/new", { replyToId: id })
      fake.say("@helper hi", { extra: { source_broadcaster_user_id: "400" } })
      expect(yield* heard(3)).toMatchObject([
        { sender: { isSelf: true } },
        { body: { text: "/new" }, mentioned: true, target: { id: "200", spaceId: "streamer" } },
        undefined
      ])
    })
  )
})
