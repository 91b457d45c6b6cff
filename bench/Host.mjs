// The library's side: each scenario is a small host, run in a process of its own. It prints its result as JSON.
import { join } from "node:path"
import { Effect, Layer } from "effect"
import { Agent, Channels, Lifecycle, Ownership, Postrider, Send, SqliteState } from "../dist/index.js"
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
