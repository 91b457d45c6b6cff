/**
 * What has happened to a record or an intent, oldest first. It is only ever added to.
 *
 * A message that goes the usual way stores no timeline, because its own fields have the time of each step. The first
 * change that would overwrite one of those, such as a second run or a retry, writes them all out. So the usual way costs
 * no more to store, and a record of store format 1 is simply one whose timeline has not been written out.
 */
import * as Schema from "effect/Schema"
import { shortened } from "../text/Plain.js"
import { Usage } from "../Usage.js"

export const TimelineEntry = Schema.Struct({
  at: Schema.Number,
  kind: Schema.Literal(
    // Of a record.
    "received",
    "started",
    "interrupted",
    "taken_up",
    "postponed",
    "retried",
    "used",
    "ended",
    // Of an intent.
    "preview_shown",
    "preview_withdrawn",
    "queued",
    "queued_again",
    "attempt_failed",
    "cancel_requested",
    "sent",
    "not_sent",
    "parked",
    "send_cancelled",
    // It stands for `count` entries for which there was no room.
    "omitted"
  ),
  /** The status in which a record ended, the kind of a failure, or `in_doubt` for a send that may have arrived. */
  code: Schema.optional(Schema.String),
  /** A reason, an error or platform ids. It is erased with its record. */
  text: Schema.optional(Schema.String),
  /** Which run or retry this is, or how many parts there are. */
  count: Schema.optional(Schema.Number),
  usage: Schema.optional(Usage)
})
export type TimelineEntry = typeof TimelineEntry.Type

export const Timeline = Schema.Array(TimelineEntry)
export type Timeline = typeof Timeline.Type

/** How the timeline of a record, or of an intent, is read and added to. */
export interface TimelineRules<A> {
  /** What its own fields tell of its past. */
  readonly known: (record: A) => Timeline
  /** What has happened in one change to it. */
  readonly between: (previous: A, next: A) => Timeline
}

interface Timed {
  readonly timeline?: Timeline | undefined
}

export const timelineOf = <A extends Timed>(rules: TimelineRules<A>, record: A): Timeline =>
  record.timeline ?? rules.known(record)

const [firstKept, lastKept, longestText] = [10, 29, 300]

/** An entry's text is cut short, since the timeline is written again with every change. */
export const entryText = (text: string | undefined): string | undefined => text && shortened(text, longestText)

/** The beginning and the end are kept, and one entry counts what was between them. */
const bounded = (entries: Timeline): Timeline => {
  const middle = entries.slice(firstKept, -lastKept)
  const [first] = middle
  if (first === undefined || middle.length === 1) return entries
  const count = middle.reduce((sum, entry) => sum + (entry.kind === "omitted" ? (entry.count ?? 0) : 1), 0)
  return [...entries.slice(0, firstKept), { at: first.at, kind: "omitted", count }, ...entries.slice(-lastKept)]
}

const isSame = (a: TimelineEntry, b: TimelineEntry | undefined) =>
  a.at === b?.at &&
  a.kind === b.kind &&
  a.code === b.code &&
  a.text === b.text &&
  a.count === b.count &&
  a.usage === b.usage

/** The timeline to store with `next`. Undefined as long as its own fields tell all that has happened. */
export const timelineAfter = <A extends Timed>(rules: TimelineRules<A>, previous: A, next: A): Timeline | undefined => {
  const entries = timelineOf(rules, previous).concat(rules.between(previous, next))
  if (previous.timeline === undefined) {
    const known = rules.known(next)
    if (known.length === entries.length && known.every((entry, at) => isSame(entry, entries[at]))) return undefined
  }
  return bounded(entries)
}
