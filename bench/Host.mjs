// The library's side: each scenario is a small host, run in a process of its own. It prints its result as JSON.
import { join } from "node:path"
import { Effect, Layer, Logger, LogLevel } from "effect"
import { Agent, Channels, Lifecycle, Ownership, Postrider, Send, SqliteState, State } from "../dist/index.js"
import { telegram } from "../dist/layers/channels/telegram/index.js"
import { QaPlatform } from "../dist/testing.js"
import { token } from "./BotApi.mjs"

const [scenario, dir, size] = process.argv.slice(2)
const count = Number(size)
const state = SqliteState.layer({ filename: join(dir, "state.db") })
const numbers = (length) => Array.from({ length }, (_, index) => index)
const message = (channel, chat, text) => ({ channel, target: { kind: "direct", id: String(chat) }, body: { text } })

const timed = (effect) =>
  Effect.suspend(() => {
    const [began, cpu] = [performance.now(), process.cpuUsage()]
    return Effect.map(effect, () => {
      const { user, system } = process.cpuUsage(cpu)
      return { seconds: (performance.now() - began) / 1000, cpuMs: (user + system) / 1000 }
    })
  })

const scenarios = {
  /** 500 callers, each sending to its own chat and waiting for each receipt. */
  send: () =>
    timed(
      Effect.forEach(
        numbers(500),
        (chat) =>
          Effect.forEach(numbers(count / 500), (index) => Send.send(message("qa", chat, `note ${index}`)), {
            discard: true
          }),
        { concurrency: "unbounded" }
      )
    ).pipe(
      Effect.map(({ seconds }) => ({ perSecond: count / seconds })),
      Effect.provide(
        Layer.provide(Send.layer, [state, Channels.layer({ qa: new QaPlatform().channel({ pacing: false }) })])
      )
    ),

  /** Stores intents, each for its own chat, and delivers none. */
  backlog: () =>
    Effect.forEach(numbers(count), (chat) => Send.enqueue(message("bench", chat + 1, "pending")), {
      concurrency: 1000,
      discard: true
    }).pipe(
      Effect.as({}),
      Effect.provide(
        Layer.provide(Send.layer, [
          state,
          Ownership.layerGuest,
          Channels.layer({ bench: telegram({ token, apiRoot: "http://127.0.0.1:1" }) })
        ])
      )
    ),

  /** The heap at rest, before and after many turns. One in fifty hangs until its time is up, and one is cleared. */
  growth: () => {
    const platform = new QaPlatform()
    const agent = Agent.fromEffect(({ text }) => (text === "hang" ? Effect.never : Effect.succeed(text)))
    const channels = Channels.layer({ qa: platform.channel({ turnTimeout: "1 second" }) })
    const say = (chat, text) => platform.inject({ text, id: `${chat} ${text}`, target: { kind: "direct", id: chat } })
    const heapAfter = Effect.fnUntraced(function* (name, turns) {
      const state = yield* State
      const untilIdle = Effect.repeat(Effect.delay(state.inbox.counts, 50), {
        until: (counts) => counts.length === 0 && platform.acknowledged === platform.events.length
      })
      for (const index of numbers(turns)) {
        say(`${name} ${index}`, index % 50 < 2 ? "hang" : "hello")
        if (index % 50 === 0) say(`${name} ${index}`, "/clear")
        if (index % 2500 === 2499) yield* untilIdle
      }
      yield* Effect.sleep("25 seconds")
      // The platform's own records are not the gateway's.
      for (const records of [platform.calls, platform.messages]) records.length = 0
      platform.events.fill(undefined)
      gc()
      return process.memoryUsage().heapUsed / 2 ** 20
    })
    return Effect.all({ beforeMb: heapAfter("first", 2500), afterMb: heapAfter("then", count) }).pipe(
      Effect.provide(Layer.provideMerge(Postrider.layer, Layer.mergeAll(state, agent, channels))),
      Logger.withMinimumLogLevel(LogLevel.Error)
    )
  },

  /** Each chat's agent writes 100 chunks of Markdown over five seconds, with previews on. */
  streams: () => {
    const platform = new QaPlatform()
    const done = Effect.unsafeMakeLatch()
    let completed = 0
    const agent = Agent.fromEffect((_, emit) =>
      Effect.forEach(
        numbers(100),
        (index) => Effect.delay(emit({ type: "text", text: `Step **${index}** is done. ` }), 50),
        { discard: true }
      )
    )
    const listener = Lifecycle.listener({
      onTaskLifecycle: ({ type }) => (type === "completed" && ++completed === count ? done.open : undefined)
    })
    const ask = Effect.sync(() =>
      numbers(count).map((chat) => platform.inject({ text: "go", target: { kind: "direct", id: String(chat) } }))
    )
    return timed(Effect.zipRight(ask, done.await)).pipe(
      Effect.provide(
        Layer.provide(Postrider.layer, [state, agent, listener, Channels.layer({ qa: platform.channel() })])
      )
    )
  }
}

console.log(JSON.stringify(await Effect.runPromise(scenarios[scenario]())))
