/** Reminders in the store: one entry for each person, and an index of those entries by when they are next due. */

import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import { segment } from "../../../schema/Keys.js"
import { Agenda, type Reminder } from "../../../schema/scheduling/Reminder.js"
import type { StateService } from "../../State.js"
import { everything, keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** Keyed by channel and person, so that one revision guards a person's limit. */
export const agendas = keyspace("agenda", Agenda)

/** Keyed by time, and then by the agenda's key. */
const due = keyspace("agenda-due", Schema.Null)

const digits = 15

export const agendaKey = (channel: string, person: string): string => `${channel}/${segment(person)}`

/** What the idempotency keys of a person's reminders start with. Erasing finds what those have posted by it. */
export const reminderKeysOf = (channel: string, person: string): string =>
  `reminder:${hash("sha256", agendaKey(channel, person), "hex").slice(0, 16)}:`

const dueKey = (time: number, key: string) => `${String(Math.ceil(time)).padStart(digits, "0")}/${key}`

const firstDue = ({ reminders }: Agenda) => Math.min(...reminders.map(({ dueAt }) => dueAt))

export const emptyAgenda: Agenda = { reminders: [] }

/** The workers of this process. Those of other processes hear of a change from the store. */
const workers = new Set<Effect.Latch>()

/** A latch that opens whenever this process has changed an agenda. */
export const onAgendaChange: Effect.Effect<Effect.Latch, never, Scope.Scope> = Effect.acquireRelease(
  Effect.tap(Effect.makeLatch(), (latch) => void workers.add(latch)),
  (latch) => Effect.sync(() => workers.delete(latch))
)

export const readAgenda = (tx: Transaction, key: string): Effect.Effect<Agenda, StoreError> =>
  Effect.map(tx.read(agendas, key), (agenda) => agenda ?? emptyAgenda)

/** Replaces an agenda, and keeps the index in step. */
export const changeAgenda = (
  tx: Transaction,
  key: string,
  change: (agenda: Agenda) => Agenda
): Effect.Effect<void, StoreError> =>
  Effect.map(readAgenda(tx, key), (before) => {
    const after = change(before)
    if (before.reminders.length > 0) tx.remove(due, dueKey(firstDue(before), key))
    if (after.reminders.length > 0) tx.write(due, dueKey(firstDue(after), key), null)
    // An empty one is left to expire. A removal has no revision, so a rival's write could bring its reminders back.
    const isEmpty = after.reminders.length === 0 && after.timezone === undefined
    tx.write(agendas, key, after, isEmpty ? minutes(10) : undefined)
    tx.onCommit(() => workers.forEach((latch) => latch.unsafeOpen()))
  })

/** Ends some of a person's reminders, and gives those. */
export const removeReminders = Effect.fnUntraced(function* (
  tx: Transaction,
  key: string,
  pick: (reminder: Reminder) => boolean
): Effect.fn.Return<ReadonlyArray<Reminder>, StoreError> {
  const { reminders } = yield* readAgenda(tx, key)
  const picked = reminders.filter(pick)
  if (picked.length > 0)
    yield* changeAgenda(tx, key, (agenda) => ({ ...agenda, reminders: reminders.filter((each) => !pick(each)) }))
  return picked
})

/** Replaces one reminder, or ends it if `change` gives undefined. False if it is not there. */
export const changeReminder = Effect.fnUntraced(function* (
  tx: Transaction,
  key: string,
  id: string,
  change: (reminder: Reminder, personsZone: string | undefined) => Reminder | undefined
): Effect.fn.Return<boolean, StoreError> {
  if (!(yield* readAgenda(tx, key)).reminders.some((each) => each.id === id)) return false
  yield* changeAgenda(tx, key, ({ timezone, reminders }) => ({
    timezone,
    reminders: reminders.flatMap((each) => (each.id === id ? (change(each, timezone) ?? []) : each))
  }))
  return true
})

export interface DueAgenda {
  readonly key: string
  readonly dueAt: number
}

/** The agendas that are due soonest. */
export const nextDue = (state: StateService, limit: number): Effect.Effect<ReadonlyArray<DueAgenda>, StoreError> =>
  Effect.map(state.scan(due, "", limit), (entries) =>
    entries.map(([key]) => ({ key: key.slice(digits + 1), dueAt: Number(key.slice(0, digits)) }))
  )

/** Takes an entry out of the index that its agenda no longer bears out, as when that is damaged. */
export const dropStale = (tx: Transaction, { key, dueAt }: DueAgenda): Effect.Effect<void, StoreError> =>
  Effect.suspend(() => {
    tx.remove(due, dueKey(dueAt, key))
    return changeAgenda(tx, key, (agenda) => agenda)
  })

/** Every agenda of one person, of one channel, or of all. */
export const findAgendas = (
  state: StateService,
  { channel, person }: { readonly channel?: string | undefined; readonly person?: string | undefined }
): Effect.Effect<ReadonlyArray<readonly [key: string, agenda: Agenda]>, StoreError> => {
  const prefix = channel === undefined ? "" : agendaKey(channel, person ?? "")
  return Effect.map(state.scan(agendas, prefix, everything), (found) =>
    found.filter(([key]) => person === undefined || key.endsWith(agendaKey("", person)))
  )
}
