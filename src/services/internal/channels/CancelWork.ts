/** Cancels all that is queued for a channel which has been removed. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, isUnfinished } from "../../../schema/Inbox.js"
import { cancelled } from "../../../schema/Transitions.js"
import { State } from "../../State.js"
import { forEachPage } from "../queue/Pages.js"
import { Inbox } from "../receive/Inbox.js"
import { Outbox } from "../send/Outbox.js"

export const makeCancelWork: Effect.Effect<
  (channel: string) => Effect.Effect<void, StoreError>,
  never,
  State | Inbox | Outbox
> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox

  /** Each page is one commit, so that a lane cannot move on to a record that is about to be cancelled. */
  const cancelRecords = (listed: ReadonlyArray<{ readonly id: string }>) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        for (const { id } of listed) {
          const record = yield* state.inbox.get(id)
          if (record && isUnfinished(record))
            inbox.put(tx, finished(record, { status: "cancelled", reason: "cancel_command" }), record)
        }
      })
    )

  const cancelIntents = (listed: ReadonlyArray<{ readonly id: string }>) =>
    Effect.forEach(listed, ({ id }) => outbox.change(id, cancelled), { concurrency: 32 })

  // The turns go first, since one that still ran could queue an answer.
  return (channel) =>
    Effect.zipRight(
      forEachPage(state.inbox, { stage: "queued", channel }, cancelRecords),
      forEachPage(state.outbox, { stage: "queued", channel }, cancelIntents)
    )
})
