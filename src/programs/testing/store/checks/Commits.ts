/** Commits are whole, ordered, fenced, and safe to make again. */
import * as Effect from "effect/Effect"
import { type Check, check, range, same, together } from "../Check.js"
import { blob, bytesOf, commit, done, key, laneOf, outcome, put, set, valueOf } from "../Writes.js"

export const commits: ReadonlyArray<Check> = [
  check("a write must follow the stored revision, and a conflict writes nothing at all", function* (store) {
    yield* commit(store, [put("a")])
    for (const revision of [1, 3]) {
      const writes = [put("b"), set("k", "v"), blob("file", "b"), put("a", { revision, data: "stale" })]
      same(yield* outcome(commit(store, writes)), "conflict")
    }
    same(
      [yield* laneOf(store), yield* valueOf(store, "k"), yield* bytesOf(store, "file")],
      [["a"], undefined, undefined]
    )
    yield* commit(store, [put("a", { revision: 2, data: "next", body: undefined })])
    const row = yield* store.get("inbox", "a")
    same([row?.data, row?.body], ["next", "body of a"])
    same(yield* store.get("outbox", "a"), undefined)
  }),

  check("a commit whose outcome was lost can be made again, and then undoes none that followed it", function* (store) {
    const first = commit(store, [put("a"), put("b"), set("k", "v", { revision: 1 }), blob("file", "a")])
    same([yield* outcome(first), yield* outcome(first)], ["done", "done"])
    same(yield* laneOf(store), ["a", "b"])
    same((yield* store.entry(key("k")))?.revision, 1)
    yield* commit(store, [put("a", { revision: 2, data: "next" })])
    same(yield* outcome(first), "conflict")
    same(yield* laneOf(store), ["next", "b"])
  }),

  check("a record that was purged meanwhile can be written at any revision", function* (store) {
    same(yield* outcome(commit(store, [put("a", { revision: 5 }), set("k", "v", { revision: 5 })])), "done")
    same([yield* laneOf(store), (yield* store.entry(key("k")))?.revision], [["a"], 5])
  }),

  check("commits that are made together fail one by one, and keep their order", function* (store) {
    const ended = yield* store.takeOver("shard")
    const lease = yield* store.takeOver("shard")
    yield* commit(store, [put("taken", done)])
    const all = [
      commit(store, [put("a")], [lease]),
      commit(store, [put("lost"), put("taken")]),
      commit(store, [put("fenced")], [ended]),
      commit(store, [put("b"), set("k", "first", { revision: 1 })]),
      commit(store, [put("second"), set("k", "second", { revision: 1 })]),
      commit(store, [put("c")])
    ]
    same(yield* Effect.all(all.map(outcome), together), ["done", "conflict", "fenced", "done", "conflict", "done"])
    same([yield* laneOf(store), yield* valueOf(store, "k")], [["a", "b", "c"], "first"])
  }),

  check("a burst of commits keeps its order, and is read back whole", function* (store) {
    const ids = range(601).map((index) => `id${(index * 7919) % 601}`)
    yield* Effect.forEach(ids, (id) => commit(store, [put(id), set(id, id)]), together)
    same(yield* laneOf(store), ids)
    const both = (id: string) =>
      Effect.zipWith(store.get("inbox", id), valueOf(store, id), (row, value) => [row?.data, value])
    same(
      yield* Effect.forEach([...ids, "absent"], both, together),
      [...ids, undefined].map((id) => [id, id])
    )
  }),

  check("reads that are made together each get their own rows, up to their own limit", function* (store) {
    const lanes = range(20).map((size) => ({
      lane: `lane${size}/`,
      ids: range(size).map((at) => `lane${size}/${99 - at}`)
    }))
    for (const { lane, ids } of lanes)
      yield* commit(
        store,
        ids.flatMap((id) => [put(id, { lane }), set(id, id)])
      )
    const read = ({ lane }: { readonly lane: string }, index: number) =>
      Effect.all([
        Effect.map(store.lane("inbox", lane, 20 - index), (rows) => rows.map(({ data }) => data)),
        Effect.map(store.entries(key(lane), 0, 20 - index), (rows) => rows.map(({ value }) => value))
      ])
    same(
      yield* Effect.forEach(lanes, read, together),
      lanes.map(({ ids }, index) => [ids.slice(0, 20 - index), ids.toSorted().slice(0, 20 - index)])
    )
  }),

  check("taking a scope fences off whoever had it, and no one else", function* (store) {
    const [old, other] = [yield* store.takeOver("one"), yield* store.takeOver("two")]
    yield* commit(store, [put("a")], [old, other])
    const current = yield* store.takeOver("one")
    same(yield* outcome(commit(store, [put("b")], [other, old])), "fenced")
    same(yield* outcome(commit(store, [put("c")], [{ scope: "never taken", epoch: 1 }])), "fenced")
    yield* commit(store, [put("d")], [other, current])
    same(yield* laneOf(store), ["a", "d"])
  }),

  check("of those who take a scope together, only one has it", function* (store) {
    const leases = yield* Effect.forEach(range(4), () => store.takeOver("shard"), together)
    const outcomes = yield* Effect.forEach(leases, (lease, index) => outcome(commit(store, [put(`${index}`)], [lease])))
    same(outcomes.toSorted(), ["done", "fenced", "fenced", "fenced"])
  })
]
