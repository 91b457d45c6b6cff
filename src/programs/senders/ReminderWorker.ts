/** Fires the stored reminders as they come due, on one node at a time. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { describe } from "../../schema/Failure.js"
import { afterDelivery, type Reminder, repeats, rescheduled, ticksOf } from "../../schema/scheduling/Reminder.js"
import { rewound } from "../../schema/scheduling/Ticks.js"
import { showTime } from "../../schema/scheduling/TimeZone.js"
import { lineBreak, oneLine, shortened } from "../../schema/text/Plain.js"
import { phrase, type Wording } from "../../schema/Words.js"
import type { Access } from "../../services/Access.js"
import { OpenChannels } from "../../services/internal/channels/OpenChannels.js"
import { presentAddress } from "../../services/internal/conversations/ChatMoves.js"
import {
  agendas,
  changeAgenda,
  changeReminder,
  type DueAgenda,
  dropStale,
  findAgendas,
  nextDue,
  onAgendaChange,
  reminderKeysOf
} from "../../services/internal/conversations/StoredReminders.js"
import { keyspace, minutes } from "../../services/internal/queue/Keyspace.js"
import { makeRecheck } from "../../services/internal/receive/Recheck.js"
import type { Timers } from "../../services/internal/runtime/Timers.js"
import { withoutParentSpan } from "../../services/internal/telemetry/Spans.js"
import { Limits } from "../../services/Limits.js"
import { Ownership } from "../../services/Ownership.js"
import type { Receive } from "../../services/Receive.js"
import type { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { fire, type Job, keepRunning, lastTick, longestSleepMs, ownSessionKey, takeTick } from "./Firing.js"

type Needs = Send | Receive | State | Access | OpenChannels | Timers

/** The latest time at which reminders were fired. If the clock shows an earlier one, it has been set back. */
const lastFiring = keyspace("agenda-clock", Schema.Number)

/** How many people's reminders are fired side by side. */
const batchSize = 32

const lateMs = minutes(5)

const titleOf = ({ id, channel, sender }: Reminder) => `The reminder ${id} of ${sender.id} in ${channel}`

const jobOf = (reminder: Reminder, zone: string | undefined, now: number, wording: Wording): Job => {
  const { id, channel, target, sender, action, text, createdAt } = reminder
  const name = shortened(oneLine(sender.name ?? sender.id), 64)
  // Its lines are indented, so that none can pass for a command or for another speaker.
  const prompt = `A reminder that ${name} set is due. Act on it now:\n  ${text.replace(lineBreak, "\n  ")}`
  const lateNote = (tick: number) =>
    now - tick > lateMs ? `\n\n${phrase(wording, "wasDue", { time: showTime(tick, zone) })}` : ""
  // A code is unique only among one person's present reminders.
  const key = `${reminderKeysOf(channel, sender.id)}${id}.${createdAt}`
  return {
    channel,
    target,
    sender,
    action,
    title: titleOf(reminder),
    key,
    after: ticksOf(reminder.timing, zone),
    // Someone who was promised a reminder is better served late than never.
    catchUpMs: Number.POSITIVE_INFINITY,
    text: (tick) => (action === "prompt" ? prompt : text) + lateNote(tick),
    sessionKey: reminder.sessionKey ?? ownSessionKey(reminder, key)
  }
}

/** Whether the person could still ask the agent this, in that conversation. It fails if that cannot be said now. */
const hasAccess = Effect.fnUntraced(function* ({ id, channel, target, sender, text }: Reminder) {
  const open = (yield* OpenChannels).get(channel)
  if (open === undefined) return yield* Effect.fail(`no channel is named ${channel}`)
  const { settings, scrub } = open
  const recheck = yield* makeRecheck
  return yield* Effect.mapBoth(recheck(settings, { id, channel, target, sender, body: { text } }), {
    onSuccess: ({ kind }) => kind === "admit",
    onFailure: (error) => scrub(`Access failed: ${describe(error)}`)
  })
})

