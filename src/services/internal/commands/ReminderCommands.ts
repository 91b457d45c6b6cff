/** The built-in commands `/reminders` and `/timezone`. Each acts only on what is its sender's own. */

import * as Effect from "effect/Effect"
import { isShownIn, movedTo, type Reminder, reminderLine } from "../../../schema/scheduling/Reminder.js"
import { showTime, zoneMeantBy } from "../../../schema/scheduling/TimeZone.js"
import { phrase } from "../../../schema/Words.js"
import { agendaKey, changeAgenda, readAgenda, removeReminders } from "../conversations/StoredReminders.js"
import type { BuiltInCommand, Invocation, RunCommand } from "./Invocation.js"

const keyOf = ({ channel, message }: Invocation) => agendaKey(channel.name, message.sender?.id ?? "")

const reminders = (invocation: Invocation): RunCommand =>
  Effect.fnUntraced(function* (tx) {
    const { settings } = invocation.channel
    const { message, args } = invocation
    const isShown = (reminder: Reminder) => isShownIn(message.target, reminder)
    const { timezone, reminders: all } = yield* readAgenda(tx, keyOf(invocation))
    const linesOf = (some: ReadonlyArray<Reminder>) =>
      some.toSorted((a, b) => a.dueAt - b.dueAt).map((each) => reminderLine(each, timezone, settings))
    if (!all.some(isShown)) return phrase(settings, "noReminders")
    const [verb, ...codes] = args.toUpperCase().split(/[\s,]+/)
    if (verb !== "CANCEL" || codes.length === 0)
      return [...linesOf(all.filter(isShown)), phrase(settings, "howToCancelReminders")].join("\n")
    const isNamed = (reminder: Reminder) => isShown(reminder) && (codes.includes("ALL") || codes.includes(reminder.id))
    const ended = yield* removeReminders(tx, keyOf(invocation), isNamed)
    if (ended.length === 0) return phrase(settings, "noSuchReminder")
    return [phrase(settings, "remindersCancelled"), ...linesOf(ended)].join("\n")
  })

const timezone = (invocation: Invocation): RunCommand =>
  Effect.fnUntraced(function* (tx) {
    const { settings } = invocation.channel
    if (invocation.args === "") {
      const { timezone: known } = yield* readAgenda(tx, keyOf(invocation))
      return known ? phrase(settings, "timezoneIs", { zone: known }) : phrase(settings, "noTimezone")
    }
    const zone = zoneMeantBy(invocation.args)
    if (zone === undefined) return phrase(settings, "noSuchTimezone")
    yield* changeAgenda(tx, keyOf(invocation), (agenda) => movedTo(agenda, zone, tx.now))
    return phrase(settings, "timezoneSet", { time: showTime(tx.now, zone) })
  })

export const reminderCommands: Readonly<Record<"reminders" | "timezone", BuiltInCommand>> = {
  reminders: (invocation) => Effect.succeed(reminders(invocation)),
  timezone: (invocation) => Effect.succeed(timezone(invocation))
}
