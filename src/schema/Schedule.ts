/** What a schedule is, and when it is due. */
import * as Cron from "effect/Cron"
import * as DateTime from "effect/DateTime"
import * as Duration from "effect/Duration"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { TimeSpan, withDefault } from "./Config.js"
import { DestinationSettings } from "./Destination.js"

const shorthands: Readonly<Record<string, string>> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * 0",
  "@monthly": "0 0 1 * *",
  "@yearly": "0 0 1 1 *"
}

const parseCron = (text: string, zone?: string) => Cron.parse(shorthands[text] ?? text, zone)

const cronMistake = (text: string): string | undefined => {
  const cron = parseCron(text, "UTC")
  if (Either.isLeft(cron)) return `Expected a cron line such as "30 9 * * 1-5": ${cron.left.message}`
  return Either.isLeft(Either.try(() => Cron.next(cron.right, 0))) ? "Expected a date that exists" : undefined
}

const Zone = Schema.String.pipe(
  Schema.filter((zone) => Option.isSome(DateTime.zoneMakeNamed(zone)), {
    message: () => "Expected a time zone such as Europe/Berlin or UTC",
    jsonSchema: {}
  })
)

const Words = Schema.String.pipe(Schema.pattern(/\S/, { message: () => "Expected text that is not empty" }))

const Fields = Schema.Struct({
  cron: Schema.optional(Schema.Trim.pipe(Schema.filter(cronMistake, { jsonSchema: {} }))),
  /** The machine's own if absent. */
  timezone: Schema.optional(Zone),
  every: Schema.optional(TimeSpan),
  ...DestinationSettings.fields,
  /** Posted as it is. */
  text: Schema.optional(Words),
  /** Given to the agent, whose answer is posted. */
  prompt: Schema.optional(Words),
  /** Tells the agent that it may stay silent. */
  heartbeat: withDefault(Schema.Boolean, false),
  /** How late a tick may still fire. */
  catchUp: withDefault(TimeSpan, Duration.hours(1))
})

const mistakeIn = ({ cron, timezone, every, text, prompt, heartbeat, catchUp }: typeof Fields.Type) => {
  if ((cron === undefined) === (every === undefined)) return "Expected either cron or every, to say when"
  if ((text === undefined) === (prompt === undefined)) return "Expected either text to post, or a prompt for the agent"
  if (every && timezone) return "Expected timezone only with cron"
  if (every && Duration.lessThan(every, "1 second")) return "Expected every to be a second or more"
  if (Duration.lessThan(catchUp, "1 second")) return "Expected catchUp to be a second or more"
  return heartbeat && prompt === undefined ? "Expected a prompt for the heartbeat" : undefined
}

/** One entry of `schedules`. */
export const ScheduleSettings = Fields.pipe(Schema.filter(mistakeIn, { jsonSchema: {} }))
export type ScheduleSettings = typeof ScheduleSettings.Type

/** A schedule as it is written. */
export type ScheduleInput = typeof ScheduleSettings.Encoded

/** The instants of a schedule, in milliseconds. */
export interface Ticks {
  /** The first one after `time`. */
  readonly after: (time: number) => number
  /** The last one at or before `time`. */
  readonly upTo: (time: number) => number
}

export const ticksOf = ({ cron = "", timezone, every }: ScheduleSettings): Ticks => {
  if (every) {
    // Counted from the epoch, so that every process finds the same instants.
    const period = Math.round(Duration.toMillis(every))
    const upTo = (time: number) => Math.floor(time / period) * period
    return { upTo, after: (time) => upTo(time) + period }
  }
  const parsed = Either.getOrThrow(parseCron(cron, timezone))
  return {
    after: (time) => Cron.next(parsed, time).getTime(),
    upTo: (time) => Cron.prev(parsed, Math.floor(time / 1000) * 1000 + 1000).getTime()
  }
}
