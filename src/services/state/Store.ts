/** What a database must do to hold the state. It deals in rows of text; `State` adds the types. */
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreError } from "../../schema/Failure.js"

export type Table = "inbox" | "outbox"

/** Where a record lies. Only `queued` records are in a lane, and only `done` and `failed` ones are ever pruned. */
export type Shelf = "done" | "queued" | "failed" | "parked"

/** The right to work on some keys. It ends when anyone takes the same scope again. */
export interface Lease {
  readonly scope: string
  readonly epoch: number
}

export interface PutRecord {
  readonly op: "put"
  readonly table: Table
  readonly id: string
  readonly lane: string
  readonly channel: string
  readonly status: string
  readonly shelf: Shelf
  /** It must follow the stored one, or be 1 for a new record. */
  readonly revision: number
  readonly updatedAt: number
  readonly data: string
  /** The bulky part, which seldom changes. Undefined keeps the stored one. */
  readonly body: string | undefined
  /** Sends the record to the back of its lane. */
  readonly requeue: boolean
}

export interface EntryKey {
  readonly space: string
  readonly key: string
  /** In the table that nothing prints. */
  readonly secret: boolean
}

/** A reader that has just committed, as a turn has, needs nothing newer than that. The store may then answer from memory. */
export type Freshness = "asOfLastCommit"

export interface SetEntry extends EntryKey {
  readonly op: "set"
  readonly value: string
  readonly expiresAt: number | undefined
  /** As for a record. Undefined writes whatever is there. */
  readonly revision: number | undefined
}

export type Write =
  | PutRecord
  | SetEntry
  | ({ readonly op: "unset" } & EntryKey)
  | { readonly op: "blob"; readonly id: string; readonly owner: string; readonly bytes: Uint8Array }
  | { readonly op: "dropBlobs"; readonly owner: string }
  /** Removes a record and its blobs, unless it has changed. */
  | { readonly op: "purge"; readonly table: Table; readonly id: string; readonly revision: number }

export interface Commit {
  readonly writes: ReadonlyArray<Write>
  readonly leases: ReadonlyArray<Lease>
  /** Unique to this commit. If its outcome was lost, it can be made again and changes nothing twice. */
  readonly stamp: number
}

/** Something that the commit was made from has changed. Nothing was written. */
export class Conflict extends Data.TaggedClass("Conflict") {}

export interface Row {
  readonly seq: number
  readonly data: string
  readonly body: string
}

export interface EntryRow {
  readonly key: string
  readonly value: string
  readonly expiresAt: number | undefined
  readonly revision: number
}

export interface ListFilter {
  readonly status?: string | undefined
  readonly shelf?: Shelf | undefined
  readonly channel?: string | undefined
  readonly lane?: string | undefined
  /** Text to find in the id, the message or the receipt, in any ASCII case. */
  readonly search?: string | undefined
  /** The `next` of the page before. */
  readonly before?: number | undefined
  readonly limit: number
}

/** Newest first. A search looks at a bounded stretch, so a page may be short or empty and still have a `next`. */
export interface Page<A> {
  readonly items: ReadonlyArray<A>
  readonly next: number | undefined
}

export interface Count {
  readonly channel: string
  readonly status: string
  readonly shelf: Shelf
  readonly count: number
}

export interface RowHead {
  readonly id: string
  readonly revision: number
  readonly updatedAt: number
  /** How many records were written after it, at most. */
  readonly behind: number
}

type Read<A> = Effect.Effect<A, StoreError>

export interface Store {
  /** All of the writes, durably, or none. It fails as `fenced` if a lease has ended. */
  readonly commit: (commit: Commit) => Effect.Effect<void, StoreError | Conflict>
  readonly get: (table: Table, id: string) => Read<Row | undefined>
  /** The front of a lane. */
  readonly lane: (table: Table, lane: string, limit: number) => Read<ReadonlyArray<Row>>
  readonly depth: (table: Table, lane: string) => Read<number>
  /** The lanes with this prefix that hold work, in order, from the one after `after`. */
  readonly lanes: (table: Table, prefix: string, after: string, limit: number) => Read<ReadonlyArray<string>>
  readonly list: (table: Table, filter: ListFilter) => Read<Page<Row>>
  /** Everything that is not `done`. */
  readonly counts: (table: Table) => Read<ReadonlyArray<Count>>
  readonly oldest: (table: Table, shelf: Shelf, limit: number) => Read<ReadonlyArray<RowHead>>
  /** Expired entries are returned too, until `expire` removes them. */
  readonly entry: (key: EntryKey, freshness?: Freshness) => Read<EntryRow | undefined>
  /** The entries whose keys start with `prefix.key` and that are alive at `now`. */
  readonly entries: (prefix: EntryKey, now: number, limit: number) => Read<ReadonlyArray<EntryRow>>
  /** Removes some expired entries and says how many. With none it writes nothing. */
  readonly expire: (now: number) => Read<number>
  readonly blob: (id: string) => Read<Uint8Array | undefined>
  /** Keeps every other gateway out for as long as the scope lasts, or fails as `locked`. */
  readonly lock: Effect.Effect<void, StoreError, Scope.Scope>
  /** Takes a scope, and fences off whoever had it. */
  readonly takeOver: (scope: string) => Read<Lease>
  /** Whether the caller is inside the host's own transaction, which `commit` then joins. */
  readonly joined: Effect.Effect<boolean>
  /** Calls back whenever another process may have written. It runs on real time. */
  readonly watch: (listener: () => void) => Effect.Effect<void, never, Scope.Scope>
}

/** Sorts after every key that starts with `prefix`. */
export const prefixEnd = (prefix: string): string => `${prefix}\u{10ffff}`

export const fenced = (): StoreError =>
  new StoreError({ reason: "fenced", message: "Another gateway has taken over this work" })

export const locked = (store: string): StoreError =>
  new StoreError({
    reason: "locked",
    message: `Another gateway is running on ${store}. Stop it first, or give this one a state of its own.`
  })
