/** When a schedule or a reminder is due, and how far it has come. All times are in milliseconds. */
import * as Cron from "effect/Cron"
import * as DateTime from "effect/DateTime"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { nextCronTick } from "./ZonedCron.js"

/** The first tick after a time. It is infinite if there is none. */
export type NextTick = (time: number) => number

const shorthands: Readonly<Record<string, string>> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * 0",
  "@monthly": "0 0 1 * *",
  "@yearly": "0 0 1 1 *"
}

const parseCron = (text: string) => Cron.parse(shorthands[text] ?? text, "UTC")

const cronMistake = (text: string): string | undefined => {
  const cron = parseCron(text)
  if (Either.isLeft(cron)) return `Expected a cron line such as "30 9 * * 1-5": ${cron.left.message}`
  return Either.isLeft(Either.try(() => Cron.next(cron.right, 0))) ? "Expected a date that exists" : undefined
}

export const CronLine = Schema.Trim.pipe(Schema.filter(cronMistake, { jsonSchema: {} }))

/** The ticks of a valid cron line, in a named zone or else in the machine's. */
export const cronTicks = (line: string, timezone: string | undefined): NextTick => {
  const cron = Either.getOrThrow(parseCron(line))
  const zone = timezone === undefined ? DateTime.zoneMakeLocal() : DateTime.zoneUnsafeMakeNamed(timezone)
  return (time) => nextCronTick(cron, zone, time)
}

/** One tick at `first`, and with a `period` another after each. */
export const ticksFrom =
  (first: number, period = Number.POSITIVE_INFINITY): NextTick =>
  (time) =>
    time < first ? first : first + (Math.floor((time - first) / period) + 1) * period

/** The newest tick that comes after `from` and by `now`. It bisects, since `Cron.prev` throws near a clock change. */
export const newestTick = (after: NextTick, from: number, now: number): number => {
  const tick = after(from)
  if (after(tick) > now) return tick
  let [low, high] = [tick, now]
  while (high - low > 500) {
    const middle = Math.floor((low + high) / 2)
    if (after(middle) <= now) low = middle
    else high = middle
  }
  return after(low)
}

export const Progress = Schema.Struct({
  /** Every tick up to here has been fired or given up. */
  through: Schema.Number,
  /** How often the clock was found to have been far ahead. */
  corrections: Schema.optional(Schema.Number),
  /** What the last tick that fired has stored. */
  intentId: Schema.optional(Schema.String),
  inboxId: Schema.optional(Schema.String)
})
export type Progress = typeof Progress.Type

/** A tick that fired less than this ahead of its time has done its job. Unix cron draws the same line. */
const earliestUsefulMs = 3 * 3_600_000

/**
 * Goes back with a clock that was set back. The ticks that fired early keep their keys, and so are not repeated, unless
 * the clock was far ahead: then they fire again at their true times.
 */
export const rewound = (last: Progress, now: number): Progress => ({
  ...last,
  through: Math.min(last.through, now),
  corrections: last.through - now > earliestUsefulMs ? (last.corrections ?? 0) + 1 : last.corrections
})
