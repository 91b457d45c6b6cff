/**
 * Finds messages for an operator. The store searches whole rows, where a word also matches the name of a field, so what
 * it finds is checked here against what people wrote.
 */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { type DurableSendIntent as Intent, postedIds } from "../../schema/Intent.js"
import type { QueueReader } from "../../services/internal/queue/Queue.js"
import type { StateService } from "../../services/State.js"
import type { ListFilter, Stage, Table } from "../../services/Store.js"

export interface Query extends Pick<ListFilter, "status" | "stage" | "channel" | "search" | "limit"> {
  /** The id of a chat. */
  readonly chat?: string | undefined
  /** The `next` of the page before. */
  readonly before?: number | string | undefined
}

export interface Found<A> {
  readonly items: ReadonlyArray<A>
  /** One place in a table, or several joined by hyphens if the search goes through the answers too. */
  readonly next: number | string | undefined
}

export type Find<A> = (state: StateService, query: Query) => Effect.Effect<Found<A>, StoreError>

type Stored = InboxRecord | Intent

const mentions = (search: string | undefined): ((stored: Stored) => boolean) => {
  if (!search) return () => true
  const pattern = new RegExp(search.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "iu")
  return (stored) => {
    const { id, target, sender, body, forwarded = [], attachments = [] } = stored.message
    const isIntent = "_tag" in stored
    const ids = [stored.id, id, target.id, sender?.id, ...(isIntent ? postedIds(stored) : [])]
    const texts = [
      body?.text,
      target.label,
      sender?.name,
      ...forwarded.flatMap(({ text, senderName }) => [text, senderName]),
      ...attachments.flatMap(({ name, caption, transcript }) => [name, caption, transcript]),
      isIntent ? stored.failure?.message : stored.reason,
      isIntent && stored.idempotencyKey !== stored.id ? stored.idempotencyKey : undefined
    ]
    return ids.includes(search) || texts.some((text) => text !== undefined && pattern.test(text))
  }
}

/** Rows to look through, each with the message that it stands for in the list, if it stands for one. */
interface Source<A> {
  readonly table: Table
  readonly rows: ReadonlyArray<{ readonly id: string; readonly createdAt: number; readonly hit: A | undefined }>
  readonly next: number | undefined
}

type Read<A> = (before: number | undefined) => Effect.Effect<Source<A>, StoreError>

/** A place before which a table has nothing. */
const atEnd = 0

/** Takes one page of each source, newest first, for as far as none of them can have a newer row that is still unread. */
const merge = Effect.fnUntraced(function* <A>(state: StateService, reads: ReadonlyArray<Read<A>>, query: Query) {
  const places = query.before === undefined ? [] : String(query.before).split("-").map(Number)
  const sources = yield* Effect.forEach(reads, (read, index) =>
    Effect.map(read(places[index]), (source) => ({ ...source, place: places[index], taken: 0 }))
  )
  const items: Array<A> = []
  const timeOf = ({ rows, taken }: (typeof sources)[number]) => rows[taken]?.createdAt ?? -1
  while (items.length < query.limit) {
    const newest = sources.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a))
    const row = newest.rows[newest.taken]
    if (row === undefined) break
    if (row.hit !== undefined) items.push(row.hit)
    if (++newest.taken === newest.rows.length && newest.next !== undefined) break
  }
  const nexts = yield* Effect.forEach(sources, ({ table, rows, taken, next, place }) => {
    const last = rows[taken - 1]
    if (taken === rows.length) return Effect.succeed(next ?? atEnd)
    // With nothing taken it goes on from its first row, which includes that row.
    const edge = state.store.get(table, (last ?? rows[0])?.id ?? "")
    return Effect.map(edge, (row) => (row ? row.seq + (last ? 0 : 1) : (place ?? next ?? atEnd)))
  })
  const next = nexts.every((place) => place === atEnd) ? undefined : nexts.length === 1 ? nexts[0] : nexts.join("-")
  return { items, next } satisfies Found<A>
})

