/** The failure table and the unknown-outcome ladder. */

import { plainFallback } from "../Batch.js"
import type { ChannelError, DeliveryFailure } from "../Failure.js"
import {
  type DurableSendIntent as Intent,
  type IntentToDeliver,
  isOpen,
  type PendingIntent,
  type SendingIntent
} from "../Intent.js"
import { type Call, nextCall } from "./Call.js"
import { cancelled } from "./Interventions.js"
import { committed, doubted, failed, givenWay, noted, pending, skipped, unclaimed } from "./Transitions.js"

/** What the rules need to know of a channel, for one call. */
export interface DeliveryRules {
  /** How long the platform ignores a repeat of this call. Zero if it does not. */
  readonly keyWindowMs: number
  readonly canReconcile: boolean
  readonly freshSendFallback: boolean
  readonly onUnknown: "resend" | "park"
  readonly settleMs: number | undefined
  readonly fingerprint: string
  readonly sendAttempts: number
  readonly resends: number
  readonly reconciliations: number
}

export const defaultSettleMs = 5000

/** How long a rate limit lasts. It uses no attempt, so a wait of nothing would make its retries spin. */
export const rateLimitMs = ({ retryAfterMs }: ChannelError): number =>
  retryAfterMs !== undefined && Number.isFinite(retryAfterMs) ? Math.max(100, retryAfterMs) : 5000

/** Doubles from half a second to a minute. `jitter` is in [0, 1). */
export const backoffMs = (attempt: number, jitter: number): number =>
  Math.round(Math.min(60_000, 500 * 2 ** Math.max(0, attempt - 1)) * (0.5 + jitter / 2))

const isExpendable = (intent: Intent, call: Call): boolean => {
  if (call.op === "delete") return intent.replaces === undefined
  return call.op === "draft" || (intent.batch?.atomicity === "best_effort_parts" && !call.unit.required)
}

/** The call will not succeed. That fails the intent only if nothing else can stand in for it. */
export const abandoned = (
  intent: IntentToDeliver,
  call: Call,
  failure: DeliveryFailure,
  rules: DeliveryRules
): Intent => {
  if (isExpendable(intent, call)) return skipped(noted(intent, failure), call)
  if (call.op === "edit" && intent.liveState && rules.freshSendFallback) return givenWay(noted(intent, failure))
  return { ...failed(intent, failure), refusedUnder: failure.kind === "permission" ? rules.fingerprint : undefined }
}

/** The intent has outlived `maxAge`. A preview that could not be removed in that time takes nothing from its final. */
export const expired = (intent: IntentToDeliver, call: Call, now: number): Intent => {
  if (call.op === "delete" && isExpendable(intent, call)) return skipped(intent, call)
  const message = `Expired before it could be sent${intent.failure ? ` (${intent.failure.message})` : ""}`
  return failed(intent, { kind: "transient", message, at: now, expired: true })
}

/** The intent has outlived `maxAge`, and no gateway has its channel. */
export const stranded = (intent: Intent, now: number): Intent => {
  if (intent._tag === "Committing" || intent._tag === "Sent") return committed(intent)
  if (isOpen(intent)) return cancelled(intent, now) ?? intent
  const call = nextCall(intent)
  const message = `Expired before it could be sent (no channel is named ${intent.channel} any more)`
  const known =
    call && intent._tag === "Sending" ? doubted(intent, call, "The process ended during the call", now) : intent
  return failed(known, { kind: "not_found", message, at: now, expired: true })
}

