/**
 * A store that was restored knows nothing of what happened after its backup. So its unfinished work may have been done
 * since, and a platform may bring messages again that have been answered. All of that waits for an operator.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { committed, dropped, failed } from "../../../schema/delivery/Transitions.js"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, type InboxRecord } from "../../../schema/Inbox.js"
import { type DurableSendIntent as Intent, isOpen } from "../../../schema/Intent.js"
import { withoutContent } from "../../../schema/inbound/Sanitize.js"
import type { StateService } from "../../State.js"
import { days, keyspace } from "../queue/Keyspace.js"
import { forEachPage } from "../queue/Pages.js"
import { inboxQueue, outboxQueue } from "../queue/Queue.js"
import type { Transaction } from "../queue/Transaction.js"
import type { Decision } from "./Screening.js"

const restores = keyspace("restore", Schema.Number, { ttlMs: days(30) })

const reason = "Held by a restore: it may have been dealt with after the backup was made"

const heldRecord = (record: InboxRecord) => finished(record, { status: "failed", reason })

/** A preview may have become an answer since, so it is neither finished nor removed. */
const heldIntent = (intent: Intent, now: number): Intent => {
  if (intent._tag === "Committing" || intent._tag === "Sent") return committed(intent)
  if (isOpen(intent) || intent.cancelRequested) return dropped(intent, now)
  return failed(intent, { kind: "cancelled", message: reason, at: now })
}

/**
 * Many platforms cut a message's time down to the second. If a restore ended in the middle of one, what was written just
 * after it could not be told from what was written just before.
 */
const awaitWholeSecond = Effect.gen(function* () {
  const now = yield* Clock.currentTimeMillis
  const whole = Math.ceil(now / 1000) * 1000
  yield* Effect.sleep(whole - now)
  return whole
})

/** Makes all unfinished work fail, so that only a retry takes it up, and counts it. No gateway may have the store. */
export const holdOldWork: (state: StateService) => Effect.Effect<Record<"inbox" | "outbox", number>, StoreError> =
  Effect.fnUntraced(function* (state) {
    const held = { inbox: 0, outbox: 0 }
    const commit = (write: (tx: Transaction) => unknown) => state.transact((tx) => Effect.sync(() => write(tx)))
    yield* forEachPage(state.inbox, { stage: "queued" }, (records) => {
      held.inbox += records.length
      return commit((tx) => records.forEach((record) => tx.put(inboxQueue, heldRecord(record), record)))
    })
    yield* forEachPage(state.outbox, { stage: "queued" }, (intents) => {
      held.outbox += intents.filter((intent) => heldIntent(intent, 0)._tag === "Failed").length
      return commit((tx) => intents.forEach((intent) => tx.put(outboxQueue, heldIntent(intent, tx.now), intent)))
    })
    const restoredAt = yield* awaitWholeSecond
    yield* commit((tx) => tx.write(restores, "at", restoredAt))
    return held
  })

/**
 * The record of a message that was written before the last restore, and otherwise undefined. One that would start a
 * turn or a host's command can be retried. Any other, such as an old `/clear`, is only noted.
 */
export const heldByRestore = (
  tx: Transaction,
  record: InboxRecord,
  decision: Decision
): Effect.Effect<InboxRecord | undefined, StoreError> =>
  Effect.map(tx.read(restores, "at"), (restoredAt) => {
    const isOld = restoredAt !== undefined && (record.message.timestamp ?? restoredAt) < restoredAt
    if (!isOld || record.kind === "hosted" || decision._tag === "Ignore") return undefined
    if (decision._tag === "Turn")
      return heldRecord({ ...record, sessionKey: decision.sessionKey, route: decision.route })
    if (decision._tag === "HostCommand")
      return heldRecord({ ...record, kind: "command", sessionKey: decision.sessionKey })
    if (decision._tag === "Undecided") return heldRecord({ ...record, kind: "unscreened" })
    return finished({ ...record, message: withoutContent(record.message) }, { status: "refused", reason })
  })
