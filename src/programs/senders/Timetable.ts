/** The schedules that a config or a host has named, as they run. */
import { randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { destinationOf, strayDestinations } from "../../schema/Destination.js"
import { ConfigError, type StoreError } from "../../schema/Failure.js"
import { segment } from "../../schema/Keys.js"
import { nextTickOf, type ScheduleSettings } from "../../schema/scheduling/Schedule.js"
import { Progress, rewound } from "../../schema/scheduling/Ticks.js"
import { silenceMarker } from "../../schema/text/Silence.js"
import { Channels } from "../../services/Channels.js"
import { keyspace } from "../../services/internal/queue/Keyspace.js"
import { withoutParentSpan } from "../../services/internal/telemetry/Spans.js"
import { Ownership } from "../../services/Ownership.js"
import type { Receive } from "../../services/Receive.js"
import type { Send } from "../../services/Send.js"
import { State, type StateService } from "../../services/State.js"
import { type Fired, fire, type Job, keepRunning, longestSleepMs, ownSessionKey, takeTick } from "./Firing.js"

/** A schedule and how it stands. `intentId` or `inboxId` is what its last tick has stored. */
export interface ScheduleStatus extends Fired {
  readonly name: string
  readonly settings: ScheduleSettings
  /** Undefined while it is cancelled. */
  readonly dueAt: number | undefined
}

export interface TimetableService {
  /**
   * Makes these the schedules. One that has not changed runs on undisturbed, and one that is left out stops. If any is
   * wrong, nothing changes.
   * @internal
   */
  readonly replace: (schedules: Readonly<Record<string, ScheduleSettings>>) => Effect.Effect<void, ConfigError>
  readonly list: Effect.Effect<ReadonlyArray<ScheduleStatus>, StoreError>
  /** Fires a schedule now, beside its ticks. The same key fires it once. Undefined if none has this name. */
  readonly run: (name: string, key?: string) => Effect.Effect<Fired | undefined, StoreError>
  /** Stops a schedule's ticks on every node and across restarts, or lets them go on. False if none has this name. */
  readonly setCancelled: (name: string, isCancelled: boolean) => Effect.Effect<boolean, StoreError>
}

/** The running schedules. `Schedules.layer` provides it. */
export class Timetable extends Context.Tag("postrider/Timetable")<Timetable, TimetableService>() {}

/** `timing` is what `through` counts in. A new timing owes no tick of the past. */
const progresses = keyspace("schedule", Schema.Struct({ ...Progress.fields, timing: Schema.String }))

/** It is kept apart from the progress, which the schedule's own fiber writes without reading again. */
const cancelled = keyspace("schedule-cancelled", Schema.Boolean)

const heartbeatNote = `(This is a scheduled check. If nothing needs attention, answer only ${silenceMarker}.)`

const jobOf = (name: string, schedule: ScheduleSettings): Job => {
  const { text = "", prompt, heartbeat, catchUp, agent } = schedule
  const destination = destinationOf(schedule)
  return {
    ...destination,
    title: `The schedule ${name}`,
    key: `schedule:${name}`,
    after: nextTickOf(schedule),
    catchUpMs: Duration.toMillis(catchUp),
    action: prompt === undefined ? "post" : "prompt",
    text: () => (heartbeat ? `${prompt}\n\n${heartbeatNote}` : (prompt ?? text)),
    agent,
    sessionKey: ownSessionKey(destination, segment(name))
  }
}

const keep = (state: StateService, name: string, schedule: ScheduleSettings) => {
  const job = jobOf(name, schedule)
  const timing = JSON.stringify([schedule.cron, schedule.timezone, schedule.every])
  const save = (progress: Progress) =>
    state.transact((tx) => Effect.sync(() => tx.write(progresses, name, { ...progress, timing })))

  const step = Effect.gen(function* () {
    const last = yield* state.read(progresses, name)
    const now = yield* Clock.currentTimeMillis
    if (last?.timing !== timing) return yield* save({ ...last, through: now })
    if (last.through > now) return yield* save(rewound(last, now))
    const due = job.after(last.through)
    if (due > now) return yield* Effect.sleep(Math.min(due - now, longestSleepMs))
    const isCancelled = yield* state.read(cancelled, name)
    yield* save(isCancelled ? { ...last, through: now } : yield* takeTick(job, last, now))
  })
  return keepRunning(job.title, step)
}

/** What schedules run on: `Postrider.layer`, and the state and channels beneath it. */
export type Needs = Send | Receive | Ownership | State | Channels

/** A timetable with no schedules yet. They run for as long as the scope lasts. */
export const makeTimetable: Effect.Effect<TimetableService, never, Needs | Scope.Scope> = Effect.gen(function* () {
  const state = yield* State
  const channels = yield* Channels
  const ownership = yield* Ownership
  const scope = yield* Effect.scope
  const senders = yield* Effect.context<Send | Receive | State>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const running = new Map<string, { readonly settings: ScheduleSettings; readonly scope: Scope.CloseableScope }>()

  const replace = Effect.fnUntraced(function* (schedules: Readonly<Record<string, ScheduleSettings>>) {
    const strays = strayDestinations("schedules", schedules, [...channels.current.keys()])
    if (strays.length > 0) return yield* new ConfigError({ message: strays.join("\n") })
    for (const [name, old] of running) {
      if (JSON.stringify(old.settings) === JSON.stringify(schedules[name])) continue
      running.delete(name)
      yield* Scope.close(old.scope, Exit.void)
    }
    for (const [name, settings] of Object.entries(schedules)) {
      if (running.has(name)) continue
      const own = yield* Scope.fork(scope, ExecutionStrategy.sequential)
      running.set(name, { settings, scope: own })
      const run = Effect.provide(withoutParentSpan(keep(state, name, settings)), senders)
      yield* Scope.extend(ownership.singleton(`schedule/${name}`, Effect.interruptible(run)), own)
    }
  })

  const statusOf = Effect.fnUntraced(function* (name: string, settings: ScheduleSettings) {
    const { intentId, inboxId } = (yield* state.read(progresses, name)) ?? {}
    const now = yield* Clock.currentTimeMillis
    const dueAt = (yield* state.read(cancelled, name)) ? undefined : nextTickOf(settings)(now)
    return { name, settings, dueAt, intentId, inboxId }
  })

  return {
    replace: (schedules) => oneAtATime(Effect.uninterruptible(replace(schedules))),
    list: Effect.suspend(() => Effect.forEach([...running], ([name, { settings }]) => statusOf(name, settings))),
    run: Effect.fnUntraced(function* (name, key = randomUUID()) {
      const settings = running.get(name)?.settings
      const now = yield* Clock.currentTimeMillis
      return settings && (yield* Effect.provide(fire(jobOf(name, settings), now, `run:${key}`), senders))
    }),
    setCancelled: (name, isCancelled) =>
      state.transact((tx) =>
        Effect.sync(() => {
          if (running.has(name)) tx.write(cancelled, name, isCancelled)
          return running.has(name)
        })
      )
  }
})
