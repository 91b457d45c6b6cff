/** What people see at the end. */
import type { QaMessage } from "../../qa/QaPlatform.js"
import type { History } from "../History.js"
import { type Check, isInDoubt, isMarked, isTextOf, type Trail, trails } from "./Evidence.js"

/** Whether a message that no receipt names is one of the leftovers that are allowed. */
const isAllowedLeftover = (history: History, trail: Trail, message: QaMessage): boolean => {
  const { intent, calls, versions } = trail
  const posts = calls.filter(({ op, messageId }) => op === "send" && messageId === message.id)
  const [posted] = posts
  if (posted === undefined) return false
  // It is listed for an operator, whose retry takes up what is on screen.
  if (intent.status === "failed" || intent.parked) return true
  if (!posted.isPreview) {
    const isRepeated = calls.some((call) => call.unit === posted.unit && isMarked(trail, call))
    return isRepeated || (intent.status === "cancelled" && intent.mayHaveSent?.includes(posted.unit ?? -1) === true)
  }
  if (intent.updatedAt - intent.queuedAt >= history.limits.maxAgeMs) return true
  const isKnown = versions.some((each) => each.intent.liveState?.receipt?.platformMessageIds.includes(message.id))
  if (isKnown) {
    // Only the platform can stand in the way of a removal.
    const failed = calls.filter(({ op, outcome }) => op === "delete" && outcome !== "ok")
    const isRefused = failed.some(({ outcome = "" }) => /permission|not_found|invalid_payload|conflict/.test(outcome))
    return isRefused || failed.length + history.life > history.limits.sendAttempts
  }
  const { platform, settings } = history.scenario
  const isLost = posts.every((call) => isInDoubt(call) || call.life < history.life)
  const tries = calls.filter(({ op, outcome }) => (op === "reconcile" || op === "send") && outcome !== "ok")
  const window = platform.capabilities?.delivery?.idempotencyWindowMs ?? Number.POSITIVE_INFINITY
  const isBeyondRecall =
    platform.kind === "neither" ||
    settings.streaming === "native" ||
    tries.length >= history.limits.reconciliations ||
    tries.some(({ outcome = "" }) => /permission|not_found|invalid_payload|conflict/.test(outcome)) ||
    (platform.kind === "keyed" && (versions.at(-1)?.at ?? 0) - posted.at > window / 2)
  return isLost && isBeyondRecall
}

/** Whether an intent writes a question's outcome over a copy of it that was marked as a repeat. */
const editsRepeat = (all: ReadonlyArray<Trail>, { intent: { replaces }, versions }: Trail): boolean => {
  const earlier = all.find(({ intent }) => versions.some((each) => each.intent.supersedes === intent.id))
  const edited = replaces?.platformMessageIds ?? []
  return earlier?.calls.some((call) => isMarked(earlier, call) && edited.includes(call.messageId ?? "")) === true
}

export const visibleOnce: Check = function* (history) {
  const all = trails(history)
  const visible = history.screen.filter(({ deleted }) => !deleted)
  const replaced = new Set(all.flatMap(({ intent }) => intent.replaces?.platformMessageIds ?? []))
  const receipts = all.flatMap(({ intent }) => intent.receipt ?? intent.partialReceipt ?? [])
  const named = new Set(receipts.flatMap(({ platformMessageIds }) => platformMessageIds))

  for (const trail of all) {
    const { intent, calls } = trail
    if (intent.status !== "sent") continue
    const parts = intent.receipt?.parts ?? []
    const isSuperseded = all.some((other) => other.intent.replaces?.intentId === intent.id)
    for (const unit of isSuperseded ? [] : (intent.batch?.units ?? [])) {
      const shown = visible.find(({ id }) => id === parts.find(({ index }) => index === unit.index)?.platformMessageId)
      const isRepeat = calls.some(
        (call) => call.unit === unit.index && call.text === shown?.text && isMarked(trail, call)
      )
      if (shown === undefined) yield `A part of ${intent.id} is not on screen`
      else if (editsRepeat(all, trail)) {
        if (isTextOf(unit, shown.text)) yield `${intent.id} took the note off a repeat`
      } else if (!isRepeat && !isTextOf(unit, shown.text))
        yield `A part of ${intent.id} shows other text: ${shown.text}`
      else if (shown.streaming) yield `The stream of ${intent.id} was never ended`
    }
    const isRefused = calls.some(({ op, outcome }) => op === "delete" && outcome === "not_found")
    for (const id of isRefused ? [] : (intent.replaces?.platformMessageIds ?? [])) {
      const isKept = parts.some(({ platformMessageId }) => platformMessageId === id)
      if (!isKept && visible.some((message) => message.id === id)) yield `${intent.id} left an old part on screen`
    }
  }

  for (const message of visible.filter(({ id }) => !named.has(id) && !replaced.has(id))) {
    const trail = all.find(({ calls }) => calls.some(({ op, messageId }) => op === "send" && messageId === message.id))
    if (!trail || !isAllowedLeftover(history, trail, message)) yield `${message.intentId} left ${message.id} on screen`
  }
}
