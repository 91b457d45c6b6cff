/** What a schedule is, and when it is due. */
import * as Duration from "effect/Duration"
import * as Schema from "effect/Schema"
import { TimeSpan, withDefault } from "../Config.js"
import { DestinationSettings } from "../Destination.js"
import { CronLine, cronTicks, type NextTick, ticksFrom } from "./Ticks.js"
import { ZoneName } from "./TimeZone.js"

export const Words = Schema.String.pipe(Schema.pattern(/\S/, { message: () => "Expected text that is not empty" }))

const Fields = Schema.Struct({
  cron: Schema.optional(CronLine),
  /** The machine's own if absent. */
  timezone: Schema.optional(ZoneName),
  every: Schema.optional(TimeSpan),
  ...DestinationSettings.fields,
  /** Posted as it is. */
  text: Schema.optional(Words),
  /** Given to the agent, whose answer is posted. */
  prompt: Schema.optional(Words),
  /** The named agent that gets the prompt. By default, the one that the routes give for the chat. */
  agent: Schema.optional(Schema.NonEmptyString),
  /** Tells the agent that it may stay silent. */
  heartbeat: withDefault(Schema.Boolean, false),
  /** How late a tick may still fire. */
  catchUp: withDefault(TimeSpan, Duration.hours(1))
})

export const textOrPromptMistake = ({
  text,
  prompt
}: Pick<typeof Fields.Type, "text" | "prompt">): string | undefined =>
  (text === undefined) === (prompt === undefined)
    ? "Expected either text to post, or a prompt for the agent"
    : undefined

const mistakeIn = ({ cron, timezone, every, text, prompt, heartbeat, catchUp }: typeof Fields.Type) => {
  if ((cron === undefined) === (every === undefined)) return "Expected either cron or every, to say when"
  if (every && timezone) return "Expected timezone only with cron"
  if (every && Duration.lessThan(every, "1 second")) return "Expected every to be a second or more"
  if (Duration.lessThan(catchUp, "1 second")) return "Expected catchUp to be a second or more"
  return heartbeat && prompt === undefined
    ? "Expected a prompt for the heartbeat"
    : textOrPromptMistake({ text, prompt })
}

/** One entry of `schedules`. */
export const ScheduleSettings = Fields.pipe(Schema.filter(mistakeIn, { jsonSchema: {} }))
export type ScheduleSettings = typeof ScheduleSettings.Type

/** A schedule as it is written. */
export type ScheduleInput = typeof ScheduleSettings.Encoded

/** `every` is counted from the epoch, so that every process finds the same instants. */
export const nextTickOf = ({ cron = "", timezone, every }: ScheduleSettings): NextTick =>
  every ? ticksFrom(0, Math.round(Duration.toMillis(every))) : cronTicks(cron, timezone)
