import * as Effect from "effect/Effect"
import type { CompleteStore, StoreService } from "../../Store.js"
import { everything } from "./Keyspace.js"

const pollMs = 200

/** On real time, since other processes do not follow a test's clock. */
const poll: CompleteStore["watch"] = (listener) =>
  Effect.asVoid(
    Effect.acquireRelease(
      Effect.sync(() => setInterval(listener, pollMs).unref()),
      (timer) => Effect.sync(() => clearInterval(timer))
    )
  )

/** Fills in the members that a store need not have. Those that it has may be its own, or its class's. */
export const withDefaults = (store: StoreService): CompleteStore => ({
  commit: store.commit.bind(store),
  get: store.get.bind(store),
  lane: store.lane.bind(store),
  lanes: store.lanes.bind(store),
  list: store.list.bind(store),
  counts: store.counts.bind(store),
  oldest: store.oldest.bind(store),
  entry: store.entry.bind(store),
  entries: store.entries.bind(store),
  expire: store.expire.bind(store),
  blob: store.blob.bind(store),
  takeOver: store.takeOver.bind(store),
  depth:
    store.depth?.bind(store) ??
    ((table, lane) => Effect.map(store.lane(table, lane, everything), (rows) => rows.length)),
  lock: store.lock ?? Effect.void,
  watch: store.watch?.bind(store) ?? poll,
  compact: store.compact,
  hostDatabase: store.hostDatabase
})
