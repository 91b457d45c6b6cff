/** Fires the ticks of schedules and of reminders. Each keeps its own progress, and they share all else. */
import * as Effect from "effect/Effect"
import type { Destination } from "../../schema/Destination.js"
import type { StoreError } from "../../schema/Failure.js"
import { type InboxRecord, isUnfinished } from "../../schema/Inbox.js"
import { type DurableSendIntent, isSettled } from "../../schema/Intent.js"
import { triggerSessionKey } from "../../schema/Keys.js"
import type { MessageActor } from "../../schema/Message.js"
import { type NextTick, newestTick, type Progress } from "../../schema/scheduling/Ticks.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"

/** A schedule or a reminder, as far as firing it goes. */
export interface Job extends Destination {
  /** What the log calls it. */
  readonly title: string
  /** What the idempotency key of each of its ticks starts with. */
  readonly key: string
  readonly after: NextTick
  /** How late a tick may still fire. */
  readonly catchUpMs: number
  readonly action: "post" | "prompt"
  /** What a tick posts, or gives to the agent. */
  readonly text: (tick: number) => string
  readonly sessionKey: string
  /** The person on whose behalf its turns run. */
  readonly sender?: MessageActor | undefined
  readonly agent?: string | undefined
}

/** What a tick has stored. It has neither if it was refused. */
export type Fired = Pick<Progress, "intentId" | "inboxId">

/** The session of a job that has none other. */
export const ownSessionKey = (destination: Destination, name: string): string =>
  triggerSessionKey(destination, `cron/${name}`)

/** A long timer would not notice that the machine has slept, or that its clock was set. */
export const longestSleepMs = 60_000

const retryMs = 5000

/** Repeats a step for ever, and waits a little whenever the store has failed it. */
export const keepRunning = <R>(
  title: string,
  step: Effect.Effect<unknown, StoreError, R>
): Effect.Effect<never, never, R> =>
  Effect.forever(
    Effect.catchAll(step, ({ message }) =>
      Effect.zipRight(Effect.logError(`${title} waits for the store: ${message}`), Effect.sleep(retryMs))
    )
  )

/** Fires a job once. `occasion` names the tick, so a crash before the progress is stored, or a second node, adds nothing. */
export const fire = (job: Job, tick: number, occasion: string): Effect.Effect<Fired, StoreError, Send | Receive> => {
  const { channel, target, sessionKey, sender, agent } = job
  const [key, text] = [`${job.key}:${occasion}`, job.text(tick)]
  const refused = (why: string | undefined) => Effect.logError(`${job.title} was refused: ${why}`)
  if (job.action === "prompt")
    return Receive.trigger({ channel, target, key, reason: "cron", prompt: text, sessionKey, sender, agent }).pipe(
      Effect.tap(({ status, reason }) => (status === "refused" ? refused(reason) : Effect.void)),
      Effect.map(({ id }) => ({ inboxId: id }))
    )
  const relation = { kind: "system", reason: "cron" } as const
  return Effect.matchEffect(Send.enqueue({ channel, target, body: { text }, relation }, { idempotencyKey: key }), {
    onSuccess: ({ id }) => Effect.succeed({ intentId: id }),
    onFailure: (error) => {
      if (error._tag === "StoreError") return Effect.fail(error)
      // The tick has fired already, in other words.
      if (error._tag === "conflict") return Effect.succeed({ intentId: error.intentId })
      return Effect.as(refused(error.message), {})
    }
  })
}

/** The turn and the message of the last tick that fired, as far as it has them. */
export const lastTick = Effect.fnUntraced(function* (
  last: Progress
): Effect.fn.Return<{ record: InboxRecord | undefined; intent: DurableSendIntent | undefined }, StoreError, State> {
  const state = yield* State
  const record = last.inboxId === undefined ? undefined : yield* state.inbox.get(last.inboxId)
  return { record, intent: yield* state.outbox.get(record?.intentId ?? last.intentId ?? "") }
})

/** Whether the last tick's turn still runs, or its message still waits for the platform. */
const isUnderWay = (last: Progress) =>
  Effect.map(
    lastTick(last),
    ({ record, intent }) =>
      (record !== undefined && isUnfinished(record)) || (intent !== undefined && !isSettled(intent))
  )

/** Fires or skips the tick that is due, and gives the progress to store. Of the ticks that an outage missed, only the newest counts. */
export const takeTick: (
  job: Job,
  last: Progress,
  now: number
) => Effect.Effect<Progress, StoreError, Send | Receive | State> = Effect.fnUntraced(function* (job, last, now) {
  const tick = newestTick(job.after, last.through, now)
  const time = new Date(tick).toISOString()
  const skip = (why: string) =>
    Effect.as(Effect.logWarning(`${job.title} skips ${time}: ${why}`), { ...last, through: tick })
  if (now - tick > job.catchUpMs) return yield* skip("it is later than catchUp allows")
  if (yield* isUnderWay(last)) return yield* skip("the one before is still under way")
  const { corrections } = last
  return { through: tick, corrections, ...(yield* fire(job, tick, corrections ? `${time}:${corrections}` : time)) }
})
