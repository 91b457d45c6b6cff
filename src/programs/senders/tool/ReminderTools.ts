/** What the reminder tools do. Each acts for the person whose turn it is, and may be called again with the same effect. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Prompt } from "../../../schema/Prompt.js"
import { isShownIn, reminderLine } from "../../../schema/scheduling/Reminder.js"
import { showTime } from "../../../schema/scheduling/TimeZone.js"
import * as Reminders from "../Reminders.js"
import { CallRefused } from "./Callers.js"
import type { InputOf } from "./Definitions.js"

const personOf = ({ channel, sender }: Prompt): Effect.Effect<Reminders.Person, CallRefused> =>
  sender === undefined || sender.isBot
    ? new CallRefused({ message: "Only a person can have reminders, and no person has started this turn." })
    : Effect.succeed({ channel, person: sender.id })

/** The agent's answer is read by the whole room, so it sees only what `/reminders` would show there. */
const shownTo = (person: Reminders.Person, { target }: Prompt) =>
  Effect.map(Reminders.list(person), (all) => all.filter((reminder) => isShownIn(target, reminder)))

const askForZone = "Ask where they are, call set_timezone, and then try again."

export const setReminder = Effect.fnUntraced(function* (prompt: Prompt, input: InputOf<"set_reminder">, key: string) {
  const zone = yield* Effect.flatMap(personOf(prompt), Reminders.timezone)
  const reminder = yield* Effect.catchTag(
    Reminders.add(prompt, input, { key }),
    "ReminderRefused",
    ({ reason, message }) =>
      new CallRefused({ message: reason === "no_timezone" ? `${message} ${askForZone}` : message })
  )
  return `Set. ${reminderLine(reminder, zone)}`
})

export const listReminders = Effect.fnUntraced(function* (prompt: Prompt) {
  const person = yield* personOf(prompt)
  const zone = yield* Reminders.timezone(person)
  const lines = (yield* shownTo(person, prompt)).map((reminder) => reminderLine(reminder, zone))
  const now = showTime(yield* Clock.currentTimeMillis, zone)
  const whoseZone = zone ? "in their time zone" : "and their time zone is not known"
  return [`It is now ${now}, ${whoseZone}.`, ...(lines.length > 0 ? lines : ["They have no reminders here."])].join(
    "\n"
  )
})

export const cancelReminder = Effect.fnUntraced(function* (prompt: Prompt, { code }: InputOf<"cancel_reminder">) {
  const person = yield* personOf(prompt)
  const isShown = (yield* shownTo(person, prompt)).some(({ id }) => id === code.toUpperCase())
  // It is no error, since a call that is repeated after a restart finds its work done.
  return isShown && (yield* Reminders.cancel(person, code)) ? "Cancelled." : "No reminder here has that code now."
})

export const setTimezone = Effect.fnUntraced(function* (prompt: Prompt, { timezone }: InputOf<"set_timezone">) {
  const zone = yield* Reminders.setTimezone(yield* personOf(prompt), timezone)
  return `Stored. For them it is now ${showTime(yield* Clock.currentTimeMillis, zone)}.`
})
