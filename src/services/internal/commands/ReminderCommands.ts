/** The built-in commands `/reminders` and `/timezone`. Each acts only on what is its sender's own. */
import * as Effect from "effect/Effect"
import { isShownIn, movedTo, type Reminder, reminderLine } from "../../../schema/scheduling/Reminder.js"
import { showTime, zoneMeantBy } from "../../../schema/scheduling/TimeZone.js"
import { agendaKey, changeAgenda, readAgenda, removeReminders } from "../conversations/StoredReminders.js"
import type { BuiltInCommand, Invocation, RunCommand } from "./Invocation.js"

const howToCancel = "To cancel, send /reminders cancel with a code, or with the word all."
const howToSetZone = "Send its name or its city, as in /timezone Europe/Berlin."

const keyOf = ({ channel, message }: Invocation) => agendaKey(channel.name, message.sender?.id ?? "")

const reminders = (invocation: Invocation): RunCommand =>
  Effect.fnUntraced(function* (tx) {
    const { message, args } = invocation
    const isShown = (reminder: Reminder) => isShownIn(message.target, reminder)
    const { timezone, reminders: all } = yield* readAgenda(tx, keyOf(invocation))
    const linesOf = (some: ReadonlyArray<Reminder>) =>
      some.toSorted((a, b) => a.dueAt - b.dueAt).map((each) => reminderLine(each, timezone))
    if (!all.some(isShown)) return "You have no reminders here."
    const [verb, ...codes] = args.toUpperCase().split(/[\s,]+/)
    if (verb !== "CANCEL" || codes.length === 0) return [...linesOf(all.filter(isShown)), howToCancel].join("\n")
    const isNamed = (reminder: Reminder) => isShown(reminder) && (codes.includes("ALL") || codes.includes(reminder.id))
    const ended = yield* removeReminders(tx, keyOf(invocation), isNamed)
    if (ended.length === 0) return "You have no reminder with that code here. /reminders lists them."
    return ["Cancelled:", ...linesOf(ended)].join("\n")
  })

const timezone = (invocation: Invocation): RunCommand =>
  Effect.fnUntraced(function* (tx) {
    if (invocation.args === "") {
      const { timezone: known } = yield* readAgenda(tx, keyOf(invocation))
      return known ? `Your time zone is ${known}.` : `I don't know your time zone. ${howToSetZone}`
    }
    const zone = zoneMeantBy(invocation.args)
    if (zone === undefined) return `I don't know that time zone. ${howToSetZone}`
    yield* changeAgenda(tx, keyOf(invocation), (agenda) => movedTo(agenda, zone, tx.now))
    return `Noted. For you it is now ${showTime(tx.now, zone)}.`
  })

export const reminderCommands: Readonly<Record<"reminders" | "timezone", BuiltInCommand>> = {
  reminders: (invocation) => Effect.succeed(reminders(invocation)),
  timezone: (invocation) => Effect.succeed(timezone(invocation))
}
