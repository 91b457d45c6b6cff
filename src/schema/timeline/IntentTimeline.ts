/** The entries of an intent's timeline. */
import type { DeliveryFailure } from "../Failure.js"
import { type DurableSendIntent as Intent, isOpen, isSettled, isWithdrawn, postedIds } from "../Intent.js"
import { entryText, type TimelineEntry, type TimelineRules } from "./Timeline.js"

/** Whether the part at which the intent has stopped may be on the platform all the same. */
export const mayHaveArrived = ({ mayHaveSent, unit, receipt }: Intent): boolean =>
  receipt === undefined && mayHaveSent?.includes(unit) === true

const failed = ({ at, kind, message, expired }: DeliveryFailure): TimelineEntry => ({
  at,
  kind: "attempt_failed",
  code: expired ? "expired" : kind,
  text: entryText(message)
})

const queued = ({ queuedAt, batch }: Intent): TimelineEntry => ({
  at: queuedAt,
  kind: "queued",
  count: batch?.units.length
})

/** An intent that is withdrawn never had a message to send, so only its preview can have an end. */
const endOf = (intent: Intent): TimelineEntry["kind"] | undefined => {
  if (intent.receipt) return "sent"
  if (intent._tag === "Failed") return "not_sent"
  if (intent._tag === "Parked") return "parked"
  if (intent._tag !== "Cancelled") return undefined
  if (!isWithdrawn(intent)) return "send_cancelled"
  return intent.liveState?.visibleSince === undefined ? undefined : "preview_withdrawn"
}

const ended = (intent: Intent, kind: TimelineEntry["kind"]): TimelineEntry => ({
  at: intent.receipt?.sentAt ?? intent.updatedAt,
  kind,
  code: mayHaveArrived(intent) ? "in_doubt" : undefined,
  text: entryText(postedIds(intent).join(", ") || undefined)
})

/** An intent keeps only its latest failures, so a new one may have pushed out the oldest. */
const newFailures = ({ history: before = [] }: Intent, { history: after = [] }: Intent) =>
  after.length > before.length
    ? after.slice(before.length)
    : after.filter(({ at, message }) => !before.some((known) => known.at === at && known.message === message))

const isCancelRequested = (intent: Intent) => intent.cancelRequested === true && !isWithdrawn(intent)

export const intentTimeline: TimelineRules<Intent> = {
  known: (intent) => {
    const { liveState, history, queuedAt } = intent
    const entries: Array<TimelineEntry> = []
    if (liveState?.visibleSince !== undefined) entries.push({ at: liveState.visibleSince, kind: "preview_shown" })
    // A cancel or a retry moves `queuedAt` to its own time, and then the first is no longer known.
    if (intent.batch && !intent.cancelRequested) {
      const wasRetried = liveState === undefined && history?.some(({ at }) => at < queuedAt)
      entries.push(wasRetried ? { at: queuedAt, kind: "queued_again" } : queued(intent))
    }
    if (history) entries.push(...history.map(failed))
    if (isCancelRequested(intent)) entries.push({ at: queuedAt, kind: "cancel_requested" })
    const end = endOf(intent)
    if (end) entries.push(ended(intent, end))
    return entries
  },

  between: (previous, next) => {
    const entries: Array<TimelineEntry> = []
    const shownAt = next.liveState?.visibleSince
    if (shownAt !== undefined && shownAt !== previous.liveState?.visibleSince)
      entries.push({ at: shownAt, kind: "preview_shown" })
    if (next.batch && !next.cancelRequested) {
      if (isOpen(previous)) entries.push(queued(next))
      else if (next.queuedAt !== previous.queuedAt || (isSettled(previous) && !isSettled(next)))
        entries.push({ at: next.queuedAt, kind: "queued_again" })
    }
    if (next.history !== previous.history) entries.push(...newFailures(previous, next).map(failed))
    if (isCancelRequested(next) && !previous.cancelRequested)
      entries.push({ at: next.queuedAt, kind: "cancel_requested" })
    const end = endOf(next)
    if (end && end !== endOf(previous)) entries.push(ended(next, end))
    return entries
  }
}
