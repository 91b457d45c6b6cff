/** What an operator asks of a store. */
import * as Effect from "effect/Effect"
import type { ListFilter, StoreService } from "../../../../services/Store.js"
import { type Check, check, same } from "../Check.js"
import { commit, done, put } from "../Writes.js"

const listed = (store: StoreService, filter: Partial<ListFilter>) =>
  Effect.map(store.list("inbox", { limit: 9, ...filter }), ({ items }) => items.map(({ data }) => data).join(""))

const mixed = [
  put("a", done),
  put("b", { stage: "failed", status: "failed", channel: "dev", lane: "dev/1" }),
  put("c", { stage: "parked", status: "unknown_after_send" }),
  put("d", { status: "unknown_after_send" }),
  put("e"),
  put("f")
]

export const listing: ReadonlyArray<Check> = [
  check("a listing is newest first, in pages, and is narrowed by each filter", function* (store) {
    yield* commit(store, mixed)
    const { next } = yield* store.list("inbox", { limit: 4 })
    same([yield* listed(store, { limit: 4 }), yield* listed(store, { before: next })], ["fedc", "ba"])
    same((yield* store.list("inbox", { limit: 2, before: next })).next, undefined)
    const empty = yield* store.list("outbox", { limit: 2 })
    same([empty.items, empty.next], [[], undefined])
    const filters: ReadonlyArray<Partial<ListFilter>> = [
      { status: "unknown_after_send" },
      { status: "answered" },
      { stage: "done" },
      { stage: "parked" },
      { channel: "dev" },
      { lane: "ops/1", status: "pending" }
    ]
    same(yield* Effect.forEach(filters, (filter) => listed(store, filter)), ["dc", "a", "a", "c", "b", "fe"])
  }),

  check("the records that are not done are counted as they now are", function* (store) {
    yield* commit(store, [...mixed, put("g")])
    yield* commit(store, [put("g", { revision: 2, ...done })])
    const counts = (yield* store.counts("inbox")).map((row) => `${row.channel} ${row.status} ${row.stage} ${row.count}`)
    same(counts.toSorted(), [
      "dev failed failed 1",
      "ops pending queued 2",
      "ops unknown_after_send parked 1",
      "ops unknown_after_send queued 1"
    ])
  }),

  check("a search takes its text literally, in any case", function* (store) {
    const texts = ["100% Sure", "100 sure", "a_b", "axb", 'say "hi!"', "C:\\dir", "why?"]
    yield* commit(
      store,
      texts.map((body, index) => put(String(index), { body }))
    )
    const searches = ["0% s", "SURE", "a_b", '"hi!"', "c:\\d", "y?", "' OR 1=1", "a.b", "3"]
    const found = yield* Effect.forEach(searches, (search) => listed(store, { search }))
    same(found, ["0", "10", "2", "4", "5", "6", "", "", "3"])
  }),

  check("a search ignores the case of every alphabet", function* (store) {
    const texts = ["Привет [мир]*?", "пока (мир)", "ÄPFEL.\\", "äpfelx"]
    yield* commit(
      store,
      texts.map((body, index) => put(String(index), { body }))
    )
    const searches = ["привет", "МИР", "Т [МИР]*?", "м?р", "(МИР", "äpfel", "Äpfel.", "äpfel.\\"]
    const found = yield* Effect.forEach(searches, (search) => listed(store, { search }))
    same(found, ["0", "10", "0", "", "1", "32", "2", "2"])
  })
]
