import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as SqliteState from "../../../layers/state/SqliteState.js"
import { StoreError } from "../../../schema/Failure.js"
import { State } from "../../../services/State.js"
import type { StoreService } from "../../../services/Store.js"
import type { HostLayer } from "../Life.js"
import { warmUp } from "../TestGateway.js"
import { bounds, grammar, observers } from "./checks/Conduct.js"
import type { Check } from "./checks/Evidence.js"
import { acknowledgement, answers, closedByDefault, outcomes } from "./checks/Inbound.js"
import { lasting } from "./checks/Lasting.js"
import { inOnePlace } from "./checks/Nodes.js"
import { intentFirst, ladder, orderAndAddress } from "./checks/Outbound.js"
import { keepsItsAgent } from "./checks/Routing.js"
import { visibleOnce } from "./checks/Screen.js"
import { generate } from "./Generate.js"
import { generateCluster } from "./GenerateCluster.js"
import { type Played, play } from "./Play.js"
import type { Fault, Scenario } from "./Scenario.js"

export interface SimulationOptions<E> {
  /** The first seed. 1 if absent. */
  readonly seed?: number
  /** How many seeds to play, counting up. 100 if absent. */
  readonly seeds?: number
  /** Plays each seed on a cluster of this many nodes, and not on a lone gateway. */
  readonly nodes?: number | undefined
  /** Plays these, and no seeds. */
  readonly scenarios?: ReadonlyArray<Scenario>
  /** Plays each scenario again for a crash before and after every one of its commits and platform calls. */
  readonly crashEverywhere?: boolean
  /** `false` reports a failing scenario as it is, which is quicker. */
  readonly shrink?: boolean
  /** An empty store, which is left empty. SQLite in memory if absent. */
  readonly state?: Layer.Layer<State, E>
  /** Your own layers, as for `Postrider.layer`. They are built again after each crash, and may wait only on Effect's clock. */
  readonly layer?: HostLayer
}

export interface Breach {
  readonly guarantee: string
  readonly what: string
}

/** A guarantee did not hold. `scenario` is the smallest one found that still breaks it, and `history` is its record. */
export class SimulationFailure extends Data.TaggedError("SimulationFailure")<{
  readonly message: string
  readonly seed: number
  readonly breaches: ReadonlyArray<Breach>
  readonly scenario: Scenario
  readonly history: ReadonlyArray<string>
}> {}

const harmless = "9. Observers cannot hurt"

const checks: Readonly<Record<string, Check>> = {
  "1. Acknowledge only what can be recovered": acknowledgement,
  "2. Every accepted message ends in a recorded outcome": outcomes,
  "3. An answer is stored with the end of its turn": answers,
  "4. Intent before I/O": intentFirst,
  "5. An unknown outcome is never replayed blindly": ladder,
  "6. Order and address hold": orderAndAddress,
  "7. One answer is visible once": visibleOnce,
  "8. Closed by default": closedByDefault,
  [harmless]: observers,
  "10. Everything is bounded": bounds,
  "12. A restart costs no work": lasting,
  "12. A turn never runs in two places": inOnePlace,
  "A message keeps the agent that it was routed to": keepsItsAgent,
  "The grammar of events": grammar
}

type Verdict = Played & { readonly breaches: ReadonlyArray<Breach> }

const judge = Effect.fnUntraced(function* (scenario: Scenario, store: StoreService, layer: HostLayer | undefined) {
  const played = yield* play(scenario, store, layer)
  const breaches = Object.entries(checks).flatMap(([guarantee, check]) =>
    [...check(played.history)].map((what) => ({ guarantee, what }))
  )
  if (scenario.hostileListeners) {
    const { history } = yield* play({ ...scenario, hostileListeners: false }, store, layer)
    if (history.lines().join() !== played.history.lines().join())
      breaches.push({ guarantee: harmless, what: "The history is another one without the hostile listeners" })
  }
  return { ...played, breaches }
})

