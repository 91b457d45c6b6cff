/** Reminders that people set in a chat. They need only the state: whichever gateway runs on it fires them. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Destination } from "../../schema/Destination.js"
import type { StoreError } from "../../schema/Failure.js"
import type { MessageActor } from "../../schema/Message.js"
import { decodeSettings } from "../../schema/Settings.js"
import { movedTo, Reminder, ticksOf } from "../../schema/scheduling/Reminder.js"
import {
  type ReminderInput,
  ReminderRefused,
  ReminderRequest,
  timingOf
} from "../../schema/scheduling/ReminderRequest.js"
import { zoneMeantBy } from "../../schema/scheduling/TimeZone.js"
import {
  agendaKey,
  agendas,
  changeAgenda,
  changeReminder,
  findAgendas,
  readAgenda
} from "../../services/internal/conversations/StoredReminders.js"
import { keyspace } from "../../services/internal/queue/Keyspace.js"
import { shortCode } from "../../services/internal/receive/Pairing.js"
import { Limits } from "../../services/Limits.js"
import { Secrets } from "../../services/Secrets.js"
import { State } from "../../services/State.js"

/** Who asks for a reminder, and where. An agent's `Prompt` is one of these. */
export interface Asker extends Destination {
  readonly sender: MessageActor | undefined
  /** The session that a reminder's prompt is given to. Without it, each reminder has its own. */
  readonly sessionKey?: string | undefined
}

/** Someone in one channel, by the platform's id for them. */
export interface Person {
  readonly channel: string
  readonly person: string
}

/** Picks the reminders that match every field that is given. */
export interface Filter {
  readonly channel?: string | undefined
  readonly person?: string | undefined
  readonly chat?: string | undefined
}

/** What each idempotency key has added. It outlasts the reminder, and so holds nothing of the person or their words. */
const added = keyspace("reminder-key", Reminder.pick("id", "timing", "createdAt", "dueAt", "progress"))

const freeCode = (taken: ReadonlyArray<Reminder>): string => {
  const code = shortCode(4)
  return taken.some(({ id }) => id === code) ? freeCode(taken) : code
}

const invalid = (message: string) => new ReminderRefused({ reason: "invalid", message })

/** Stores a reminder for the asker's own conversation. For `limits.retention`, the same `key` adds no second one. */
export const add: (
  asker: Asker,
  input: ReminderInput,
  options?: { readonly key?: string | undefined }
) => Effect.Effect<Reminder, ReminderRefused | StoreError, State> = Effect.fnUntraced(function* (
  { channel, target, sender, sessionKey },
  input,
  { key } = {}
) {
  // Only a person can list and cancel reminders, or lose the access that they depend on.
  if (sender === undefined || sender.isBot)
    return yield* new ReminderRefused({ reason: "not_a_person", message: "Only a person can have reminders." })
  const request = yield* Effect.mapError(decodeSettings(ReminderRequest, input, "reminder"), ({ message }) =>
    invalid(message)
  )
  const limits = yield* Limits
  const text = (yield* Secrets).of(channel).scrub(request.prompt ?? request.text ?? "")
  const whose = agendaKey(channel, sender.id)
  const action = request.prompt === undefined ? "post" : "prompt"
  const content = { channel, target, sender, sessionKey, action, text } as const
  const addedKey = key && hash("sha256", `${whose} ${key}`, "base64url")
  return yield* (yield* State).transact(
    Effect.fnUntraced(function* (tx) {
      const { timezone, reminders } = yield* readAgenda(tx, whose)
      const known = addedKey && (yield* tx.read(added, addedKey))
      if (known) return { ...content, ...known }
      if (reminders.length >= limits.reminders) {
        const message = `A person can have ${limits.reminders} reminders at most. /reminders lists and cancels them.`
        return yield* new ReminderRefused({ reason: "too_many", message })
      }
      const timing = yield* timingOf(request, timezone, tx.now, limits.reminderIntervalMs)
      const dueAt = ticksOf(timing, timezone)(tx.now)
      const plan = { id: freeCode(reminders), timing, createdAt: tx.now, dueAt, progress: { through: tx.now } }
      const reminder: Reminder = { ...content, ...plan }
      if (addedKey) tx.write(added, addedKey, plan, limits.retentionMs)
      yield* changeAgenda(tx, whose, () => ({ timezone, reminders: [...reminders, reminder] }))
      return reminder
    })
  )
})

const isInChat = (chat: string | undefined) => (reminder: Reminder) => chat === undefined || reminder.target.id === chat

/** All the reminders of a person, a chat, a channel or the whole gateway, soonest first. */
export const list = (filter: Filter = {}): Effect.Effect<ReadonlyArray<Reminder>, StoreError, State> =>
  Effect.map(
    Effect.flatMap(State, (state) => findAgendas(state, filter)),
    (found) =>
      found.flatMap(([, { reminders }]) => reminders.filter(isInChat(filter.chat))).sort((a, b) => a.dueAt - b.dueAt)
  )

const change = (owner: Person, id: string, next: (reminder: Reminder, now: number) => Reminder | undefined) =>
  Effect.flatMap(State, (state) =>
    state.transact((tx) =>
      changeReminder(tx, agendaKey(owner.channel, owner.person), id.toUpperCase(), (each) => next(each, tx.now))
    )
  )

/** Ends a reminder. False if the person has none with this id. */
export const cancel = (owner: Person, id: string): Effect.Effect<boolean, StoreError, State> =>
  change(owner, id, () => undefined)

/** Has the gateway fire a reminder now. One that repeats then goes on as before. False if there is no such reminder. */
export const run = (owner: Person, id: string): Effect.Effect<boolean, StoreError, State> =>
  change(owner, id, (reminder, now) => ({ ...reminder, requestedAt: reminder.requestedAt ?? now, dueAt: now }))

/** Undefined until the person, their agent or the host has set it. */
export const timezone = ({ channel, person }: Person): Effect.Effect<string | undefined, StoreError, State> =>
  Effect.map(
    Effect.flatMap(State, (state) => state.read(agendas, agendaKey(channel, person))),
    (agenda) => agenda?.timezone
  )

/** Sets a person's zone by its name or its city, and gives its IANA name. Their cron reminders move with it. */
export const setTimezone: (owner: Person, zone: string) => Effect.Effect<string, ReminderRefused | StoreError, State> =
  Effect.fnUntraced(function* ({ channel, person }, zone) {
    const name = zoneMeantBy(zone)
    if (name === undefined) return yield* invalid("timezone: expected a time zone such as Europe/Berlin or UTC")
    yield* (yield* State).transact((tx) =>
      changeAgenda(tx, agendaKey(channel, person), (agenda) => movedTo(agenda, name, tx.now))
    )
    return name
  })
