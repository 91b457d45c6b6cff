/** The entries of a record's timeline. */
import { type InboxRecord, isUnfinished } from "../Inbox.js"
import { entryText, type TimelineEntry, type TimelineRules } from "./Timeline.js"

const started = ({ startedAt, updatedAt, attempt }: InboxRecord): TimelineEntry => ({
  at: startedAt ?? updatedAt,
  kind: "started",
  count: attempt
})

const postponed = ({ updatedAt, reason }: InboxRecord): TimelineEntry => ({
  at: updatedAt,
  kind: "postponed",
  text: entryText(reason)
})

const used = ({ updatedAt, usage }: InboxRecord): TimelineEntry => ({ at: updatedAt, kind: "used", usage })

const ended = ({ updatedAt, status, reason, paused }: InboxRecord): TimelineEntry => ({
  at: updatedAt,
  kind: "ended",
  code: status,
  text: paused ? "paused" : entryText(reason)
})

export const recordTimeline: TimelineRules<InboxRecord> = {
  known: (record) => {
    const entries: Array<TimelineEntry> = [{ at: record.createdAt, kind: "received" }]
    if (record.attempt > 0 && record.startedAt !== undefined) entries.push(started(record))
    if (record.status === "pending" && record.reason !== undefined) entries.push(postponed(record))
    if (isUnfinished(record)) return entries
    if (record.usage) entries.push(used(record))
    entries.push(ended(record))
    return entries
  },

  between: (previous, next) => {
    const entries: Array<TimelineEntry> = []
    const at = next.updatedAt
    const wasRunning = previous.status === "running"
    const isNewAttempt = next.attempt > previous.attempt
    if ((next.retries ?? 0) > (previous.retries ?? 0)) entries.push({ at, kind: "retried", count: next.retries })
    if (next.status === "running") {
      // Only a gateway that has found a run unfinished begins another on top of it.
      if (wasRunning && isNewAttempt) entries.push({ at, kind: "interrupted" })
      if (!wasRunning || isNewAttempt) entries.push(started(next))
      if ((next.journal?.restarts ?? 0) > (previous.journal?.restarts ?? 0)) entries.push({ at, kind: "taken_up" })
    } else if (next.status === "pending") {
      if (wasRunning || (next.reason !== undefined && next.reason !== previous.reason)) entries.push(postponed(next))
    } else {
      const hasEnded = next.status !== previous.status
      if (next.usage && (hasEnded || next.usage !== previous.usage)) entries.push(used(next))
      if (hasEnded) entries.push(ended(next))
    }
    return entries
  }
}
