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

/** A link in a ring of alarms, which begins and ends at one that never rings. Alone, it is its own neighbour. */
class Alarm {
  previous: Alarm = this
  next: Alarm = this

  constructor(
    readonly due: number,
    readonly callback: () => void
  ) {}

  joinBefore(other: Alarm): void {
    this.previous = other.previous
    this.next = other
    this.previous.next = other.previous = this
  }

  leave(): void {
    this.previous.next = this.next
    this.next.previous = this.previous
    this.previous = this.next = this
  }
}

const make = Effect.gen(function* () {
  const clock = yield* Effect.clock
  const fork = yield* FiberSet.makeRuntime()
  const crew = yield* makeCrew
  const elapsed = () => Number(clock.unsafeCurrentTimeNanos() / 1_000_000n)
  // Alarms of one length fall due in the order in which they were set, so one sleeping fiber serves them all.
  const rings = new Map<number, Alarm>()

  const ringAfter = (wait: number, ms: number, start: Alarm): Effect.Effect<void> =>
    Effect.flatMap(Effect.sleep(wait), () => {
      const now = elapsed()
      for (let alarm = start.next; alarm !== start; alarm = start.next) {
        if (alarm.due > now) return ringAfter(alarm.due - now, ms, start)
        alarm.leave()
        alarm.callback()
      }
      rings.delete(ms)
      return Effect.void
    })

  const openRing = (ms: number) => {
    const start = new Alarm(Number.POSITIVE_INFINITY, () => {})
    rings.set(ms, start)
    return start
  }

  const set: AlarmsService["set"] = (ms, callback) => {
    const alarm = new Alarm(elapsed() + ms, callback)
    const known = rings.get(ms)
    alarm.joinBefore(known ?? openRing(ms))
    if (known === undefined) fork(ringAfter(ms, ms, alarm.next))
    return () => alarm.leave()
  }

  const within = <A, E, E2>(ms: number, effect: Effect.Effect<A, E>, late: () => E2) =>
    Effect.async<A, E | E2>((resume) => {
      const callOff = set(ms, () => {
        resume(Exit.fail(late()))
        interrupt()
      })
      const interrupt = crew.run(effect, (exit) => {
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
