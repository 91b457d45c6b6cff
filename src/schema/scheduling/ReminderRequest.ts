/** A reminder as an agent or a host asks for it, and the rules that it has to meet. */
import * as DateTime from "effect/DateTime"
import * as Duration from "effect/Duration"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { TimeSpan } from "../Config.js"
import { showPeriod, type Timing, ticksOf } from "./Reminder.js"
import { textOrPromptMistake, Words } from "./Schedule.js"
import { CronLine, cronTicks, type NextTick } from "./Ticks.js"
import { showTime, ZoneName } from "./TimeZone.js"

const longestText = 4000

const Text = Words.pipe(Schema.maxLength(longestText))

const Fields = Schema.Struct({
  /** Posted as it is. */
  text: Schema.optional(Text),
  /** Given to the agent, whose answer is posted. */
  prompt: Schema.optional(Text),
  /** `17:00` for the next such time, `2027-01-05T17:00`, or an instant with its offset. */
  at: Schema.optional(Schema.Trim),
  /** In place of `at`: `20 minutes` from now. */
  in: Schema.optional(TimeSpan),
  /** Repeats, from `at` or `in`, or else from now. */
  every: Schema.optional(TimeSpan),
  /** In place of all those: repeats by the clock. */
  cron: Schema.optional(CronLine),
  /** The zone of `at` or `cron`, if that is not the person's own. */
  timezone: Schema.optional(ZoneName)
})

const mistakeIn = (request: typeof Fields.Type) => {
  const { at, in: delay, every, cron } = request
  if (at !== undefined && delay) return "Expected either at or in, and not both"
  if ((cron === undefined) === ((at ?? delay ?? every) === undefined))
    return "Expected either cron, or at, in or every, to say when"
  return textOrPromptMistake(request)
}

export const ReminderRequest = Fields.pipe(Schema.filter(mistakeIn))

/** A reminder as it is asked for. */
export type ReminderInput = typeof ReminderRequest.Encoded

/** Why a reminder was not stored. The message is for whoever asked. */
export class ReminderRefused extends Schema.TaggedError<ReminderRefused>()("ReminderRefused", {
  reason: Schema.Literal("invalid", "no_timezone", "too_many", "not_a_person"),
  message: Schema.String
}) {}

const invalid = (message: string) => Either.left(new ReminderRefused({ reason: "invalid", message }))

// A guess, such as the machine's zone, would remind people at the wrong hour without a word.
const known = (zone: string | undefined) =>
  Either.fromNullable(
    zone,
    () => new ReminderRefused({ reason: "no_timezone", message: "This person's time zone is not known yet." })
  )

const timeOfDay = /^([01]?\d|2[0-3]):([0-5]\d)$/
const dateAndTime = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-](?:0\d|1[0-4]):[0-5]\d)?$/

const instantOf = (at: string, zone: string | undefined, now: number): Either.Either<number, ReminderRefused> => {
  const [, hour, minute] = timeOfDay.exec(at) ?? []
  if (hour) return Either.map(known(zone), (name) => cronTicks(`${Number(minute)} ${Number(hour)} * * *`, name)(now))
  const [, date = "", time, offset] = dateAndTime.exec(at) ?? []
  const reading = new Date(`${date}T${time}Z`)
  // `Date` takes the 30th of February for a day in March.
  if (Number.isNaN(reading.getTime()) || !reading.toISOString().startsWith(date))
    return invalid("at: expected a time that exists, such as 17:00 or 2027-01-05T17:00")
  if (offset) return Either.right(Date.parse(`${date}T${time}${offset}`))
  return Either.map(
    known(zone),
    (timeZone) => DateTime.unsafeMakeZoned(reading, { timeZone, adjustForTimeZone: true }).epochMillis
  )
}

/** This many ticks cover every minute of an hour, and so the gaps of any cron line. */
const ticksCompared = 61

const shortestGap = (after: NextTick, first: number) => {
  let [tick, gap] = [first, Number.POSITIVE_INFINITY]
  for (let count = 0; count < ticksCompared && Number.isFinite(tick); count++) {
    const next = after(tick)
    gap = Math.min(gap, next - tick)
    tick = next
  }
  return gap
}

const furthestMs = 3653 * 86_400_000

const millis = (duration: Duration.Duration) => Math.round(Duration.toMillis(duration))

/** When a requested reminder fires. No two of its ticks may be closer than `intervalMs`. */
export const timingOf = (
  request: typeof ReminderRequest.Type,
  personsZone: string | undefined,
  now: number,
  intervalMs: number
): Either.Either<Timing, ReminderRefused> =>
  Either.gen(function* () {
    const { at, in: delay, every, cron, timezone, prompt } = request
    const zone = timezone ?? personsZone
    const tooOften = invalid(`A reminder repeats at most every ${showPeriod(intervalMs)}.`)
    const tooFar = invalid("A reminder is at most ten years away.")
    if (cron !== undefined) {
      const after = ticksOf({ cron }, yield* known(zone))
      return shortestGap(after, after(now)) < intervalMs ? yield* tooOften : { cron, timezone }
    }
    const everyMs = every && millis(every)
    const first = at === undefined ? now + millis(delay ?? every ?? Duration.zero) : yield* instantOf(at, zone, now)
    if (everyMs !== undefined && everyMs < intervalMs) return yield* tooOften
    if (first <= now) return yield* invalid(`That time has passed. It is now ${showTime(now, zone)}.`)
    if (Math.max(first - now, everyMs ?? 0) > furthestMs) return yield* tooFar
    // Otherwise an agent could repeat faster than the limit, by setting each reminder in the turn of the last.
    if (prompt !== undefined && first - now < intervalMs)
      return yield* invalid(`A reminder with a prompt is at least ${showPeriod(intervalMs)} away.`)
    return { at: first, everyMs }
  })
