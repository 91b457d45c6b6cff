import { expect, it } from "@effect/vitest"
import { Effect, FastCheck as fc, Layer } from "effect"
import { AgentError, Lifecycle } from "postrider"
import { inChat, play, tool } from "./Scenario.js"

const text = (emit) => emit({ type: "text", text: "a" })
const behaviours = {
  quick: text,
  silent: () => Effect.void,
  slow: (emit) => Effect.all([text(emit), Effect.sleep(3000), emit(tool()), text(emit)]),
  asks: (emit) => Effect.andThen(emit({ type: "permission", title: "go" }), text(emit)),
  hangs: (emit) => Effect.andThen(text(emit), Effect.never),
  deaf: (emit) => Effect.uninterruptible(Effect.all([Effect.sleep(20_000), text(emit), emit(tool())])),
  lingers: (emit) => Effect.forkDaemon(Effect.delay(text(emit), 1000)),
  dies: () => Effect.delay(new AgentError({ reason: "session_died", message: "gone" }), 1000),
  throws: (emit, attempt) => (attempt < 3 ? Effect.die("bug") : text(emit))
}

const said = fc
  .tuple(
    fc.constantFrom("a", "a", "b"),
    fc.constantFrom(...Object.keys(behaviours), "/cancel", "/clear", "/approve", "/status")
  )
  .map(([chat, words]) => inChat(chat, words))

const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ say: fc.array(said, { minLength: 1, maxLength: 3 }) }) },
  { weight: 2, arbitrary: fc.record({ wait: fc.constantFrom(1000, 3000, 8000) }) },
  { weight: 1, arbitrary: fc.record({ fault: fc.constantFrom("permission", "transient", "unknown") }) }
)

const history = fc.record({
  steps: fc.array(step, { minLength: 4, maxLength: 12 }),
  dispatchMode: fc.constantFrom("collect", "followup", "steer"),
  streaming: fc.constantFrom("off", "partial", "block", "progress")
})

const troublemakers = Layer.merge(
  Lifecycle.listener({ onTaskLifecycle: () => Effect.die("listener") }),
  Lifecycle.listener({ onTaskLifecycle: () => Effect.never })
)

const terminalsOf = {
  answered: /completed|failed/,
  silent: /completed/,
  cancelled: /cancelled|failed/,
  failed: /failed/
}

it.effect.prop(
  "each started has one terminal event and nothing after it, and each message an outcome",
  [history],
  ([{ steps, dispatchMode, streaming }]) =>
    play(
      {
        settings: { dispatchMode, streaming, turnTimeout: "8 seconds", operators: ["user"] },
        agent: (prompt, emit) => behaviours[prompt.text.split("\n").at(-1)](emit, prompt.attempt),
        provide: troublemakers
      },
      function* (qa) {
        for (const { say, wait, fault } of steps)
          yield* say ? qa.inject(...say) : wait ? qa.advance(wait) : qa.failNext(fault)
        yield* qa.advance("8 minutes")

        const runs = new Map()
        for (const { turnId, attempt, type } of yield* qa.events)
          runs.set(`${turnId} ${attempt}`, [...(runs.get(`${turnId} ${attempt}`) ?? []), type])
        for (const run of runs.values())
          expect(run.join(" ")).toMatch(/^started( text_chunk| tool_call)* (completed|cancelled|failed)$/)
        for (const { turnId, attempt } of qa.prompts) expect([...runs.keys()]).toContain(`${turnId} ${attempt}`)

        const records = yield* qa.records
        expect(records).toHaveLength(qa.platform.events.length)
        for (const { status, kind, turnId, attempt } of records) {
          expect(Object.keys(terminalsOf)).toContain(status)
          if (kind === "message" && turnId) expect(runs.get(`${turnId} ${attempt}`).at(-1)).toMatch(terminalsOf[status])
        }
      }
    ),
  { fastCheck: { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 12) } }
)
