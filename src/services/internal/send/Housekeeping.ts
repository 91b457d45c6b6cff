import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { stranded } from "../../../schema/delivery/FailurePolicy.js"
import { retried } from "../../../schema/delivery/Interventions.js"
import type { StoreError } from "../../../schema/Failure.js"
import { isSettled } from "../../../schema/Intent.js"
import type { LimitValues } from "../../Limits.js"
import type { StateService } from "../../State.js"
import type { ListFilter, Stage, Table } from "../../Store.js"
import { forEachPage } from "../queue/Pages.js"
import { runOnDemand } from "../runtime/Background.js"
import { dropEndedLinks } from "./FileLinks.js"
import type { OutboxService } from "./Outbox.js"
import { dropUnusedFiles } from "./SharedFiles.js"

const pageSize = 250

/** Removes the records at a stage that last changed before `before`, or that have `keep` records after them. */
export const purge: (
  state: StateService,
  table: Table,
  stage: Exclude<Stage, "queued">,
  before: number,
  keep: number
) => Effect.Effect<number, StoreError> = Effect.fnUntraced(function* (state, table, stage, before, keep) {
  let total = 0
  while (true) {
    const oldest = yield* state.store.oldest(table, stage, pageSize)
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
  yield* dropEndedLinks(state, now)
  yield* dropUnusedFiles(state, now)
  while ((yield* state.store.expire(now)) > 0) yield* Effect.yieldNow()
})

/** Applies a transition to each intent that a filter finds. */
const changeEach = (
  state: StateService,
  outbox: OutboxService,
  filter: Omit<ListFilter, "before" | "limit">,
  transition: Parameters<OutboxService["change"]>[1]
) =>
  forEachPage(
    state.outbox,
    filter,
    Effect.forEach(({ id }) => outbox.change(id, transition))
  )

/** What was refused permission gets another try once its channel's settings have changed. */
const retryRefused = (state: StateService, outbox: OutboxService, limits: LimitValues) =>
  changeEach(state, outbox, { stage: "failed", search: "refusedUnder" }, (intent, now) => {
    const fingerprint = outbox.transports.get(intent.channel)?.channel.fingerprint
    const hasChanged = intent.refusedUnder && fingerprint && intent.refusedUnder !== fingerprint
    return hasChanged && now - intent.queuedAt < limits.maxAgeMs ? retried(intent, now) : undefined
  })

/** No lane works the intents of a channel that has been removed, so they expire here. */
const expireStranded = Effect.fnUntraced(function* (state: StateService, outbox: OutboxService, limits: LimitValues) {
  const counts = yield* state.outbox.counts
  const gone = counts.filter(({ stage, channel }) => stage === "queued" && !outbox.transports.has(channel))
  for (const channel of new Set(gone.map((count) => count.channel)))
    yield* changeEach(state, outbox, { stage: "queued", channel }, (intent, now) =>
      !isSettled(intent) && now - intent.queuedAt >= limits.maxAgeMs ? stranded(intent, now) : undefined
    )
})

/** The work that one node does for the whole store: at the start, and then every hour. */
export const housekeeping = (state: StateService, outbox: OutboxService, limits: LimitValues): Effect.Effect<never> => {
  const logged = Effect.catchAll((error: StoreError) => Effect.logWarning(`Housekeeping failed: ${error.message}`))
  // Counting reads every queued record, which must not delay their recovery.
  const hourly = [logged(prune(state, limits)), Effect.sleep("1 hour"), logged(expireStranded(state, outbox, limits))]
  const retry = logged(retryRefused(state, outbox, limits))
  return Effect.gen(function* () {
    // The pause lets one pass serve many channels that are added together.
    yield* outbox.channels.onOpened(yield* runOnDemand(Effect.zipRight(retry, Effect.sleep("1 second"))))
    yield* retry
    return yield* Effect.forever(Effect.all(hourly))
  }).pipe(Effect.scoped)
}
