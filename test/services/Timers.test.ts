import { describe, expect, it } from "@effect/vitest"
import { Deferred, Effect, Exit, Fiber, FiberRef, Layer, Scope, TestClock } from "effect"
import { Timers } from "../../src/services/internal/runtime/Timers.js"

const withTimers = (test) => Effect.provide(Effect.flatMap(Timers, test), Timers.layer)

describe("Timers", () => {
  it.effect("calls back in the order in which the timers fall due, and not after a cancel", () =>
    withTimers(
      Effect.fnUntraced(function* (timers) {
        const rung = []
        timers.after(300, () => rung.push("long"))
        const cancel = timers.after(100, () => rung.push("cancelled"))
        yield* TestClock.adjust(50)
        timers.after(100, () => rung.push("short"))
        cancel()

        yield* TestClock.adjust(99)
        expect(rung).toEqual([])
        yield* TestClock.adjust(1)
        expect(rung).toEqual(["short"])
        yield* TestClock.adjust(150)
        expect(rung).toEqual(["short", "long"])
      })
    )
  )

  it.effect("calls nothing back once its scope has closed", () =>
    Effect.gen(function* () {
      const scope = yield* Scope.make()
      const timers = yield* Effect.provide(Timers, yield* Layer.buildWithScope(Timers.layer, scope))
      let rings = 0
      timers.after(100, () => rings++)
      yield* Scope.close(scope, Exit.void)
      timers.after(100, () => rings++)
      yield* TestClock.adjust(1000)
      expect(rings).toBe(0)
    })
  )

  it.effect("fails at the deadline, interrupts the effect, and does not wait for it to stop", () =>
    withTimers(
      Effect.fnUntraced(function* (timers) {
        const interrupted = yield* Deferred.make()
        const slowToStop = Effect.onInterrupt(Effect.never, () =>
          Effect.zipRight(Deferred.succeed(interrupted, "interrupted"), Effect.sleep("1 hour"))
        )
        const caller = yield* Effect.fork(Effect.flip(timers.timeout(slowToStop, 1000, () => "late")))
        yield* TestClock.adjust(1000)
        expect(yield* Fiber.join(caller)).toBe("late")
        expect(yield* Deferred.await(interrupted)).toBe("interrupted")
      })
    )
  )

  it.effect("runs the effect's finalizers before an interrupted caller goes on", () =>
    withTimers(
      Effect.fnUntraced(function* (timers) {
        const steps = []
        const effect = Effect.onInterrupt(Effect.never, () => Effect.sync(() => steps.push("finalized")))
        const caller = yield* Effect.fork(timers.timeout(effect, 1000, () => "late"))
        yield* TestClock.adjust(1)
        yield* Fiber.interrupt(caller)
        expect(steps).toEqual(["finalized"])
      })
    )
  )

  it.effect("gives the effect its caller's FiberRefs, and no other caller's", () =>
    withTimers(
      Effect.fnUntraced(function* (timers) {
        const tenant = FiberRef.unsafeMake("none")
        const read = timers.timeout(FiberRef.get(tenant), 1000, () => "late")
        yield* timers.timeout(FiberRef.set(tenant, "leaked"), 1000, () => "late")
        expect(yield* Effect.locally(read, tenant, "own")).toBe("own")
        expect(yield* read).toBe("none")
      })
    )
  )
})
