import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe, StoreError } from "../../../schema/Failure.js"
import { isErased } from "../../../schema/forgetting/Erasure.js"
import { InboxRecord, inboxLane, isUnfinished } from "../../../schema/Inbox.js"
import { DurableSendIntent, isOpen, isSettled } from "../../../schema/Intent.js"
import { conversationKey, segment } from "../../../schema/Keys.js"
import { intentTimeline } from "../../../schema/timeline/IntentTimeline.js"
import { recordTimeline } from "../../../schema/timeline/RecordTimeline.js"
import { type Timeline, timelineAfter } from "../../../schema/timeline/Timeline.js"
import type { Count, ListFilter, Page, PutRecord, Row, Stage, StoreService, Table } from "../../Store.js"

/** @internal */
export interface QueueRecord {
  readonly id: string
  readonly channel: string
  readonly status: string
  readonly revision: number
  readonly updatedAt: number
  readonly message: unknown
  readonly batch?: unknown
}

/**
 * The inbox and the outbox are the same thing: records that wait in lanes, and are worked in order within each.
 * @internal
 */
export interface Queue<A extends QueueRecord> {
  readonly table: Table
  readonly decode: (stored: unknown) => A
  readonly lane: (record: A) => string
  readonly stage: (record: A) => Stage
  /** The timeline to store with a change, if it needs one. What is erased loses its timeline too. */
  readonly timeline: (previous: A, next: A) => Timeline | undefined
}

/** @internal */
export const inboxQueue: Queue<InboxRecord> = {
  table: "inbox",
  decode: Schema.decodeUnknownSync(InboxRecord),
  lane: inboxLane,
  stage: (record) => {
    if (isUnfinished(record)) return "queued"
    return record.status === "failed" ? "failed" : "done"
  },
  timeline: (previous, next) => (isErased(next) ? undefined : timelineAfter(recordTimeline, previous, next))
}

/**
 * Each open intent has a lane of its own, whose name has this in it.
 * @internal
 */
export const openLaneMark = "/~open/"

/** @internal */
export const outboxQueue: Queue<DurableSendIntent> = {
  table: "outbox",
  decode: Schema.decodeUnknownSync(DurableSendIntent),
  lane: (intent) => {
    const conversation = conversationKey(intent.channel, intent.message.target)
    return isOpen(intent) ? `${conversation}${openLaneMark}${segment(intent.id)}` : conversation
  },
  stage: (intent) => {
    if (!isSettled(intent)) return "queued"
    if (intent._tag === "Parked") return "parked"
    return intent._tag === "Failed" ? "failed" : "done"
  },
  timeline: (previous, next) => (isErased(next) ? undefined : timelineAfter(intentTimeline, previous, next))
}

/**
 * A record as a row of store format 1, which has no tag. Its message and batch are kept apart, as they seldom change.
 * @internal
 */
export const encodeRecord = <A extends QueueRecord>(queue: Queue<A>, record: A, previous: A | undefined): PutRecord => {
  const { message, batch } = record
  const lane = queue.lane(record)
  // A record that has left its lane may be pruned at any moment, so its body is always written again.
  const isStored = previous !== undefined && queue.stage(previous) === "queued"
  const sameBody = isStored && previous.message === message && previous.batch === batch
  return {
    op: "put",
    table: queue.table,
    id: record.id,
    lane,
    channel: record.channel,
    status: record.status,
    stage: queue.stage(record),
    revision: record.revision,
    updatedAt: record.updatedAt,
    data: JSON.stringify(
      "_tag" in record
        ? { ...record, _tag: undefined, message: undefined, batch: undefined }
        : { ...record, message: undefined }
    ),
    body: sameBody ? undefined : JSON.stringify({ message, batch }),
    // A message that is only being given its batch grows, and so covers what was there.
    replacesBody: previous && previous.message !== message && (previous.batch !== undefined || batch === undefined),
    requeue: previous !== undefined && queue.lane(previous) !== lane
  }
}

/** Reads the records of the inbox or the outbox. */
export interface QueueReader<A> {
  readonly get: (id: string) => Effect.Effect<A | undefined, StoreError>
  /** The records that wait in one session or conversation, oldest first. */
  readonly lane: (lane: string, limit: number) => Effect.Effect<ReadonlyArray<A>, StoreError>
  readonly list: (filter: ListFilter) => Effect.Effect<Page<A>, StoreError>
  /** Everything that is queued, failed or parked. */
  readonly counts: Effect.Effect<ReadonlyArray<Count>, StoreError>
}

/** Rows hold JSON, so the text to find is escaped as it is there. */
const asStored = (filter: ListFilter): ListFilter =>
  filter.search ? { ...filter, search: JSON.stringify(filter.search).slice(1, -1) } : filter

/**
 * A row that cannot be read is left as it is. Lanes and lists go on without it, so that it holds up nothing else.
 * @internal
 */
export const queueReader = <A extends QueueRecord>(store: StoreService, queue: Queue<A>): QueueReader<A> => {
  const { table } = queue
  const decode = (row: Row): A => queue.decode(Object.assign(JSON.parse(row.data), JSON.parse(row.body)))
  const damage = ({ seq }: Row, error: unknown) =>
    `The row with seq ${seq} in the ${table} is damaged: ${describe(error).slice(-200)}`
  const reported = new Set<number>()

  const readable = (rows: ReadonlyArray<Row>): Effect.Effect<ReadonlyArray<A>> => {
    const records: Array<A> = []
    const news: Array<string> = []
    for (const row of rows) {
      try {
        records.push(decode(row))
      } catch (error) {
        if (!reported.has(row.seq)) news.push(damage(row, error))
        reported.add(row.seq)
      }
    }
    return news.length === 0 ? Effect.succeed(records) : Effect.as(Effect.logError(news.join("\n")), records)
  }

  const lane = (key: string, limit: number, damaged = 0): Effect.Effect<ReadonlyArray<A>, StoreError> =>
    Effect.flatMap(store.lane(table, key, limit + damaged), (rows) => {
      if (rows.length < limit + damaged) return readable(rows)
      return Effect.flatMap(readable(rows), (records) =>
        records.length < limit ? lane(key, limit, rows.length - records.length) : Effect.succeed(records)
      )
    })

  return {
    get: (id) =>
      Effect.flatMap(store.get(table, id), (row) =>
        row === undefined
          ? Effect.succeed(undefined)
          : Effect.try({
              try: () => decode(row),
              catch: (error) => new StoreError({ reason: "damaged", message: damage(row, error) })
            })
      ),
    lane: (key, limit) => lane(key, limit),
    list: (filter) =>
      Effect.flatMap(store.list(table, asStored(filter)), ({ items, next }) =>
        Effect.map(readable(items), (records) => ({ items: records, next }))
      ),
    counts: store.counts(table)
  }
}