/** How many pages of the store one call looks through. It is what keeps a search from holding up the gateway. */
const mostPages = 3

const fill = Effect.fnUntraced(function* <A>(state: StateService, reads: ReadonlyArray<Read<A>>, query: Query) {
  const items: Array<A> = []
  let next = query.before
  for (let pages = 0; pages < mostPages; pages++) {
    const found = yield* merge(state, reads, { ...query, before: next, limit: query.limit - items.length })
    items.push(...found.items)
    next = found.next
    if (next === undefined || items.length === query.limit) break
  }
  return { items, next } satisfies Found<A>
})

const storeFilter = ({ status, stage, channel, search, chat, limit }: Query, before: number | undefined) => ({
  status,
  stage,
  channel,
  search: search || chat,
  before,
  limit: search || chat ? 200 : Math.min(limit, 200)
})

const isInChat = ({ chat }: Query, { message }: Stored) => chat === undefined || message.target.id === chat

const ownRows =
  <A extends Stored>(reader: QueueReader<A>, table: Table, query: Query): Read<A> =>
  (before) => {
    const isMentioned = mentions(query.search)
    return Effect.map(reader.list(storeFilter(query, before)), ({ items, next }) => ({
      table,
      next,
      rows: items.map((it) => ({
        id: it.id,
        createdAt: it.createdAt,
        hit: isInChat(query, it) && isMentioned(it) ? it : undefined
      }))
    }))
  }

/** The questions of the answers that a filter finds, as far as `isWanted` says that the list does not have them already. */
const answerRows =
  (
    state: StateService,
    filter: (before: number | undefined) => ListFilter,
    isWanted: (question: InboxRecord, answer: Intent) => boolean
  ): Read<InboxRecord> =>
  (before) =>
    Effect.flatMap(state.outbox.list(filter(before)), ({ items, next }) => {
      const rowOf = (answer: Intent) =>
        Effect.map(answer.turnId === undefined ? Effect.succeed(undefined) : state.inbox.get(answer.turnId), (it) => ({
          id: answer.id,
          createdAt: (it ?? answer).createdAt,
          hit: it && isWanted(it, answer) ? it : undefined
        }))
      return Effect.map(Effect.forEach(items, rowOf), (rows) => ({ table: "outbox", rows, next }))
    })

export const findIntents: Find<Intent> = (state, query) => fill(state, [ownRows(state.outbox, "outbox", query)], query)

/** The stages of an answer for which its question is listed. A parked one may have arrived, so it is not of the stage `failed`. */
const stuckStages = ({ status, stage }: Query): ReadonlyArray<Stage> => {
  if (status === "failed") return ["failed", "parked"]
  return stage === "failed" && status === undefined ? ["failed"] : []
}

/** A question is also found by the words of its answer, and counts as `failed` if its answer has not got out. */
export const findRecords: Find<InboxRecord> = (state, query) => {
  const { status, search } = query
  const isMentioned = mentions(search)
  const reads = [ownRows(state.inbox, "inbox", query)]
  if (search)
    reads.push(
      answerRows(
        state,
        (before) => storeFilter({ ...query, status: undefined, stage: undefined }, before),
        (question, answer) =>
          (status ?? question.status) === question.status &&
          isInChat(query, question) &&
          isMentioned(answer) &&
          !isMentioned(question)
      )
    )
  for (const stage of stuckStages(query))
    reads.push(
      answerRows(
        state,
        (before) => ({ stage, channel: query.channel, before, limit: 200 }),
        (question, answer) =>
          question.intentId === answer.id &&
          question.status === "answered" &&
          isInChat(query, question) &&
          (isMentioned(question) || isMentioned(answer))
      )
    )
  // An answer that was sent in blocks may be found more than once.
  return Effect.map(fill(state, reads, query), ({ items, next }) => ({
    items: [...new Map(items.map((record) => [record.id, record])).values()],
    next
  }))
}
