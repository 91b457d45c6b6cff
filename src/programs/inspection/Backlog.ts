import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import type { Stage } from "../../schema/Store.js"
import { openLaneMark } from "../../services/internal/queue/Queue.js"
import type { StateService } from "../../services/State.js"
import type { Count, Table } from "../../services/Store.js"
import type { ChannelStatus } from "./Views.js"

/** With more conversations waiting than this, a few previews make no difference to the count. */
const mostLanes = 5000

/**
 * What is queued, failed or parked in each queue. A preview is left out. It has nothing to send yet, and the message
 * that it answers is still counted in the inbox.
 */
export const backlogOf: (state: StateService) => Effect.Effect<Record<Table, ReadonlyArray<Count>>, StoreError> =
  Effect.fnUntraced(function* (state) {
    const inbox = yield* state.inbox.counts
    const outbox = yield* state.outbox.counts
    if (!outbox.some(({ status }) => status === "pending")) return { inbox, outbox }
    const previews = (yield* state.store.lanes("outbox", "", undefined, mostLanes)).filter((lane) =>
      lane.includes(openLaneMark)
    )
    const withoutPreviews = (counted: Count) => {
      const shown = previews.filter((lane) => lane.startsWith(`${counted.channel}/`)).length
      return { ...counted, count: Math.max(0, counted.count - shown) }
    }
    return { inbox, outbox: outbox.map((each) => (each.status === "pending" ? withoutPreviews(each) : each)) }
  })

/** One channel's part of a backlog. */
export const backlogIn = (
  { inbox, outbox }: Record<Table, ReadonlyArray<Count>>,
  channel: string
): Pick<ChannelStatus, Table> => {
  const at = (counts: ReadonlyArray<Count>, stage: Stage) =>
    counts.reduce((sum, each) => sum + (each.channel === channel && each.stage === stage ? each.count : 0), 0)
  return {
    inbox: { queued: at(inbox, "queued"), failed: at(inbox, "failed") },
    outbox: { queued: at(outbox, "queued"), failed: at(outbox, "failed"), parked: at(outbox, "parked") }
  }
}
