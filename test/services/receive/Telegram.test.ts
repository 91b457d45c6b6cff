/** The real core and the real adapter, over HTTP and in real time. */
import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Logger } from "effect"
import { Channels, EchoAgent, Lifecycle, MemoryState, Receive, State } from "postrider"
import { telegram } from "postrider/channels/telegram"
import { startLife } from "../../../src/programs/testing/Life.js"
import { eventually } from "../../support/Eventually.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram, telegramError } from "../../support/FakeTelegram.js"
import { serve } from "../../support/Serve.js"

const open = { senderPolicy: "open", groupPolicy: "open", streaming: "off", typing: false, pacing: false }

const withBot = (name, body) =>
  it.scopedLive(name, () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeTelegram())
      const lasting = yield* Layer.build(Layer.merge(MemoryState.layer, Lifecycle.layer))
      const start = Effect.fn(function* (server = fake, agent = {}) {
        const tg = telegram({ ...open, ...server.settings, pollTimeout: "1s" })
        const own = yield* Layer.build(Layer.merge(Channels.layer({ tg }), EchoAgent.layer(agent)))
        const life = yield* startLife(Context.merge(lasting, own), (store) => store)
        yield* Effect.addFinalizer(() => life.end)
        const { health } = Context.get(life.services, Receive)
        const becomes = (status) =>
          Effect.promise(() => until(() => Effect.runSync(health).find((each) => each.status === status)))
        return { kill: life.end, stop: life.stop, becomes }
      })
      const shows = (server, texts) =>
        Effect.map(
          eventually(() => server.texts().length >= texts.length && server.pending.length === 0),
          () => expect(server.texts()).toEqual(texts)
        )
      yield* Effect.gen(() => body({ fake, start, shows, state: Context.get(lasting, State) }))
    }).pipe(Effect.provide(Logger.remove(Logger.defaultLogger)))
  )

describe.concurrent("on Telegram", () => {
  withBot("a poll that hangs is given up, health shows it, and what waited is answered once", function* (bot) {
    bot.fake.failNext("getUpdates", { kind: "hang" })
    bot.fake.say({ chatId: 1, text: "waiting" })
    const gateway = yield* bot.start()
    expect((yield* gateway.becomes("failing")).error).toContain("timed out")
    yield* gateway.becomes("receiving")
    yield* bot.shows(bot.fake, ["waiting"])
    const [hung, next] = bot.fake.requestsTo("getUpdates")
    expect(next.connection).not.toBe(hung.connection)
  })

  withBot("a 409 is named in health, which mends only when a poll succeeds", function* ({ fake, start }) {
    fake.failNext("getUpdates", telegramError(409, "Conflict: terminated by other getUpdates request"), 1000)
    const gateway = yield* start()
    const { since, error } = yield* gateway.becomes("failing")
    expect(error).toContain("Conflict")
    yield* eventually(() => fake.requestsTo("getUpdates").length > 1)
    expect((yield* gateway.becomes("failing")).since).toBe(since)
    fake.clearFaults()
    yield* gateway.becomes("receiving")
  })

  withBot("another bot, or a new token, is heard from its first message", function* ({ fake, start, shows }) {
    const first = yield* start()
    fake.say({ chatId: 1, text: "for A" })
    yield* shows(fake, ["for A"])
    yield* first.stop

    const other = yield* serve(new FakeTelegram({ id: 77 }))
    other.say({ chatId: 1, text: "for B" })
    const second = yield* start(other)
    yield* shows(other, ["for B"])
    yield* second.stop

    fake.token = `${fake.token}Renewed`
    fake.say({ chatId: 1, text: "for A again" })
    yield* start()
    yield* shows(fake, ["for A", "for A again"])
  })

  withBot("an update whose id went down is answered once", function* ({ fake, start, shows }) {
    yield* start()
    fake.say({ chatId: 1, text: "high" })
    yield* shows(fake, ["high"])
    yield* eventually(() =>
      fake
        .requestsTo("getUpdates")
        .slice(1)
        .some((poll) => !poll.json().offset)
    )
    fake.nextUpdateId = 5
    fake.say({ chatId: 1, text: "low" })
    yield* shows(fake, ["high", "low"])
    expect(fake.requestsTo("getUpdates").at(-1).json().offset ?? 6).toBe(6)
  })

  withBot("100 updates that were confirmed just before a kill are all answered", function* ({ fake, start, shows }) {
    const texts = Array.from({ length: 100 }, (_, n) => `question ${n}`)
    texts.forEach((text, n) => fake.say({ chatId: n + 1, text }))
    const first = yield* start(fake, { delayMs: 3_600_000 })
    yield* eventually(() => fake.pending.length === 0)
    yield* first.kill
    expect(fake.texts()).toEqual([])
    yield* start()
    yield* shows(fake, texts)
  })

  withBot("an answer goes to its topic, General too, and to no other if that is gone", function* (bot) {
    const { fake, state } = bot
    const mention = { entities: [{ type: "mention", offset: 0, length: 14 }] }
    for (const threadId of [1, 8, 9]) fake.say({ chatId: -100, threadId, text: "@postrider_bot hi", extra: mention })
    fake.chats.open(-100).topics.delete(9)
    yield* bot.start()
    const failed = Effect.map(state.outbox.list({ status: "failed", limit: 5 }), ({ items }) => items.length)
    yield* eventually(() => fake.visible().length === 2)
    yield* Effect.promise(() => until(() => Effect.runPromise(failed)))
    expect(
      fake
        .visible()
        .map(({ chatId, threadId }) => `${chatId}/${threadId ?? "General"}`)
        .toSorted()
    ).toEqual(["-100/8", "-100/General"])
  })
})
