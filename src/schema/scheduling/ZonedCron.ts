/** Turns the times on a cron line into instants, in a zone whose clocks may change. All are in milliseconds. */
import * as Cron from "effect/Cron"
import * as DateTime from "effect/DateTime"

const day = 86_400_000

/** A zone's offset from UTC changes at `at`. */
interface ClockChange {
  readonly at: number
  readonly before: number
  readonly after: number
}

/** The change within a day of `time`. If there is none, it is a change of nothing at `time`. */
const changeNear = (timeZone: DateTime.TimeZone, time: number): ClockChange => {
  const offsetAt = (instant: number) => DateTime.zonedOffset(DateTime.unsafeMakeZoned(instant, { timeZone }))
  let [low, high] = [time - day, time + day]
  const [before, after] = [offsetAt(low), offsetAt(high)]
  if (before === after) return { at: time, before, after }
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2)
    if (offsetAt(middle) === before) low = middle
    else high = middle
  }
  return { at: high, before, after }
}

/**
 * The first tick after a time. `cron` must be in UTC: it only finds readings of the clock, since `Cron.next` loses
 * ticks around a clock change.
 *
 * A reading that the clocks skip is taken by the old clock, and so comes an hour later. A reading that comes twice is a
 * tick only the first time, unless the line runs in every hour.
 */
export const nextCronTick = (cron: Cron.Cron, zone: DateTime.TimeZone, time: number): number => {
  const readingAfter = (reading: number) => Cron.next(cron, reading).getTime()
  const { at, before, after } = changeNear(zone, time)
  const oldClockEnds = at + Math.max(before, after)
  const runsEveryHour = cron.hours.size === 0 || cron.hours.size === 24
  const newClockStarts = runsEveryHour ? at + after : oldClockEnds

  const byOldClock = readingAfter(time + before)
  const byNewClock = readingAfter(Math.max(time + after, newClockStarts - 1))
  const tick = Math.min(byOldClock < oldClockEnds ? byOldClock - before : Number.POSITIVE_INFINITY, byNewClock - after)
  // The offsets are known only for a day ahead, so a later tick is worked out again from closer by.
  return tick - time > day ? nextCronTick(cron, zone, tick - day / 2) : tick
}
