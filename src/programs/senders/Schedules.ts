import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { destinationOf, strayDestinations } from "../../schema/Destination.js"
import { ConfigError, type StoreError } from "../../schema/Failure.js"
import { isUnfinished } from "../../schema/Inbox.js"
import { isSettled } from "../../schema/Intent.js"
import { segment, triggerSessionKey } from "../../schema/Keys.js"
import { newestTick, nextTickOf, type ScheduleInput, ScheduleSettings } from "../../schema/Schedule.js"
import { decodeSettings } from "../../schema/Settings.js"
import { silenceMarker } from "../../schema/Silence.js"
import { Channels } from "../../services/Channels.js"
import { keyspace } from "../../services/internal/queue/Keyspace.js"
import { withoutParentSpan } from "../../services/internal/Telemetry.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State, type StateService } from "../../services/State.js"

const Progress = Schema.Struct({
  /** The timing that `through` counts in. A new timing owes no tick of the past. */
  timing: Schema.String,
  /** Every tick up to here has been fired or given up. */
  through: Schema.Number,
  /** How often the clock was found to have been far ahead. */
  corrections: Schema.optional(Schema.Number),
  /** What the last tick that fired has stored. */
  intentId: Schema.optional(Schema.String),
  inboxId: Schema.optional(Schema.String)
})
type Progress = typeof Progress.Type

const progresses = keyspace("schedule", Progress)

const heartbeatNote = `(This is a scheduled check. If nothing needs attention, answer only ${silenceMarker}.)`

/** A long timer would not notice that the machine has slept, or that its clock was set. */
const longestSleepMs = 60_000

const retryMs = 5000

/** A tick that fired less than this ahead of its time has done its job. Unix cron draws the same line. */
const earliestUsefulMs = 3 * 3_600_000

/**
 * Goes back with a clock that was set back. The ticks that fired early keep their keys, and so are not repeated, unless
 * the clock was far ahead: then they fire again at their true times.
 */
const rewound = (last: Progress, now: number): Progress => ({
  ...last,
  through: now,
  corrections: last.through - now > earliestUsefulMs ? (last.corrections ?? 0) + 1 : last.corrections
})

/** Whether the last tick's turn still runs, or its message still waits for the platform. */
const isUnderWay = Effect.fnUntraced(function* (state: StateService, last: Progress) {
  const record = last.inboxId === undefined ? undefined : yield* state.inbox.get(last.inboxId)
  if (record && isUnfinished(record)) return true
  const intent = yield* state.outbox.get(record?.intentId ?? last.intentId ?? "")
  return intent !== undefined && !isSettled(intent)
})

/** The key names the tick, so a crash before the progress is stored, or a second node, adds nothing. */
const fire = (
  name: string,
  schedule: ScheduleSettings,
  tick: number,
  corrections: number | undefined
): Effect.Effect<Pick<Progress, "intentId" | "inboxId">, StoreError, Send | Receive> => {
  const { channel, target } = destinationOf(schedule)
  const key = `schedule:${name}:${new Date(tick).toISOString()}${corrections ? `:${corrections}` : ""}`
  const refused = (why: string | undefined) => Effect.logError(`The schedule ${name} was refused: ${why}`)
  const { text = "", prompt, heartbeat } = schedule
  if (prompt === undefined) {
    const relation = { kind: "system", reason: "cron" } as const
    return Effect.matchEffect(Send.enqueue({ channel, target, body: { text }, relation }, { idempotencyKey: key }), {
      onSuccess: ({ id }) => Effect.succeed({ intentId: id }),
      onFailure: (error) => (error._tag === "StoreError" ? Effect.fail(error) : Effect.as(refused(error.message), {}))
    })
  }
  return Receive.trigger({
    channel,
    target,
    key,
    reason: "cron",
    prompt: heartbeat ? `${prompt}\n\n${heartbeatNote}` : prompt,
    sessionKey: triggerSessionKey({ channel, target }, `cron/${segment(name)}`)
  }).pipe(
    Effect.tap(({ status, reason }) => (status === "refused" ? refused(reason) : Effect.void)),
    Effect.map(({ id }) => ({ inboxId: id }))
  )
}

const keep = (state: StateService, name: string, schedule: ScheduleSettings) => {
  const after = nextTickOf(schedule)
  const timing = JSON.stringify([schedule.cron, schedule.timezone, schedule.every])
  const save = (progress: Progress) => state.transact((tx) => Effect.sync(() => tx.write(progresses, name, progress)))

  const step = Effect.gen(function* () {
    const last = yield* state.read(progresses, name)
    const now = yield* Clock.currentTimeMillis
    if (last?.timing !== timing) return yield* save({ ...last, timing, through: now })
    if (last.through > now) return yield* save(rewound(last, now))
    const due = after(last.through)
    if (due > now) return yield* Effect.sleep(Math.min(due - now, longestSleepMs))

    // Of the ticks that an outage missed, only the newest counts.
    const tick = newestTick(after, last.through, now)
    const skip = (why: string) =>
      Effect.zipRight(
        save({ ...last, through: tick }),
        Effect.logWarning(`The schedule ${name} skips ${new Date(tick).toISOString()}: ${why}`)
      )
    if (now - tick > Duration.toMillis(schedule.catchUp)) return yield* skip("it is later than catchUp allows")
    if (yield* isUnderWay(state, last)) return yield* skip("the one before is still under way")
    const { corrections } = last
    yield* save({ timing, through: tick, corrections, ...(yield* fire(name, schedule, tick, corrections)) })
  })
  return Effect.forever(
    Effect.catchAll(step, ({ message }) =>
      Effect.zipRight(Effect.logError(`The schedule ${name} waits for the store: ${message}`), Effect.sleep(retryMs))
    )
  )
}

/** What schedules run on: `Postrider.layer`, and the state and channels beneath it. */
export type Needs = Send | Receive | Ownership | State | Channels

/**
 * `layer`, for schedules that have been decoded already.
 * @internal
 */
export const layerDecoded = (
  schedules: Readonly<Record<string, ScheduleSettings>>
): Layer.Layer<never, ConfigError, Needs> =>
  Layer.scopedDiscard(
    Effect.gen(function* () {
      const strays = strayDestinations("schedules", schedules, [...(yield* Channels).current.keys()])
      if (strays.length > 0) return yield* new ConfigError({ message: strays.join("\n") })
      const state = yield* State
      const ownership = yield* Ownership
      const senders = yield* Effect.context<Send | Receive>()
      for (const [name, schedule] of Object.entries(schedules))
        yield* ownership.singleton(
          `schedule/${name}`,
          Effect.provide(withoutParentSpan(keep(state, name, schedule)), senders)
        )
    })
  )

/**
 * Posts messages and starts agent turns on a timetable, by name. A tick fires once, across restarts and nodes. After
 * an outage only the newest missed tick fires, and a tick is skipped while the one before it is still under way.
 */
export const layer = (schedules: Readonly<Record<string, ScheduleInput>>): Layer.Layer<never, ConfigError, Needs> =>
  Layer.unwrapEffect(
    Effect.map(
      decodeSettings(Schema.Record({ key: Schema.String, value: ScheduleSettings }), schedules, "schedules"),
      layerDecoded
    )
  )