/** What becomes of an intent whose claimed call failed. */
export const afterFailure = (
  intent: SendingIntent,
  call: Call,
  error: ChannelError,
  rules: DeliveryRules,
  now: number,
  jitter: number
): Intent => {
  const failure: DeliveryFailure = { kind: error.kind, message: error.message, at: now }
  switch (error.kind) {
    case "rate_limit":
      return { ...unclaimed(noted(intent, failure)), nextAttemptAt: now + rateLimitMs(error) }
    case "auth":
      return unclaimed(noted(intent, failure))
    case "transient":
      if (error.scope === "account") return unclaimed(noted(intent, failure))
      if (intent.attempt >= rules.sendAttempts) break
      return { ...pending(noted(intent, failure)), nextAttemptAt: now + backoffMs(intent.attempt, jitter) }
    case "invalid_payload":
      if (call.op === "delete" || plainFallback(call.unit) === undefined) break
      return { ...unclaimed(noted(intent, failure)), call: { ...intent.call, plain: true } }
    case "not_found":
      if (call.op === "delete") return skipped(intent, call)
      break
    case "conflict":
      // The platform may be saying that it has this message already. The key or a look-up decides.
      if (call.op === "send" && (rules.keyWindowMs > 0 || rules.canReconcile) && intent.attempt < rules.sendAttempts) {
        return doubted(intent, call, error.message, now)
      }
      break
    case "unknown":
      return doubted(intent, call, error.message, now)
    case "permission":
    case "cancelled":
      break
  }
  return abandoned(intent, call, failure, rules)
}

export interface Rung {
  readonly action: "repeat" | "reconcile" | "resend" | "skip" | "park"
  /** Not before this time. */
  readonly at: number
}

/** The first rung that applies to a call whose outcome is unknown. Undefined if there is no such doubt. */
export const rung = (intent: Intent, call: Call, rules: DeliveryRules, now: number): Rung | undefined => {
  const progress = intent.call
  if (progress?.unknownAt === undefined) return undefined
  const { unknownAt, firstAttemptAt, reconciliations = 0, resends = 0 } = progress
  const hasAttempts = intent.attempt < rules.sendAttempts
  const repeatAt = unknownAt + backoffMs(intent.attempt, 0)
  const giveUp: Rung = { action: isExpendable(intent, call) ? "skip" : "park", at: now }

  if (call.op !== "send" && call.op !== "draft") {
    // A host may edit again once it has the receipt, and a late copy of this edit must not land on top of that.
    const landsBy = call.op === "edit" && intent.turnId === undefined ? (rules.settleMs ?? defaultSettleMs) : 0
    return hasAttempts ? { action: "repeat", at: Math.max(repeatAt, unknownAt + landsBy) } : giveUp
  }
  // A repeat needs time to travel, so the end of the window is not used.
  const usableUntil = firstAttemptAt + rules.keyWindowMs - Math.min(30_000, rules.keyWindowMs / 4)
  // The backoff gives way to the window, since no later rung is as sure.
  const keyedAt = Math.min(repeatAt, Math.round((unknownAt + usableUntil) / 2))
  const keyHolds = rules.keyWindowMs > 0 && Math.max(now, keyedAt) < usableUntil
  if (keyHolds && hasAttempts && !progress.marked) return { action: "repeat", at: keyedAt }
  if (rules.canReconcile && reconciliations < rules.reconciliations) {
    return { action: "reconcile", at: unknownAt + (rules.settleMs ?? defaultSettleMs) * 2 ** reconciliations }
  }
  if (call.op === "draft") return needsDraft(intent) && hasAttempts ? { action: "repeat", at: repeatAt } : giveUp
  if ((rules.onUnknown === "resend" || progress.released) && resends < rules.resends) {
    return { action: "resend", at: unknownAt + (rules.settleMs ?? 1000) }
  }
  return giveUp
}

/** In `progress` mode the answer is always an edit of the draft, which is what makes it safe to repeat. */
const needsDraft = ({ liveState, cancelRequested }: Intent): boolean =>
  liveState?.mode === "progress" && liveState.canFinalizeInPlace && !cancelRequested

/** A look-up proved that the call did not land. */
export const provedUnsent = (intent: IntentToDeliver, call: Call, rules: DeliveryRules, now: number): Intent => {
  if (call.op === "draft" && !needsDraft(intent)) return skipped(intent, call)
  const cleared: PendingIntent = {
    ...pending(intent),
    call: intent.call && { ...intent.call, unknownAt: undefined, reconciliations: 0 }
  }
  const failure = { kind: "transient", message: intent.failure?.message ?? "The platform lost it", at: now } as const
  return intent.attempt < rules.sendAttempts ? cleared : abandoned(cleared, call, failure, rules)
}

/** A look-up could not tell. */
export const stillUnresolved = (intent: IntentToDeliver): Intent =>
  intent.call
    ? { ...intent, call: { ...intent.call, reconciliations: (intent.call.reconciliations ?? 0) + 1 } }
    : intent
