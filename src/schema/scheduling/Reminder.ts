/** What a reminder is, and when it is due. */

import * as Schema from "effect/Schema"
import type { DurableSendIntent } from "../Intent.js"
import { idsOf, isRoomish, MessageActor, MessageTarget } from "../Message.js"
import { oneLine, shortened } from "../text/Plain.js"
import { phrase, type Wording } from "../Words.js"
import { CronLine, cronTicks, type NextTick, Progress, ticksFrom } from "./Ticks.js"
import { showTime, ZoneName } from "./TimeZone.js"

export const Timing = Schema.Union(
  /** Once, or with `everyMs` again and again from then on. */
  Schema.Struct({ at: Schema.Number, everyMs: Schema.optional(Schema.Number) }),
  /** With no zone of its own, it follows its person's. */
  Schema.Struct({ cron: CronLine, timezone: Schema.optional(ZoneName) })
)
export type Timing = typeof Timing.Type

export const Reminder = Schema.Struct({
  /** A short code, which is unique among its person's reminders. */
  id: Schema.String,
  /** The conversation in which it was set, and the only one that it reaches. */
  channel: Schema.String,
  target: MessageTarget,
  /** Whose it is. */
  sender: MessageActor,
  /** The session that a prompt is given to. */
  sessionKey: Schema.optional(Schema.String),
  /** Whether `text` is posted as it is, or is given to the agent. */
  action: Schema.Literal("post", "prompt"),
  text: Schema.String,
  timing: Timing,
  createdAt: Schema.Number,
  /** When it fires next, or is tried again. */
  dueAt: Schema.Number,
  /** When an operator asked for a run that has not been made yet. */
  requestedAt: Schema.optional(Schema.Number),
  /** When its chat refused a tick, if it has taken none since. */
  refusedSince: Schema.optional(Schema.Number),
  progress: Progress
})
export type Reminder = typeof Reminder.Type

/** A bot may be muted or blocked for a while. One that is refused for this long has lost the chat. */
const longestRefusalMs = 86_400_000

/** Notes what became of the last tick's message. Undefined if the reminder is to end, since nobody can read it. */
export const afterDelivery = (reminder: Reminder, last: DurableSendIntent | undefined): Reminder | undefined => {
  if (last?.receipt) return { ...reminder, refusedSince: undefined }
  const failure = last?._tag === "Failed" ? last.failure : undefined
  if (failure?.kind !== "permission" && failure?.kind !== "not_found") return reminder
  const { refusedSince = failure.at } = reminder
  return failure.at - refusedSince < longestRefusalMs ? { ...reminder, refusedSince } : undefined
}

/** All that is kept for one person in one channel. */
export const Agenda = Schema.Struct({ timezone: Schema.optional(ZoneName), reminders: Schema.Array(Reminder) })
export type Agenda = typeof Agenda.Type

export const ticksOf = (timing: Timing, personsZone: string | undefined): NextTick =>
  "cron" in timing
    ? cronTicks(timing.cron, timing.timezone ?? personsZone ?? "UTC")
    : ticksFrom(timing.at, timing.everyMs)

export const repeats = ({ timing }: Reminder): boolean => "cron" in timing || timing.everyMs !== undefined

/** The reminder with its next time worked out again. Undefined if it has no more. */
export const rescheduled = (reminder: Reminder, personsZone: string | undefined): Reminder | undefined => {
  const dueAt = reminder.requestedAt ?? ticksOf(reminder.timing, personsZone)(reminder.progress.through)
  return Number.isFinite(dueAt) ? { ...reminder, dueAt } : undefined
}

/** The agenda of a person who has moved to another zone. The move makes no tick due that was not due before. */
export const movedTo = ({ reminders }: Agenda, timezone: string, now: number): Agenda => ({
  timezone,
  reminders: reminders.flatMap((reminder) => {
    if (!("cron" in reminder.timing) || reminder.dueAt <= now) return reminder
    return rescheduled({ ...reminder, progress: { ...reminder.progress, through: now } }, timezone) ?? []
  })
})

/** A room is shown only the reminders that were set in it. A person's direct chat is shown all of theirs. */
export const isShownIn = (target: MessageTarget, reminder: Reminder): boolean =>
  !isRoomish(target) || idsOf(target).includes(reminder.target.id)

const units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000]
] as const

/** A length of time in its largest whole unit. */
export const showPeriod = (ms: number): string => {
  const [name, length] = units.find(([, each]) => ms % each === 0) ?? ["s", 1000]
  return `${ms / length} ${name}`
}

export const showTiming = (timing: Timing, wording: Wording = {}): string => {
  if ("cron" in timing) return ["cron", timing.cron, timing.timezone].filter(Boolean).join(" ")
  return timing.everyMs === undefined
    ? phrase(wording, "once")
    : phrase(wording, "every", { period: showPeriod(timing.everyMs) })
}

const shownLength = 200

/** One line that tells a person, or their agent, of a reminder. */
export const reminderLine = (
  { id, dueAt, timing, action, text }: Reminder,
  personsZone: string | undefined,
  wording: Wording = {}
): string => {
  const shown = shortened(oneLine(text), shownLength)
  const how = showTiming(timing, wording) + (action === "prompt" ? `, ${phrase(wording, "forTheAgent")}` : "")
  return `${id}: ${showTime(dueAt, personsZone)} (${how}): ${shown}`
}
