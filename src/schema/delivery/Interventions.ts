/** The changes to an intent that come from outside its delivery: a cancel, a retry, or a late report of the platform's. */
import { emptyBatch } from "../Batch.js"
import type { DeliveryFailure } from "../Failure.js"
import {
  type FailedIntent,
  type DurableSendIntent as Intent,
  isSettled,
  isWithdrawn,
  newIntent,
  type OpenIntent,
  type PendingIntent
} from "../Intent.js"
import { atNextCall, concluded, failed, pending, withoutDraft } from "./Transitions.js"

/** Undefined if it is too late. A call in flight ends first, and a preview is removed, before the status follows. */
export const cancelled = (intent: Intent, now: number, givenUp?: DeliveryFailure): Intent | undefined => {
  if (intent._tag === "Sent" || intent._tag === "Committing" || intent._tag === "Cancelled") return undefined
  const request = { cancelRequested: true, givenUp, queuedAt: now }
  if (intent._tag === "Sending") return { ...intent, ...request }
  const draft = intent.liveState?.draft
  const mayShowDraft = draft !== undefined && (draft.triedAt ?? intent.call?.unknownAt) !== undefined
  // The draft may be on screen, and its delivery has to find it before it can be removed.
  if (mayShowDraft && (intent._tag === "Pending" || intent._tag === "InDoubt")) return { ...intent, ...request }
  const asked = { ...intent, ...request, batch: intent.batch ?? emptyBatch(intent.idempotencyKey) }
  if (mayShowDraft && intent._tag === "Open") return pending(asked)
  return concluded(withoutDraft(atNextCall(asked)), now, false)
}

/** Frees the key of a withdrawn intent for another run. A later `createdAt` gives its calls new platform keys. */
export const reopened = (intent: Intent, now: number): OpenIntent | undefined => {
  if (!isWithdrawn(intent) || !isSettled(intent)) return undefined
  const { message, idempotencyKey, contentHash, createdAt, revision } = intent
  const open = newIntent(message, now, { idempotencyKey, contentHash })
  return { ...open, createdAt: Math.max(now, createdAt + 1), revision }
}

/**
 * An operator's retry, of what is failed, parked or waiting. Parts with a receipt are still never sent again.
 * An intent that failed because it did not render needs a `batch`.
 */
export const retried = (intent: Intent, now: number, batch = intent.batch): PendingIntent | undefined => {
  const mayRetry = ["Failed", "Parked", "InDoubt", "Pending"].includes(intent._tag) && !isWithdrawn(intent)
  if (!mayRetry || batch === undefined) return undefined
  // If the notice failed too, the chat was closed to the bot, and the file may go now.
  const triesFileAgain = intent._tag === "Failed" && intent.call?.notice !== undefined
  const nothingPosted = intent._tag === "Failed" && intent.partialReceipt === undefined
  return {
    ...atNextCall({ ...intent, batch }),
    unit: nothingPosted ? 0 : intent.unit,
    call: triesFileAgain
      ? undefined
      : intent.call && { ...intent.call, resends: 0, reconciliations: 0, released: true },
    failure: undefined,
    queuedAt: now
  }
}

/** The platform took the message and later said that it will not deliver it. A retry posts it anew, under new keys. */
export const undelivered = (intent: Intent, failure: DeliveryFailure): FailedIntent => ({
  ...failed(intent, failure),
  attempt: 0,
  call: undefined,
  unit: 0,
  partialReceipt: undefined,
  createdAt: failure.at
})
