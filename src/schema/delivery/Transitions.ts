/** How an intent changes as it is delivered. Each is pure, and the store accepts it only on the revision it was made from. */

import type { RenderedMessageBatch, UnitPayload } from "../Batch.js"
import type { DeliveryFailure } from "../Failure.js"
import {
  type DeliveredIntent,
  type FailedIntent,
  type DurableSendIntent as Intent,
  type IntentInDoubt,
  type IntentToDeliver,
  isText,
  type PendingIntent,
  type SendingIntent
} from "../Intent.js"
import type { LiveCancelReason } from "../LiveState.js"
import type { MessageTarget } from "../Message.js"
import { type MessageReceipt, receiptOf, type SentPart } from "../Receipt.js"
import { type Call, nextCall } from "./Call.js"

const historyLength = 20

/** The fields that belong to some states only. Every change of state starts from these. */
const noState = {
  nextAttemptAt: undefined,
  receipt: undefined,
  parked: undefined,
  afterCommitDue: undefined,
  refusedUnder: undefined
}

/** An intent in any state, given the content that it needs to be queued. */
type WithBatch = Omit<Intent, "batch"> & { readonly batch: RenderedMessageBatch }

/** The intent waits in its conversation's queue. What is known of its next call stays as it is. */
export const pending = (intent: WithBatch): PendingIntent => ({
  ...intent,
  ...noState,
  _tag: "Pending",
  status: "pending"
})

/** The same, for a call that has not been tried yet. */
export const atNextCall = (intent: WithBatch): PendingIntent => ({
  ...pending(intent),
  attempt: 0,
  call: undefined
})

/** Adds a failure to an intent's history. */
export const noted = <I extends Intent>(intent: I, failure: DeliveryFailure): I => ({
  ...intent,
  failure,
  history: [...(intent.history ?? []), failure].slice(-historyLength)
})

/** Stored before the call is made, so that a crash during it is known to be one. */
export const claimed = (intent: IntentToDeliver, now: number, marked = false): SendingIntent => ({
  ...intent,
  ...noState,
  _tag: "Sending",
  status: "sending",
  attempt: intent.attempt + 1,
  call: marked ? { firstAttemptAt: now, ...intent.call, marked } : (intent.call ?? { firstAttemptAt: now })
})

/** The claimed call posted nothing, and does not count as a try. */
export const unclaimed = (intent: SendingIntent): PendingIntent => ({
  ...pending(intent),
  attempt: Math.max(0, intent.attempt - 1)
})

/** A preview message got its receipt. */
export const previewPosted = <I extends Intent>(intent: I, sent: SentPart, now: number): I => {
  const live = intent.liveState
  if (live === undefined) return intent
  const before = live.receipt?.parts ?? []
  // A message without an id can be neither edited nor removed, and a receipt may be written twice.
  const parts =
    sent.platformMessageId === undefined || before.at(-1)?.platformMessageId === sent.platformMessageId
      ? before
      : [...before, { ...sent, kind: "preview" as const, index: before.length }]
  const receipt = receiptOf(intent.message, parts, now)
  return { ...intent, liveState: { ...live, draft: undefined, receipt, visibleSince: live.visibleSince ?? now } }
}

export const withoutDraft = <I extends Intent>(intent: I): I => ({
  ...intent,
  liveState: intent.liveState && { ...intent.liveState, draft: undefined }
})

/** The preview is not to become the final. The final goes as new messages, and the preview is then removed. */
export const withPreviewDiscarded = <I extends Intent>(intent: I, cancelReason: LiveCancelReason): I => ({
  ...intent,
  liveState: intent.liveState && { ...intent.liveState, canFinalizeInPlace: false, cancelReason }
})

/** The platform refused to turn the preview into the final, so what is left goes as new messages. */
export const givenWay = (intent: IntentToDeliver): PendingIntent => atNextCall(withPreviewDiscarded(intent, "refused"))

/** The platform refused a unit's files, so a notice goes in their place and the rest of the message follows. */
export const replacedByNotice = (intent: IntentToDeliver, notice: UnitPayload, now: number): PendingIntent => ({
  ...atNextCall(intent),
  call: { firstAttemptAt: now, notice }
})

/**
 * The chat has moved, and what is still to be posted goes to `to`. The ids of the old chat's messages may name other
 * messages there, so the intent forgets them all: its preview, its posted parts, and the message that it answers.
 */
export const readdressed = (intent: IntentToDeliver, to: MessageTarget): PendingIntent => {
  const { message } = intent
  const relation = message.relation?.kind === "reply" ? ({ kind: "reply" } as const) : message.relation
  const forgotten = { liveState: undefined, partialReceipt: undefined, reused: undefined, removed: undefined }
  return { ...pending(intent), ...forgotten, attempt: 0, message: { ...message, target: to, relation } }
}

/** An intent edits the earlier one that it supersedes, if that has messages to edit. */
export const superseding = (intent: Intent, earlier: Intent | undefined): Intent => {
  const receipt = earlier?.receipt ?? earlier?.partialReceipt
  const isEditable = receipt?.parts.every(({ platformMessageId }) => platformMessageId !== undefined)
  const edit = isEditable && { replaces: receipt, wasRepeated: earlier?.wasRepeated }
  return { ...intent, supersedes: undefined, ...edit }
}

