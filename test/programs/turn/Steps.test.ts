/** A host's agent that marks its side effects as steps. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Option, Schema } from "effect"
import { Agent, State, Store, StoreError, Turn } from "postrider"
import { TestGateway } from "postrider/testing"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { scenario } from "./Scenario.js"

const effectOf = (log: Array<string>, name: string) =>
  Effect.sync(() => log.push(name)).pipe(Effect.zipRight(Effect.sleep(1000)), Effect.as(`${name} done`))

const order = (log: Array<string>) =>
  Agent.fromEffect(() =>
    Effect.gen(function* () {
      const reserved = yield* Turn.step("reserve", effectOf(log, "reserve"), { idempotent: true })
      const size = Option.getOrThrow(yield* Turn.choose("Which size?", ["Small", "Large"]))
      const charged = yield* Turn.step("charge", effectOf(log, "charge"))
      const shipped = yield* Turn.step("ship", effectOf(log, "ship"))
      return [reserved, size, charged, shipped].join(", ")
    })
  )

/** Plays the order on a store that dies at one commit, before or after making it. Undefined if there is no such commit. */
const crashedAt = (fatal: number, isMade: boolean) => {
  const log: Array<string> = []
  const inner = makeStore()
  let commits = 0
  let isDead = false
  const died = Effect.suspend(() => ((isDead = true), new StoreError({ reason: "unavailable", message: "killed" })))
  const commit = (writes) =>
    Effect.suspend(() => {
      if (isDead) return died
      if (commits++ !== fatal) return inner.commit(writes)
      return isMade ? Effect.zipRight(inner.commit(writes), died) : died
    })

  return Effect.gen(function* () {
    const qa = yield* TestGateway
    let finished: Array<string> | undefined
    yield* qa.inject("One, please")
    for (let second = 0; second < 30; second++) {
      if (isDead) {
        const { items } = yield* (yield* State).inbox.list({ limit: 10 })
        const steps = items.flatMap(({ journal }) => Object.entries(journal?.steps ?? {}))
        finished = steps.filter(([, step]) => step._tag === "Finished").map(([key]) => /"(.*)"/.exec(key)![1]!)
        yield* Effect.zipRight(
          qa.failStore(true),
          Effect.sync(() => (isDead = false))
        )
        yield* Effect.all([qa.crashAndRestart(), qa.failStore(false)])
        log.push("crash")
      }
      const open = qa.platform.visible().flatMap(({ buttons = [] }) => buttons.map(({ label }) => label))
      const label = ["Large", "Yes"].find((each) => open.some((text) => text.includes(each)))
      if (label === "Yes") log.push("yes")
      if (label) yield* qa.press(label)
      yield* qa.advance(1000)
    }
    return finished && { log, finished, visible: yield* qa.visible() }
  }).pipe(
    Effect.provide(
      Layer.provide(TestGateway.layer({ settings: { streaming: "off", typing: false }, platform: { kind: "keyed" } }), [
        order(log),
        Layer.provide(State.layer, Layer.succeed(Store, { ...inner, commit }))
      ])
    )
  )
}

it.effect.each([false, true])("three steps and a question, crashed at every commit (made: %s)", (isMade) =>
  Effect.gen(function* () {
    let asked = 0
    let fatal = 0
    for (let played; (played = yield* crashedAt(fatal, isMade)); fatal++) {
      const { log, finished, visible } = played
      const runs = (name: string, from = 0) => log.slice(from).filter((each) => each === name).length
      const where = `commit ${fatal}: ${log.join()}`
      expect(
        visible.filter((text) => text.includes("Which size?")),
        where
      ).toHaveLength(1)
      expect(
        visible.filter((text) => text.startsWith("reserve")),
        where
      ).toEqual(["reserve done, Large, charge done, ship done"])
      for (const name of finished) expect(runs(name), where).toBe(1)
      // A step that was cut short and is not idempotent runs again only after a yes.
      for (const name of ["charge", "ship"])
        expect(runs(name) - (log.includes("yes") ? runs(name, log.indexOf("yes")) : 0), where).toBeLessThanOrEqual(1)
      if (log.includes("yes")) asked++
    }
    expect(fatal).toBeGreaterThan(10)
    expect(asked).toBeGreaterThan(0)
  })
)

const withRuns = (run) => {
  const log: Array<string> = []
  return { log, setup: { agent: (prompt, emit) => run({ log, prompt, emit }) } }
}

