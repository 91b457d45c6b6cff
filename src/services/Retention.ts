import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StoreError } from "../schema/Failure.js"
import { retried } from "../schema/Transitions.js"
import type { LimitValues } from "./Limits.js"
import type { StateService } from "./State.js"
import type { OutboxService } from "./send/Outbox.js"
import type { Page, Shelf, Table } from "./state/Store.js"

const pageSize = 250

/** Removes the records on a shelf that last changed before `before`, or that have `keep` records after them. */
export const purge: (
  state: StateService,
  table: Table,
  shelf: Exclude<Shelf, "queued">,
  before: number,
  keep: number
) => Effect.Effect<number, StoreError> = Effect.fnUntraced(function* (state, table, shelf, before, keep) {
  let total = 0
  while (true) {
    const oldest = yield* state.store.oldest(table, shelf, pageSize)
    const due = oldest.filter((row) => row.updatedAt < before || row.behind >= keep)
    if (due.length === 0) return total
    yield* state.transact((tx) =>
      Effect.sync(() => due.forEach(({ id, revision }) => tx.add({ op: "purge", table, id, revision })))
    )
    total += due.length
  }
})

/** It reads before it writes, so an idle store is left alone. Queued and parked work is never pruned. */
const prune = Effect.fnUntraced(function* (state: StateService, limits: LimitValues) {
  const now = yield* Clock.currentTimeMillis
  for (const table of ["inbox", "outbox"] as const) {
    yield* purge(state, table, "done", now - limits.retentionMs, limits.records)
    const failed = yield* purge(state, table, "failed", now - limits.failedRetentionMs, limits.records)
    if (failed > 0) yield* Effect.logWarning(`Pruned ${failed} old failed records from the ${table}`)
  }
  while ((yield* state.store.expire(now)) > 0) yield* Effect.yieldNow()
})

/** What was refused permission gets another try once its channel's settings have changed. */
const retryRefused = Effect.fnUntraced(function* (state: StateService, outbox: OutboxService, limits: LimitValues) {
  let before: Page<unknown>["next"]
  do {
    const page = yield* state.outbox.list({ shelf: "failed", search: "refusedUnder", before, limit: pageSize })
    for (const { id, channel } of page.items.toReversed()) {
      const fingerprint = outbox.routes.get(channel)?.channel.fingerprint
      yield* outbox.change(id, (intent, now) => {
        const hasChanged = intent.refusedUnder && fingerprint && intent.refusedUnder !== fingerprint
        return hasChanged && now - intent.queuedAt < limits.maxAgeMs ? retried(intent, now) : undefined
      })
    }
    before = page.next
  } while (before !== undefined)
})

/** The work that one node does for the whole store: at the start, and then every hour. */
export const keepHouse = (state: StateService, outbox: OutboxService, limits: LimitValues): Effect.Effect<never> => {
  const logged = Effect.catchAll((error: StoreError) => Effect.logWarning(`Housekeeping failed: ${error.message}`))
  return Effect.zipRight(
    logged(retryRefused(state, outbox, limits)),
    Effect.forever(Effect.zipRight(logged(prune(state, limits)), Effect.sleep("1 hour")))
  )
}
