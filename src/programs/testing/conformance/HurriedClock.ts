import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"

/**
 * Real time, plus whatever has been skipped. A clock that merely ran fast would make a loaded machine look like a
 * platform that takes minutes; this one jumps only when it is told that nothing is under way.
 */
export interface HurriedClock {
  readonly clock: Clock.Clock
  readonly skip: (ms: number) => void
}

export const makeHurriedClock = (): HurriedClock => {
  let skipped = 0
  const sleepers = new Set<{ readonly until: number; readonly wake: () => void }>()
  const now = () => Date.now() + skipped
  const nanos = () => BigInt(now()) * 1_000_000n
  const sleep = (duration: Duration.Duration) =>
    Effect.async<void>((resume) => {
      const ms = Duration.toMillis(duration)
      const forget = () => {
        clearTimeout(timer)
        sleepers.delete(sleeper)
      }
      const wake = () => {
        forget()
        resume(Effect.void)
      }
      const sleeper = { until: now() + ms, wake }
      const timer = setTimeout(wake, Math.min(ms, 2 ** 31 - 1))
      sleepers.add(sleeper)
      return Effect.sync(forget)
    })
  return {
    clock: {
      [Clock.ClockTypeId]: Clock.ClockTypeId,
      unsafeCurrentTimeMillis: now,
      currentTimeMillis: Effect.sync(now),
      unsafeCurrentTimeNanos: nanos,
      currentTimeNanos: Effect.sync(nanos),
      sleep
    },
    skip: (ms) => {
      skipped += ms
      for (const { wake } of [...sleepers].filter(({ until }) => until <= now())) wake()
    }
  }
}
