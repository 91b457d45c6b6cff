import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Access, Agent, Lifecycle, MemoryState, Send, State } from "postrider"
import { simulate, TestGateway } from "postrider/testing"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { generate } from "../../../src/programs/testing/simulation/Generate.js"
import { play } from "../../../src/programs/testing/simulation/Play.js"
import { makeState } from "../../../src/services/State.js"
import shrunkScenarios from "../../fixtures/shrunk-scenarios.json" with { type: "json" }

it.live("the guarantees hold in seeded histories on SQLite", () =>
  Effect.map(simulate({ seeds: 30 }), (histories) => expect(histories).toBe(30))
)

it.live("the guarantees hold on three nodes that stop, crash and lose the store", () =>
  Effect.map(simulate({ seeds: 12, nodes: 3, state: MemoryState.layer }), (histories) => expect(histories).toBe(12))
)

it.live("the guarantees hold with a crash before and after every commit and call of a streamed answer", () =>
  Effect.gen(function* () {
    const say = { do: "say", id: "m0", from: "ann", target: { kind: "direct", id: "ann" }, text: "ask-m0-please" }
    const steps = [{ ...say, moves: ["words", 1000, "pages"], finale: "answer", afterMs: 0 }]
    const base = generate(1)
    const scenario = { ...base, settings: { ...base.settings, streaming: "partial" }, steps, faults: [] }
    expect(yield* simulate({ scenarios: [scenario], crashEverywhere: true, state: MemoryState.layer })).toBeGreaterThan(
      20
    )
  })
)

it.live("steps and an approval hold with a crash before and after every commit and call", () =>
  Effect.gen(function* () {
    const say = { do: "say", from: "ann", target: { kind: "direct", id: "ann" }, moves: [], finale: "answer" }
    const steps = [
      {
        ...say,
        id: "m0",
        text: "ask-m0-please",
        moves: ["words", "tool", "approval", "words"],
        usesSteps: true,
        afterMs: 0
      },
      { ...say, id: "m1", text: "/approve", afterMs: 2000 }
    ]
    const scenario = { ...generate(1), goesOn: true, downMs: 0, storeLatencyMs: 0, steps, faults: [] }
    const histories = yield* simulate({ scenarios: [scenario], crashEverywhere: true, state: MemoryState.layer })
    expect(histories).toBeGreaterThan(30)
  })
)

it.live("they hold where a /cancel follows a change of route", () =>
  Effect.map(simulate({ seed: 223, seeds: 1 }), (histories) => expect(histories).toBe(1))
)

it.live("they hold when listeners are hostile and the agent streams its text", () =>
  Effect.gen(function* () {
    const scenario = { ...generate(70), hostileListeners: true }
    expect(yield* simulate({ scenarios: [scenario], shrink: false })).toBe(1)
  })
)

it.live("a seed replays the same history, however long the store really takes", () =>
  Effect.gen(function* () {
    yield* simulate({ seeds: 0 })
    const store = makeStore()
    const slow = { ...store, commit: (commit) => Effect.delay(store.commit(commit), 1) }
    const lines = (seed, on) => Effect.map(play(generate(seed), on), ({ history }) => history.lines())
    const first = yield* lines(7, store)
    expect(first.length).toBeGreaterThan(30)
    expect(yield* lines(7, slow)).toEqual(first)
    expect(yield* lines(8, store)).not.toEqual(first)
  })
)

it.live("a store that loses answers is caught, and the failure shrinks and names its seed", () =>
  Effect.gen(function* () {
    const store = makeStore()
    const state = Layer.succeed(
      State,
      makeState({
        ...store,
        lane: (table, ...rest) => (table === "outbox" ? Effect.succeed([]) : store.lane(table, ...rest))
      })
    )
    const failure = yield* Effect.flip(simulate({ state }))
    expect(failure.message).toContain(`Seed ${failure.seed} breaks a guarantee`)
    expect(failure.message).toContain("is still")
    expect(failure.scenario.steps.length).toBeLessThan(generate(failure.seed).steps.length)
  })
)

it.live("a host's own agent, access rule and listener are the ones that run", () =>
  Effect.gen(function* () {
    const [senders, heard] = [new Set(), new Set()]
    const layer = Layer.mergeAll(
      Agent.fromEffect(({ sender }) =>
        Effect.as(
          Effect.delay(
            Effect.sync(() => senders.add(sender.id)),
            500
          ),
          "Hello"
        )
      ),
      // It fails the first time that it is asked about each message.
      Layer.sync(Access, () => {
        const asked = new Set()
        return {
          admit: ({ message: { id, sender } }) =>
            asked.size < asked.add(id).size
              ? Effect.fail("The directory is away")
              : Effect.succeed(sender.id === "ann" ? { kind: "admit" } : { kind: "ignore" })
        }
      }),
      Lifecycle.listener({ onTaskLifecycle: ({ type }) => void heard.add(type) })
    )
    yield* simulate({ seeds: 10, layer, state: MemoryState.layer })
    expect([...senders]).toEqual(["ann"])
    expect(heard).toContain("completed")
  })
)

it.effect("a store that is in use is refused", () =>
  Effect.gen(function* () {
    yield* Send.send({ channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "mine" } })
    const error = yield* Effect.flip(simulate({ state: Layer.succeed(State, yield* State) }))
    expect(error.message).toContain("empty store")
  }).pipe(Effect.provide(TestGateway.layer()))
)

/**
 * Each was shrunk from a history that fails when its fix is taken out. A fault strikes the nth commit or call, and a
 * change to the gateway can move that, so each is also played with its faults a little earlier and later.
 */
it.live.each(Object.entries(shrunkScenarios))("%s", ([, shrunk]) => {
  const moved = (by) => ({ ...shrunk, faults: shrunk.faults.map((fault) => ({ ...fault, at: fault.at + by })) })
  const scenarios = (shrunk.faults.length === 0 ? [0] : [0, -1, 1, -2, 2, -3, 3]).map(moved)
  return Effect.map(simulate({ scenarios, shrink: false }), (held) => expect(held).toBe(scenarios.length))
})