const untilRerun = ({ attempt }) => (attempt === 1 ? Effect.never : Effect.void)

{
  const { log, setup } = withRuns(({ log, prompt, emit }) =>
    Effect.gen(function* () {
      for (const item of ["a", "b"])
        yield* Turn.step(
          "add",
          Effect.andThen(
            Effect.sync(() => log.push(item)),
            emit({ type: "text", text: `${item}. ` })
          )
        )
      const date = yield* Turn.step("when", Effect.succeed(new Date(0)), { schema: Schema.Date })
      return yield* Effect.as(untilRerun(prompt), String(date.getUTCFullYear()))
    })
  )
  scenario(
    "a rerun gets each step's result through its schema, and says again what the step said",
    setup,
    function* (qa) {
      yield* qa.inject("go")
      yield* qa.crashAndRestart()
      yield* qa.settle
      expect([log, yield* qa.visible()]).toEqual([["a", "b"], ["a. b. 1970"]])
    }
  )
}

scenario(
  "a result that JSON would change fails the turn, and names the step",
  { agent: () => Turn.step("when", Effect.succeed({ at: new Date(0) })) },
  function* (qa) {
    yield* qa.inject("go")
    expect(yield* qa.records).toMatchObject([{ status: "failed", reason: expect.stringMatching(/"when".*a Date/) }])
  }
)

{
  const { log, setup } = withRuns(({ log, prompt }) =>
    Effect.gen(function* () {
      const call = Effect.suspend(() => (log.push("call") < 3 ? Effect.fail("busy") : Effect.succeed("through")))
      const result = yield* Effect.retry(Turn.step("call", call), { times: 5 })
      return yield* Effect.as(untilRerun(prompt), result)
    })
  )
  scenario("a step that fails and is tried again counts as one", setup, function* (qa) {
    yield* qa.inject("go")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect([log.length, yield* qa.visible()]).toEqual([3, ["through"]])
  })
}

it.effect("an agent that is an async function has steps too", () => {
  let [charges, runs] = [0, 0]
  const agent = Agent.fromPromise(async (_prompt, _signal, turn) => {
    const receipt = await turn.step("charge", async () => ++charges)
    if (++runs === 1) await new Promise(() => {})
    return `Receipt ${receipt}`
  })
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("go")
    yield* Effect.repeat(qa.advance(1), { until: () => runs === 1 })
    yield* qa.crashAndRestart()
    yield* qa.awaitTurns
    expect([charges, yield* qa.visible()]).toEqual([1, ["Receipt 1"]])
  }).pipe(Effect.provide(Layer.provide(TestGateway.layer({ settings: { streaming: "off" } }), agent)))
})

it.effect.each([
  ["after all have finished", 5000],
  ["while a branch is behind the other", 2000]
])("branches that share their steps' names each get their own results, in a crash %s", ([, crashAt]) => {
  const charged: Array<string> = []
  const buy = (item: string, lookUpMs: number) =>
    Effect.gen(function* () {
      yield* Turn.step("look up", Turn.step("fetch", Effect.sleep(lookUpMs), { idempotent: true }), {
        idempotent: true
      })
      const charge = Effect.sync(() => (charged.push(item), `paid ${item}`))
      return `${item}: ${yield* Turn.step("charge", charge)}`
    })
  const agent = Agent.fromEffect((prompt) =>
    Effect.all([buy("lamp", 3000), buy("desk", 1000)], { concurrency: 2 }).pipe(
      Effect.zipLeft(untilRerun(prompt)),
      Effect.map((lines) => lines.join(", "))
    )
  )
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("go")
    yield* qa.advance(crashAt)
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect([charged, yield* qa.visible()]).toEqual([["desk", "lamp"], ["lamp: paid lamp, desk: paid desk"]])
  }).pipe(Effect.provide(Layer.provide(TestGateway.layer({ settings: { streaming: "off" } }), agent)))
})

{
  const { log, setup } = withRuns(({ log, prompt }) =>
    Effect.gen(function* () {
      for (const name of prompt.attempt === 1 ? ["a", "b"] : ["b", "c"])
        yield* Turn.step(
          name,
          Effect.sync(() => log.push(name))
        )
      return yield* Effect.as(untilRerun(prompt), "Done")
    })
  )
  scenario("a rerun that leaves out a step goes on without it", setup, function* (qa) {
    yield* qa.inject("go")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect([log, yield* qa.visible()]).toEqual([["a", "b", "c"], ["Done"]])
  })
}
