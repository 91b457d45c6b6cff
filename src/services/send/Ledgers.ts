import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import type { DurableSendIntent as Intent } from "../../schema/Intent.js"
import { conversationKey } from "../../schema/Keys.js"
import { concluded } from "../../schema/Transitions.js"
import * as Eager from "../Eager.js"
import type { Lane } from "../Lane.js"
import { postsKept, remember } from "../Recent.js"
import { type StateService } from "../State.js"
import { outbox } from "../state/Queue.js"
import { insist } from "../state/Retries.js"
import type { Transaction } from "../state/Transaction.js"
import type { Change, Ledger, Step } from "./Delivery.js"
import type { Stall } from "./Gate.js"
import { noteOrigin } from "./Origins.js"
import type { Route } from "./Route.js"
import type { Watchers } from "./Watchers.js"

const hasHooks = ({ channel }: Route) =>
  (channel.adapter.send.afterSendSuccess ?? channel.adapter.send.afterCommit) !== undefined

/** The intent as the store has it. One that was purged counts as cancelled. */
export const reload = (state: StateService, intent: Intent): Effect.Effect<Intent, StoreError> =>
  Effect.map(state.outbox.get(intent.id), (stored) => stored ?? { ...intent, status: "cancelled" })

const withinTurn: ReadonlyArray<string> = ["error", "approval", "message_tool"]

/** Whether people may answer this without the agent having seen it. */
const isUnprompted = ({ message: { relation }, replaces }: Intent) =>
  replaces === undefined &&
  relation?.kind !== "reply" &&
  !(relation?.kind === "system" && withinTurn.includes(relation.reason))

/** What is committed together with an intent's progress. */
const accompany = (tx: Transaction, route: Route, before: Intent, after: Intent) => {
  const { message } = after
  if (after.unit > before.unit) noteOrigin(tx, route.channel.type, after)
  const hasEnded = after.status !== before.status && (after.status === "sent" || after.status === "cancelled")
  if (hasEnded && message.attachments) tx.add({ op: "dropBlobs", owner: after.id })
  if (!hasEnded || after.status !== "sent" || !message.body?.text || !isUnprompted(after)) return Effect.void
  return remember(
    tx,
    conversationKey(after.channel, message.target),
    { id: after.id, text: message.body.text },
    postsKept
  )
}

/** Keeps a delivery's progress in the store, under its lane's lease. */
export class DurableLedger implements Ledger {
  constructor(
    private readonly state: StateService,
    private readonly watchers: Watchers,
    private readonly route: Route,
    private readonly lane: Lane
  ) {}

  decide(intent: Intent, change: Change): Step {
    return this.#save(intent, change, false)
  }

  record(intent: Intent, change: Change): Step {
    return this.#save(intent, change, true)
  }

  wait(intent: Intent, stall: Stall): Step {
    const { state, watchers, lane } = this
    return Effect.flatMap(Clock.currentTimeMillis, (now) => {
      watchers.stalled(lane.key, stall)
      return lane.rest(Math.max(1, stall.until - now))
    }).pipe(
      Effect.ensuring(Effect.sync(() => watchers.stalled(lane.key, undefined))),
      Effect.flatMap(() => (lane.isStale ? insist(reload(state, intent)) : Effect.succeed(intent)))
    )
  }

  #save(intent: Intent, change: Change, always: boolean): Step {
    const { state, watchers, route, lane } = this
    const write = (tx: Transaction, current: Intent) => {
      // Only its outcome ends `sending`, so any other status means that this one is stored already.
      if (current.status !== intent.status || (!always && current.revision !== intent.revision))
        return Effect.succeed(current)
      const next = tx.put(outbox, concluded(change(current, tx.now), tx.now, hasHooks(route)), current)
      tx.onSettled((committed) => committed && watchers.changed(current, next))
      return Eager.map(accompany(tx, route, current, next), () => next)
    }
    return state.transact(
      (tx) => (tx.isRerun ? Effect.flatMap(reload(state, intent), (current) => write(tx, current)) : write(tx, intent)),
      { lease: lane.lease, insist: true }
    )
  }
}

/** For a caller that chose to do without durability: the same delivery, remembered nowhere. */
export const volatileLedger = (watchers: Watchers, route: Route, blobs: ReadonlyMap<string, Uint8Array>): Ledger => {
  const save: Ledger["decide"] = (intent, change) =>
    Effect.map(Clock.currentTimeMillis, (now) => {
      const next = { ...concluded(change(intent, now), now, hasHooks(route)), revision: intent.revision + 1 }
      watchers.changed(intent, next)
      return next
    })
  return {
    decide: save,
    record: save,
    wait: (intent, stall) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        watchers.stalledAlone(intent, stall)
        return Effect.sleep(stall.until - now)
      }).pipe(Effect.ensuring(Effect.sync(() => watchers.stalledAlone(intent, undefined))), Effect.as(intent)),
    readBlob: (id) => Effect.succeed(blobs.get(id))
  }
}
