/** Sends that do without the store, and so lie outside their conversation's order. */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { type DurableSendIntent as Intent, isSettled } from "../../schema/Intent.js"
import { Limits } from "../Limits.js"
import type { StateService } from "../State.js"
import { outbox } from "../state/Queue.js"
import type { Transaction } from "../state/Transaction.js"
import type { Composed } from "./Compose.js"
import { deliver } from "./Delivery.js"
import { volatileLedger } from "./Ledgers.js"
import type { OutboxService } from "./Outbox.js"
import type { Route } from "./Route.js"
import type { Watchers } from "./Watchers.js"

/** Starts a delivery. False if too many are under way. `mayBeStored`: a commit of the intent has reported failure. */
export type DeliverUnstored = (route: Route, intent: Intent, blobs: Composed["blobs"], mayBeStored: boolean) => boolean

export const makeDeliverUnstored: (
  state: StateService,
  watchers: Watchers,
  drafts: OutboxService["drafts"]
) => Effect.Effect<DeliverUnstored, never, Scope.Scope> = Effect.fnUntraced(function* (state, watchers, drafts) {
  const limits = yield* Limits
  const fork = yield* FiberSet.makeRuntime()
  let delivering = 0
  let standingIn = 0

  /** If the commit was made after all, its lane waits, and then finds this delivery's outcome in place of its own. */
  const standIn = ({ id, createdAt }: Intent, delivery: Effect.Effect<Intent, unknown>) => {
    const recorded = Effect.unsafeMakeLatch()
    drafts.set(id, recorded.await)
    standingIn++
    const record = (ended: Intent) => (tx: Transaction) =>
      Effect.map(state.outbox.get(id), (stored) => {
        if (stored?.createdAt === createdAt && !isSettled(stored))
          tx.put(outbox, { ...ended, revision: stored.revision }, stored)
      })
    return Effect.ensuring(
      Effect.flatMap(delivery, (ended) => state.transact(record(ended), { insist: true })),
      Effect.sync(() => {
        standingIn--
        drafts.delete(id)
        recorded.unsafeOpen()
      })
    )
  }

  return (route, intent, blobs, mayBeStored) => {
    if (delivering >= limits.unstoredSends) return false
    delivering++
    watchers.changed(undefined, intent)
    const delivery = Effect.ensuring(
      deliver(route, volatileLedger(watchers, route, blobs), intent, false, limits.maxAgeMs),
      Effect.sync(() => delivering--)
    )
    fork(mayBeStored && standingIn < limits.unstoredSends ? standIn(intent, delivery) : delivery)
    return true
  }
})
