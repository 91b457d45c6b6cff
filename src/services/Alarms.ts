import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"

export interface AlarmsService {
  readonly now: () => number
  /** Calls back after `ms` on the Effect clock. Returns the way to call it off. */
  readonly set: (ms: number, callback: () => void) => () => void
  /** Interrupts `effect` after `ms` and fails, without waiting for it to stop. */
  readonly within: <A, E, E2>(ms: number, effect: Effect.Effect<A, E>, late: () => E2) => Effect.Effect<A, E | E2>
}

interface Alarm {
  readonly due: number
  readonly callback: () => void
}

const make = Effect.gen(function* () {
  const clock = yield* Effect.clock
  const fork = yield* FiberSet.makeRuntime()
  const elapsed = () => Number(clock.unsafeCurrentTimeNanos() / 1_000_000n)
  // Alarms of one length fall due in the order in which they were set, so one sleeping fiber serves them all.
  const queues = new Map<number, Set<Alarm>>()

  const ring = (ms: number, queue: Set<Alarm>): Effect.Effect<void> =>
    Effect.suspend(() => {
      const now = elapsed()
      for (const alarm of queue) {
        if (alarm.due > now) return Effect.flatMap(Effect.sleep(alarm.due - now), () => ring(ms, queue))
        queue.delete(alarm)
        alarm.callback()
      }
      queues.delete(ms)
      return Effect.void
    })

  const set: AlarmsService["set"] = (ms, callback) => {
    const alarm = { due: elapsed() + ms, callback }
    const known = queues.get(ms)
    const queue = (known ?? new Set<Alarm>()).add(alarm)
    if (known === undefined) {
      queues.set(ms, queue)
      fork(Effect.flatMap(Effect.sleep(ms), () => ring(ms, queue)))
    }
    return () => void queue.delete(alarm)
  }

  const within = <A, E, E2>(ms: number, effect: Effect.Effect<A, E>, late: () => E2) =>
    Effect.uninterruptibleMask((restore) =>
      // A fiber that fails is logged at debug level, before anyone has taken the secrets out of its error.
      Effect.flatMap(Effect.forkDaemon(Effect.exit(Effect.interruptible(effect))), (fiber) => {
        let callOff = () => {}
        const outcome = Effect.async<A, E | E2>((resume) => {
          callOff = set(ms, () => {
            resume(Exit.fail(late()))
            fiber.unsafeInterruptAsFork(FiberId.none)
          })
          fiber.addObserver((exit) => {
            callOff()
            resume(Exit.flatten(exit))
          })
        })
        return Effect.onInterrupt(restore(outcome), () => Fiber.interruptFork(fiber))
      })
    )

  return { now: () => clock.unsafeCurrentTimeMillis(), set, within }
})

/** Deadlines that cost almost nothing when they are not reached, which `Effect.timeout` on every message would. */
export class Alarms extends Context.Tag("postrider/Alarms")<Alarms, AlarmsService>() {
  static readonly layer: Layer.Layer<Alarms> = Layer.scoped(Alarms, make)
}
