import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../../schema/Failure.js"
import { subscribe } from "../../services/internal/runtime/Background.js"
import { makeState, State } from "../../services/State.js"
import {
  type Commit,
  type CompleteStore,
  Conflict,
  type Count,
  type EntryKey,
  type EntryRow,
  fenced,
  follows,
  type ListFilter,
  locked,
  type PutRecord,
  type Row,
  type Table,
  type Write
} from "../../services/Store.js"

type Stored = Omit<PutRecord, "body"> & Row & { readonly stamp: number }
type StoredEntry = EntryRow & { readonly stamp: number }

const matches = (row: Stored, filter: ListFilter): boolean =>
  (["status", "stage", "channel", "lane"] as const).every((key) => (filter[key] ?? row[key]) === row[key]) &&
  row.seq < (filter.before ?? Number.POSITIVE_INFINITY) &&
  (row.data + row.body).toLowerCase().includes(filter.search?.toLowerCase() ?? "")

const entryName = ({ secret, space, key }: EntryKey) => `${secret} ${space} ${key}`

/**
 * A store in maps. It keeps the same text that a database would, so tests see the same serialization.
 * @internal
 */
export const makeStore = (): CompleteStore => {
  // Each map is in the order of `seq`.
  const records = { inbox: new Map<string, Stored>(), outbox: new Map<string, Stored>() }
  const lanes = { inbox: new Map<string, Set<string>>(), outbox: new Map<string, Set<string>>() }
  const entries = new Map<string, StoredEntry>()
  const blobs = new Map<string, { readonly owner: string; readonly bytes: Uint8Array }>()
  const epochs = new Map<string, number>()
  const watchers = new Set<() => void>()
  let seq = 0
  let isLocked = false

  const all = (table: Table) => [...records[table].values()]
  const stored = (write: Write) => {
    if (write.op === "put") return records[write.table].get(write.id)
    return write.op === "set" ? entries.get(entryName(write)) : undefined
  }
  const leaveLane = (row: Stored) => {
    const lane = lanes[row.table].get(row.lane)
    if (lane?.delete(row.id) && lane.size === 0) lanes[row.table].delete(row.lane)
  }
  const dropBlobs = (owner: string) => {
    for (const [id, blob] of blobs) if (blob.owner === owner) blobs.delete(id)
  }
  const put = (write: PutRecord, stamp: number) => {
    const { table, id, lane } = write
    const before = records[table].get(id)
    if (before) leaveLane(before)
    if (write.requeue) records[table].delete(id)
    const place = before && !write.requeue ? before.seq : ++seq
    records[table].set(id, { ...write, body: write.body ?? before?.body ?? "{}", seq: place, stamp })
    if (write.stage === "queued") lanes[table].set(lane, (lanes[table].get(lane) ?? new Set<string>()).add(id))
  }
  const apply = (write: Write, stamp: number): unknown => {
    switch (write.op) {
      case "put":
        return put(write, stamp)
      case "set":
        return entries.set(entryName(write), {
          ...write,
          stamp,
          revision: write.revision ?? (stored(write)?.revision ?? 0) + 1
        })
      case "statement":
        throw new Error("A store in memory runs no SQL")
      case "unset":
        return entries.delete(entryName(write))
      case "blob":
        return blobs.set(write.id, { owner: write.owner, bytes: Uint8Array.from(write.bytes) })
      case "dropBlobs":
        return dropBlobs(write.owner)
      case "purge": {
        const row = records[write.table].get(write.id)
        if (row?.revision !== write.revision) return
        leaveLane(row)
        dropBlobs(write.id)
        return records[write.table].delete(write.id)
      }
    }
  }
  const commit = ({ writes, leases, stamp }: Commit): Effect.Effect<void, StoreError | Conflict> => {
    if (leases.some((lease) => epochs.get(lease.scope) !== lease.epoch)) return fenced()
    if (!writes.every((write) => !("revision" in write) || follows(stored(write), write.revision, stamp)))
      return Effect.fail(new Conflict())
    for (const write of writes) apply(write, stamp)
    // There is no other process here, but a write without a lease may come from a second runtime.
    if (leases.length === 0) for (const watcher of watchers) watcher()
    return Effect.void
  }

  return {
    commit: (request) => Effect.suspend(() => commit(request)),
    get: (table, id) => Effect.sync(() => records[table].get(id)),
    lane: (table, lane, limit) =>
      Effect.sync(() =>
        [...(lanes[table].get(lane) ?? [])]
          .flatMap((id) => records[table].get(id) ?? [])
          .sort((a, b) => a.seq - b.seq)
          .slice(0, limit)
      ),
    depth: (table, lane) => Effect.sync(() => lanes[table].get(lane)?.size ?? 0),
    lanes: (table, prefix, after, limit) =>
      Effect.sync(() =>
        [...lanes[table].keys()]
          .filter((lane) => lane.startsWith(prefix) && (after === undefined || lane > after))
          .sort()
          .slice(0, limit)
      ),
    list: (table, filter) =>
      Effect.sync(() => {
        const found = all(table).filter((row) => matches(row, filter))
        const items = found.slice(-filter.limit).reverse()
        return { items, next: found.length > items.length ? items.at(-1)?.seq : undefined }
      }),
    counts: (table) =>
      Effect.sync(() => {
        const counts = new Map<string, Count>()
        for (const { channel, status, stage } of all(table).filter((row) => row.stage !== "done")) {
          const key = `${channel} ${status} ${stage}`
          counts.set(key, { channel, status, stage, count: (counts.get(key)?.count ?? 0) + 1 })
        }
        return [...counts.values()]
      }),
    oldest: (table, stage, limit) =>
      Effect.sync(() =>
        all(table)
          .map((row, index, rows) => ({ ...row, behind: rows.length - 1 - index }))
          .filter((row) => row.stage === stage)
          .slice(0, limit)
      ),
    entry: (key) => Effect.sync(() => entries.get(entryName(key))),
    entries: (prefix, now, limit) =>
      Effect.sync(() => {
        const start = entryName(prefix)
        return [...entries]
          .filter(([name, row]) => name.startsWith(start) && (row.expiresAt ?? Number.POSITIVE_INFINITY) > now)
          .sort(([a], [b]) => (a < b ? -1 : 1))
          .slice(0, limit)
          .map(([, row]) => row)
      }),
    expire: (now) =>
      Effect.sync(() => {
        const expired = [...entries].filter(([, row]) => row.expiresAt !== undefined && row.expiresAt <= now)
        for (const [name] of expired) entries.delete(name)
        return expired.length
      }),
    blob: (id) => Effect.sync(() => blobs.get(id)?.bytes),
    lock: Effect.acquireRelease(
      Effect.suspend(() => (isLocked ? locked("this store") : Effect.sync(() => void (isLocked = true)))),
      () => Effect.sync(() => void (isLocked = false))
    ),
    takeOver: (scope) =>
      Effect.sync(() => {
        const epoch = (epochs.get(scope) ?? 0) + 1
        epochs.set(scope, epoch)
        return { scope, epoch }
      }),
    watch: (listener) => subscribe(watchers, listener)
  }
}

/** State for tests. It lasts as long as the layer does. */
export const layer: Layer.Layer<State> = Layer.sync(State, () => makeState(makeStore()))
