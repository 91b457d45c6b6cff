import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { makeCrew } from "./Crew.js"

export interface AlarmsService {
  readonly now: () => number
  /** Calls back after `ms` on the Effect clock. Returns the way to call it off. */
  readonly set: (ms: number, callback: () => void) => () => void
  /** Interrupts `effect` after `ms` and fails, without waiting for it to stop. */
  readonly within: <A, E, E2>(ms: number, effect: Effect.Effect<A, E>, late: () => E2) => Effect.Effect<A, E | E2>
}

interface Alarm {
  readonly due: number
  callback: (() => void) | undefined
}

/**
 * A Set's outgrown tables still point at what was deleted from it, until the next full collection. Emptying the alarm
 * lets its turn die young.
 */
const canceller = (queue: Set<Alarm>, alarm: Alarm) => () => {
  queue.delete(alarm)
  alarm.callback = undefined
}

const make = Effect.gen(function* () {
  const clock = yield* Effect.clock
  const fork = yield* FiberSet.makeRuntime()
  const crew = yield* makeCrew
  const elapsed = () => Number(clock.unsafeCurrentTimeNanos() / 1_000_000n)
  // Alarms of one length fall due in the order in which they were set, so one sleeping fiber serves them all.
  const queues = new Map<number, Set<Alarm>>()

  // Not written inside `set`, where the sleeping fiber would keep the first alarm, and all that it refers to, alive.
  const ringAfter = (wait: number, ms: number, queue: Set<Alarm>) =>
    Effect.flatMap(Effect.sleep(wait), () => ring(ms, queue))

  const ring = (ms: number, queue: Set<Alarm>): Effect.Effect<void> =>
    Effect.suspend(() => {
      const now = elapsed()
      for (const alarm of queue) {
        if (alarm.due > now) return ringAfter(alarm.due - now, ms, queue)
        queue.delete(alarm)
        alarm.callback?.()
      }
      queues.delete(ms)
      return Effect.void
    })

  const set: AlarmsService["set"] = (ms, callback) => {
    const alarm: Alarm = { due: elapsed() + ms, callback }
    const known = queues.get(ms)
    const queue = (known ?? new Set<Alarm>()).add(alarm)
    if (known === undefined) {
      queues.set(ms, queue)
      fork(ringAfter(ms, ms, queue))
    }
    return canceller(queue, alarm)
  }

  const within = <A, E, E2>(ms: number, effect: Effect.Effect<A, E>, late: () => E2) =>
    Effect.async<A, E | E2>((resume) => {
      const callOff = set(ms, () => {
        resume(Exit.fail(late()))
        interrupt()
      })
      const interrupt = crew(effect, (exit) => {
        callOff()
        resume(exit)
      })
      return Effect.sync(interrupt)
    })

  return { now: () => clock.unsafeCurrentTimeMillis(), set, within }
})

/** Deadlines that cost almost nothing when they are not reached, which `Effect.timeout` on every message would. */
export class Alarms extends Context.Tag("postrider/Alarms")<Alarms, AlarmsService>() {
  static readonly layer: Layer.Layer<Alarms> = Layer.scoped(Alarms, make)
}
