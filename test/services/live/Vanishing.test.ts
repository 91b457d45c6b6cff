import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { scenario } from "../../programs/turn/Scenario.js"

const live = { edit: true, delete: true, nativeStream: true }

scenario(
  "a stream that vanishes is written again while the agent is quiet, and its final is a send",
  {
    agent: (_, emit) => Effect.zipRight(emit({ type: "text", text: "So far" }), Effect.sleep("100 seconds")),
    settings: { streaming: "native" },
    platform: { capabilities: { live }, streamVanishesAfterMs: 30_000 }
  },
  function* (qa) {
    yield* qa.inject("go")
    yield* qa.advance("200 seconds")
    const times = [...qa.calls("edit"), ...qa.calls("send")].map(({ at }) => at)
    const gaps = times.slice(1).map((at, index) => at - times[index])
    expect(Math.max(...gaps)).toBeLessThan(25_000)
    expect(times.length).toBeLessThan(10)
    expect([times.at(-1), yield* qa.visible()]).toEqual([100_000, ["So far"]])
  }
)
