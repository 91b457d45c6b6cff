import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import * as EchoAgent from "../../../src/layers/agents/EchoAgent.js"
import { openSession, turnOf } from "../../support/AgentTurns.js"

it.effect("the echo agent answers with its prompt as one chunk, after its delay", () =>
  Effect.gen(function* () {
    const agent = EchoAgent.make({ delayMs: 300 })
    expect(yield* openSession(agent, "kept")).toBe("kept")
    const { run, events } = turnOf(agent, "kept", "hello")
    yield* Effect.fork(run)
    yield* TestClock.adjust(299)
    expect(events).toEqual([])
    yield* TestClock.adjust(1)
    expect(events).toEqual([{ type: "text", text: "hello" }])
  })
)

it("the echo agent does not wait when it has no delay", () => {
  expect(Effect.runSync(turnOf(EchoAgent.make(), "s", "hello").run)).toBe("hello")
})
