/**
 * Timers for the path that every message takes. A turn sets several deadlines and almost never reaches one. As
 * `Effect.timeout`s they would add half to the cost of an echo turn, so here deadlines of one length share one
 * sleeping fiber. They follow Effect's `Clock`. docs/performance.md has the measurement.
 */

import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { Limits } from "../../Limits.js"
import { stopFiber } from "./Background.js"

export interface TimersService {
  readonly now: () => number
  /** Calls back after `ms`. Returns the way to cancel that. */
  readonly after: (ms: number, callback: () => void) => () => void
  /** Like `Effect.timeoutFail`, but it does not wait for an effect that is slow to stop. */
  readonly timeout: <A, E, E2>(effect: Effect.Effect<A, E>, ms: number, onTimeout: () => E2) => Effect.Effect<A, E | E2>
}

interface Timer {
  readonly dueAt: number
  callback: (() => void) | undefined
}

const make = Effect.gen(function* () {
  const clock = yield* Effect.clock
  const limits = yield* Limits
  const fork = yield* FiberSet.makeRuntime()
  /** Timers of one length fall due in the order in which they were set, which is the order of their set. */
  const byLength = new Map<number, Set<Timer>>()

  /** Unlike the time of day, this is never set back. */
  const elapsed = () => Number(clock.unsafeCurrentTimeNanos() / 1_000_000n)

  const serve = Effect.fnUntraced(function* (ms: number, timers: Set<Timer>) {
    for (let [next] = timers; next !== undefined; [next] = timers) {
      const wait = next.dueAt - elapsed()
      if (wait > 0) yield* Effect.sleep(wait)
      else if (timers.delete(next)) next.callback?.()
    }
    byLength.delete(ms)
  }, Effect.interruptible)

  const after: TimersService["after"] = (ms, callback) => {
    const timer: Timer = { dueAt: elapsed() + ms, callback }
    const timers = byLength.get(ms) ?? new Set()
    timers.add(timer)
    if (!byLength.has(ms)) {
      byLength.set(ms, timers)
      fork(Effect.zipRight(Effect.sleep(ms), serve(ms, timers)).pipe(Effect.interruptible))
    }
    return () => {
      timers.delete(timer)
      // V8 keeps a set's earlier tables until its next full collection, and with them all that their entries refer to.
      timer.callback = undefined
    }
  }

  /** Waits for a fiber, and interrupts it if it has not ended after `ms`. */
  const join = <A, E, E2>(fiber: Fiber.RuntimeFiber<Exit.Exit<A, E>>, ms: number, onTimeout: () => E2) =>
    Effect.async<A, E | E2>((resume) => {
      const cancel = after(ms, () => {
        resume(Effect.fail(onTimeout()))
        fiber.unsafeInterruptAsFork(fiber.id())
      })
      fiber.addObserver((exit) => {
        cancel()
        resume(Exit.flatten(exit))
      })
    })

  const timeout: TimersService["timeout"] = (effect, ms, onTimeout) =>
    Effect.uninterruptibleMask((restore) =>
      // With `Effect.exit` the fiber does not fail, so Effect does not log an error that has yet to be scrubbed.
      Effect.flatMap(Effect.forkDaemon(Effect.interruptible(Effect.exit(effect))), (fiber) =>
        Effect.catchAllCause(restore(join(fiber, ms, onTimeout)), (cause) =>
          Cause.isInterrupted(cause)
            ? Effect.zipRight(stopFiber(fiber, limits.cancelGraceMs), Effect.failCause(cause))
            : Effect.failCause(cause)
        )
      )
    )

  return { now: () => clock.unsafeCurrentTimeMillis(), after, timeout }
})

export class Timers extends Context.Tag("postrider/Timers")<Timers, TimersService>() {
  static readonly layer: Layer.Layer<Timers> = Layer.scoped(Timers, make)
}