/** The call is given up, and the intent goes on without it. */
export const skipped = (intent: IntentToDeliver, call: Call): PendingIntent => {
  if (call.op === "draft") return atNextCall(withoutDraft(intent))
  if (call.op === "delete") return { ...atNextCall(intent), removed: (intent.removed ?? 0) + 1 }
  return { ...atNextCall(intent), unit: intent.unit + 1 }
}

/** The platform has done what the call asked. */
export const succeeded = (intent: IntentToDeliver, call: Call, sent: SentPart, now: number): PendingIntent => {
  if (call.op === "delete") return skipped(intent, call)
  if (call.op === "draft") return atNextCall(previewPosted(intent, sent, now))
  const unsettledUntil = intent.liveState?.unsettledUntil ?? 0
  const progress = intent.call ?? { firstAttemptAt: now }
  // A preview's edit may still land on top of this one, so the final is written once more after that.
  if (call.op === "edit" && !progress.written && progress.firstAttemptAt < unsettledUntil) {
    const written = { ...progress, unknownAt: undefined, written: true }
    return { ...atNextCall(intent), nextAttemptAt: unsettledUntil, call: written }
  }
  const over = "part" in call ? call.part : undefined
  const { kind, index } = call.unit
  const part = over ? { ...over, ...sent, kind, index } : { kind, index, ...sent }
  return {
    ...atNextCall(intent),
    unit: intent.unit + 1,
    reused: over ? (intent.reused ?? 0) + 1 : intent.reused,
    ...(progress.marked && { wasRepeated: true }),
    partialReceipt: receiptOf(intent.message, [...(intent.partialReceipt?.parts ?? []), part], now)
  }
}

export const failed = (intent: Intent, failure: DeliveryFailure): FailedIntent => ({
  ...noted(intent, failure),
  ...noState,
  _tag: "Failed",
  status: "failed"
})

/** The channel now has another bot, for which the chat's id may mean someone else. A retry sends as that bot. */
export const misaddressed = (intent: Intent, expected: string, actual: string, now: number): FailedIntent => {
  const message = `This was for the account ${expected} to send, and the channel now has ${actual}`
  return { ...failed(intent, { kind: "permission", message, at: now }), accountId: undefined, storedUnder: undefined }
}

/** The call may or may not have landed. The ladder takes it from here. */
export const doubted = (intent: IntentToDeliver, call: Call, message: string, now: number): IntentInDoubt => {
  const progress = intent.call ?? { firstAttemptAt: now }
  const posts = call.op === "send" && !intent.mayHaveSent?.includes(call.unit.index)
  return {
    ...noted(intent, { kind: "unknown_after_send", message, at: now }),
    ...noState,
    _tag: "InDoubt",
    status: "unknown_after_send",
    mayHaveSent: posts ? [...(intent.mayHaveSent ?? []), call.unit.index] : intent.mayHaveSent,
    call: {
      ...progress,
      unknownAt: now,
      released: undefined,
      resends: progress.marked ? (progress.resends ?? 0) + 1 : 0
    }
  }
}

/** Left for the operator. The conversation moves on. */
export const parked = (intent: IntentToDeliver, now: number): Intent => ({
  ...intent,
  ...noState,
  _tag: "Parked",
  status: "unknown_after_send",
  parked: true,
  failure: { kind: "unknown_after_send", message: "The platform may or may not have posted this message", at: now }
})

/** Every part is posted. `hooks` says whether the adapter has hooks to run before the intent counts as sent. */
export const delivered = (intent: Intent, receipt: MessageReceipt, hooks: boolean): Intent => {
  const done = { ...intent, ...noState, attempt: 0, call: undefined, partialReceipt: undefined, failure: undefined }
  return hooks
    ? { ...done, _tag: "Committing", status: "committing", receipt }
    : { ...done, _tag: "Sent", status: "sent", receipt }
}

/** A hook has run. With `afterCommitDue`, the adapter's `afterCommit` is still to run. */
export const committed = (intent: DeliveredIntent, afterCommitDue?: true): Intent => ({
  ...intent,
  _tag: "Sent",
  status: "sent",
  afterCommitDue
})

/** Nothing more is sent, and nothing is left to remove. */
export const dropped = (intent: Intent, now: number): Intent => ({
  ...intent,
  ...noState,
  _tag: "Cancelled",
  status: "cancelled",
  failure: { kind: "cancelled", message: "The send was cancelled", at: now }
})

/** Ends an intent that has no call left, and returns any other as it is. */
export const concluded = (intent: Intent, now: number, hooks: boolean): Intent => {
  if ((intent._tag !== "Pending" && intent._tag !== "InDoubt") || nextCall(intent) !== undefined) return intent
  const units = intent.batch.units.length
  if (intent.cancelRequested && (intent.unit < units || units === 0))
    return intent.givenUp ? failed(intent, intent.givenUp) : dropped(intent, now)
  const posted = intent.partialReceipt
  if (posted === undefined && units > 0) {
    const failure = intent.failure ?? { kind: "unknown", message: "None of its parts could be sent", at: now }
    return { ...failed(intent, failure), history: intent.history }
  }
  const files = units === 0 ? [] : (intent.replaces?.parts.filter((part) => !isText(part)) ?? [])
  const receipt =
    posted && files.length === 0 ? posted : receiptOf(intent.message, [...(posted?.parts ?? []), ...files], now)
  return delivered(intent, receipt, hooks)
}