/** The scenarios that are one step simpler. */
const simpler = (scenario: Scenario): ReadonlyArray<Scenario> => {
  const { steps, faults } = scenario
  const plain: ReadonlyArray<Partial<Scenario>> = [
    ...steps.map((_, index) => ({ steps: steps.toSpliced(index, 1) })),
    ...faults.map((_, index) => ({ faults: faults.toSpliced(index, 1) })),
    ...steps.flatMap((step, index) =>
      step.do === "say"
        ? step.moves.map((_, move) => ({ steps: steps.with(index, { ...step, moves: step.moves.toSpliced(move, 1) }) }))
        : []
    ),
    { slice: 2048 },
    { storeLatencyMs: 0 },
    { hostileListeners: false },
    { hooks: false },
    { operatorRetries: false }
  ]
  const text = JSON.stringify(scenario)
  return plain.map((change) => ({ ...scenario, ...change })).filter((each) => JSON.stringify(each) !== text)
}

const shrink: (failed: Verdict, run: (scenario: Scenario) => Effect.Effect<Verdict>) => Effect.Effect<Verdict> =
  Effect.fnUntraced(function* (failed, run) {
    for (const scenario of simpler(failed.history.scenario)) {
      const verdict = yield* run(scenario)
      if (verdict.breaches[0]?.guarantee === failed.breaches[0]?.guarantee) return yield* shrink(verdict, run)
    }
    return failed
  })

const failure = ({ history, breaches }: Verdict) => {
  const { scenario } = history
  const message = [
    `Seed ${scenario.seed} breaks a guarantee.`,
    ...breaches.map(({ guarantee, what }) => `  ${guarantee}: ${what}`),
    `The scenario: ${JSON.stringify(scenario)}`
  ].join("\n")
  return new SimulationFailure({ message, seed: scenario.seed, breaches, scenario, history: history.lines() })
}

const crashes = ({ commits, calls }: Played): ReadonlyArray<Fault> =>
  (["crash_before", "crash_after"] as const).flatMap((what) => [
    ...Array.from({ length: commits }, (_, at) => ({ on: "commit", at, what }) as const),
    ...Array.from({ length: calls }, (_, at) => ({ on: "call", at, what, times: 1 }) as const)
  ])

/**
 * Runs the gateway through generated traffic and faults in virtual time, and checks each history against the
 * guarantees. It returns how many histories it checked, or fails at the first that breaks one.
 */
export const simulate = <E = never>(
  options: SimulationOptions<E> = {}
): Effect.Effect<number, SimulationFailure | StoreError | E> => {
  const { seed = 1, seeds = 100, nodes, layer } = options
  const state: Layer.Layer<State, E | StoreError> = options.state ?? SqliteState.layer({ filename: ":memory:" })
  return Effect.gen(function* () {
    const { store } = yield* State
    for (const table of ["inbox", "outbox"] as const) {
      if ((yield* store.list(table, { limit: 1 })).items.length > 0)
        return yield* new StoreError({ reason: "unsafe", message: "A simulation needs an empty store of its own" })
    }
    yield* warmUp
    let histories = 0
    const run = (scenario: Scenario) => judge(scenario, store, layer)
    const check = Effect.fnUntraced(function* (scenario: Scenario) {
      const verdict = yield* run(scenario)
      histories++
      if (verdict.breaches.length === 0) return verdict
      return yield* failure(options.shrink === false ? verdict : yield* shrink(verdict, run))
    })
    for (let index = 0; index < (options.scenarios?.length ?? seeds); index++) {
      const scenario =
        options.scenarios?.[index] ?? (nodes ? generateCluster(seed + index, nodes) : generate(seed + index))
      const played = yield* check(scenario)
      for (const crash of options.crashEverywhere ? crashes(played) : [])
        yield* check({ ...scenario, faults: [crash, ...scenario.faults] })
    }
    return histories
  }).pipe(Effect.provide(state))
}
