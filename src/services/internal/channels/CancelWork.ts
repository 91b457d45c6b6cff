/** Cancels many records at once: all that is queued for a channel which has been removed, or for someone who is erased. */
import * as Effect from "effect/Effect"
import { cancelled } from "../../../schema/delivery/Interventions.js"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, isUnfinished } from "../../../schema/Inbox.js"
import { State } from "../../State.js"
import { findAgendas, removeReminders } from "../conversations/StoredReminders.js"
import { forEachPage } from "../queue/Pages.js"
import { Inbox } from "../receive/Inbox.js"
import { Outbox } from "../send/Outbox.js"

type Cancel = (listed: ReadonlyArray<{ readonly id: string }>) => Effect.Effect<void, StoreError>

export interface CancelWork {
  /** It makes one commit, so that a lane cannot move on to a record that is about to be cancelled. */
  readonly records: Cancel
  readonly intents: Cancel
  readonly channel: (name: string) => Effect.Effect<void, StoreError>
}

export const makeCancelWork: Effect.Effect<CancelWork, never, State | Inbox | Outbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox

  const records: Cancel = (listed) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        for (const { id } of listed) {
          const record = yield* state.inbox.get(id)
          if (record && isUnfinished(record))
            inbox.put(tx, finished(record, { status: "cancelled", reason: "cancel_command" }), record)
        }
      })
    )

  const intents: Cancel = (listed) =>
    Effect.forEach(listed, ({ id }) => outbox.change(id, cancelled), { concurrency: 32, discard: true })

  const reminders = Effect.fnUntraced(function* (channel: string) {
    for (const [key] of yield* findAgendas(state, { channel }))
      yield* state.transact((tx) => removeReminders(tx, key, () => true))
  })

  return {
    records,
    intents,
    // A reminder could start a turn, and a turn that still ran could queue an answer, so they go in this order.
    channel: (channel) =>
      reminders(channel).pipe(
        Effect.zipRight(forEachPage(state.inbox, { stage: "queued", channel }, records)),
        Effect.zipRight(forEachPage(state.outbox, { stage: "queued", channel }, intents))
      )
  }
})
