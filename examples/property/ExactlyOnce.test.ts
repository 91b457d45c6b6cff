/** A property of the whole gateway, under `TestClock`: minutes of backoff and downtime take no real time. */
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck } from "effect"
import { type QaFault, TestGateway } from "postrider/testing"

const step = FastCheck.record({
  fault: FastCheck.constantFrom<QaFault | undefined>(
    undefined,
    { kind: "transient" },
    { kind: "rate_limit", retryAfterMs: 20_000 },
    { kind: "unknown" },
    { kind: "unknown", lands: true }
  ),
  crash: FastCheck.boolean()
})

it.effect.prop(
  "on a platform with a key or a history, every answer shows once and in order",
  {
    kind: FastCheck.constantFrom<"keyed" | "reconcilable">("keyed", "reconcilable"),
    steps: FastCheck.array(step, { maxLength: 4 })
  },
  ({ kind, steps }) =>
    Effect.gen(function* () {
      const gateway = yield* TestGateway
      for (const [index, { fault, crash }] of steps.entries()) {
        if (fault) yield* gateway.failNext(fault)
        yield* gateway.inject(`question ${index}`)
        if (crash) yield* gateway.crashAndRestart({ downFor: "1 second" })
      }
      yield* gateway.settle
      expect(yield* gateway.visible()).toEqual(steps.map((_, index) => `question ${index}`))
    }).pipe(Effect.provide(TestGateway.layer({ platform: { kind }, settings: { dispatchMode: "followup" } }))),
  { fastCheck: { seed: 1, numRuns: 12 } }
)
