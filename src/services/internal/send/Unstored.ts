/** Sends that do without the store, and so lie outside their conversation's order. */

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { dropped } from "../../../schema/delivery/Transitions.js"
import type { SendFailure } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, isSettled } from "../../../schema/Intent.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { outboxQueue } from "../queue/Queue.js"
import type { Transaction } from "../queue/Transaction.js"
import { type Background, makeFork } from "../runtime/Background.js"
import { currentTrace } from "../telemetry/Spans.js"
import { deliver } from "./Delivery.js"
import { memoryJournal, type Step } from "./Journal.js"
import { Outbox } from "./Outbox.js"
import { refusal } from "./Outcome.js"
import type { Prepared } from "./Prepare.js"
import type { Rendered } from "./Render.js"

/** Starts a delivery. `mayBeStored` says that a commit of the intent has reported failure, and may have been made. */
export type SendUnstored = (
  prepared: Prepared,
  rendered: Rendered,
  mayBeStored: boolean
) => Effect.Effect<Intent, SendFailure>

export const makeSendUnstored: Effect.Effect<SendUnstored, never, State | Outbox | Background | Scope.Scope> =
  Effect.gen(function* () {
    const state = yield* State
    const outbox = yield* Outbox
    const limits = yield* Limits
    const fork = yield* makeFork
    const { watchers, heldOutside } = outbox
    let delivering = 0
    let standingIn = 0

    /** If the commit was made after all, its lane waits, and then finds this delivery's outcome in place of its own. */
    const standIn = ({ id, createdAt }: Intent, delivery: Step) => {
      const recorded = Effect.unsafeMakeLatch()
      heldOutside.set(id, recorded.await)
      standingIn++
      const record = (ended: Intent) => (tx: Transaction) =>
        Effect.map(state.outbox.get(id), (stored) => {
          if (stored?.createdAt === createdAt && !isSettled(stored))
            tx.put(outboxQueue, { ...ended, revision: stored.revision }, stored)
        })
      return Effect.ensuring(
        Effect.flatMap(delivery, (ended) => state.transact(record(ended), { waitForStore: true })),
        Effect.sync(() => {
          standingIn--
          heldOutside.delete(id)
          recorded.unsafeOpen()
        })
      )
    }

    return ({ transport, open }, rendered, mayBeStored) =>
      Effect.flatMap(currentTrace, (trace) => {
        if (delivering >= limits.unstoredSends)
          return refusal(
            "transient",
            open.id,
            `The limit of ${limits.unstoredSends} sends that are not stored is reached`
          )
        delivering++
        const intent = outbox.seal({ ...open, trace }, rendered, transport.now())
        watchers.changed(undefined, intent)
        const journal = memoryJournal(watchers, transport, rendered.blobs)
        const delivery = Effect.ensuring(
          // It is stored nowhere, so it cannot wait for a channel that has been removed.
          Effect.flatMap(deliver({ transport, journal, maxAgeMs: limits.maxAgeMs }, intent, false), (ended) =>
            isSettled(ended) ? Effect.succeed(ended) : journal.decide(ended, dropped)
          ),
          Effect.sync(() => delivering--)
        )
        fork(Effect.ignore(mayBeStored && standingIn < limits.unstoredSends ? standIn(intent, delivery) : delivery))
        return Effect.succeed(intent)
      })
  })