/** Fires a reminder that is due, puts it off, or ends it. */
const attend = Effect.fnUntraced(function* (key: string, stored: Reminder, zone: string | undefined) {
  const state = yield* State
  const reminder = { ...stored, target: yield* presentAddress(state, stored.channel, stored.target) }
  const { id, progress, requestedAt } = reminder
  const store = (change: Parameters<typeof changeReminder>[3]) =>
    state.transact((tx) => changeReminder(tx, key, id, change))
  const end = (why: string) =>
    Effect.zipRight(
      store(() => undefined),
      Effect.logWarning(`${titleOf(reminder)} has ended: ${why}`)
    )

  const admitted = yield* Effect.either(hasAccess(reminder))
  const now = yield* Clock.currentTimeMillis
  const job = jobOf(reminder, zone, now, (yield* OpenChannels).get(reminder.channel)?.settings ?? {})
  const dueSince = requestedAt ?? job.after(progress.through)
  if (admitted._tag === "Left") {
    if (now - dueSince > (yield* Limits).failedRetentionMs) return yield* end(admitted.left)
    if (reminder.dueAt === dueSince) yield* Effect.logError(`${job.title} is waiting: ${admitted.left}`)
    return yield* store((current) => ({ ...current, dueAt: now + minutes(1) }))
  }
  if (!admitted.right) return yield* end("that person has no access there any more")
  if (requestedAt !== undefined) {
    yield* fire(job, requestedAt, `run:${requestedAt}`)
    return yield* store((current, zoneNow) =>
      repeats(current) ? rescheduled({ ...current, requestedAt: undefined }, zoneNow) : undefined
    )
  }
  const heard = afterDelivery(reminder, (yield* lastTick(progress)).intent)
  if (heard === undefined) return yield* end("its chat has refused it for a day")
  const next = dueSince > now ? progress : yield* takeTick(job, progress, now)
  // A reminder that fires only once is over, even if an operator has asked for it meanwhile.
  const isOver = !Number.isFinite(job.after(next.through))
  yield* store((current, zoneNow) =>
    isOver ? undefined : rescheduled({ ...current, progress: next, refusedSince: heard.refusedSince }, zoneNow)
  )
})

const attendAll = Effect.fnUntraced(function* (entry: DueAgenda) {
  const state = yield* State
  const { timezone, reminders = [] } = (yield* state.read(agendas, entry.key)) ?? {}
  const due = reminders.filter(({ dueAt }) => dueAt <= entry.dueAt)
  if (due.length === 0) yield* state.transact((tx) => dropStale(tx, entry))
  for (const reminder of due) yield* attend(entry.key, reminder, timezone)
})

/** Lets every reminder go on from the true time, after a clock that was ahead has been put right. */
const rewindAll = Effect.fnUntraced(function* (now: number) {
  const state = yield* State
  for (const [key, agenda] of yield* findAgendas(state, {})) {
    if (agenda.reminders.every(({ progress }) => progress.through <= now)) continue
    yield* state.transact((tx) =>
      changeAgenda(tx, key, ({ timezone, reminders }) => ({
        timezone,
        reminders: reminders.flatMap(
          (each) => rescheduled({ ...each, progress: rewound(each.progress, now) }, timezone) ?? []
        )
      }))
    )
  }
})

const step = Effect.fnUntraced(function* (changed: Effect.Latch) {
  const state = yield* State
  changed.unsafeClose()
  const soonest = yield* nextDue(state, batchSize)
  if (soonest[0] === undefined) return yield* changed.await
  const now = yield* Clock.currentTimeMillis
  const noteTime = state.transact((tx) => Effect.sync(() => tx.write(lastFiring, "", now)))
  if (((yield* state.read(lastFiring, "")) ?? now) > now) return yield* Effect.zipRight(rewindAll(now), noteTime)
  const due = soonest.filter(({ dueAt }) => dueAt <= now)
  if (due.length === 0)
    return yield* Effect.raceFirst(changed.await, Effect.sleep(Math.min(soonest[0].dueAt - now, longestSleepMs)))
  yield* noteTime
  yield* Effect.forEach(due, attendAll, { concurrency: "unbounded", discard: true })
})

/** Fires reminders for as long as the scope lasts. */
export const serveReminders: Effect.Effect<void, never, Needs | Ownership | Scope.Scope> = Effect.gen(function* () {
  const ownership = yield* Ownership
  const services = yield* Effect.context<Needs>()
  const changed = yield* onAgendaChange
  yield* (yield* State).store.watch(() => changed.unsafeOpen())
  const run = withoutParentSpan(keepRunning("A reminder", step(changed)))
  yield* ownership.singleton("reminders", Effect.provide(run, services))
})
