/** What a database must do to hold the state. It deals in rows of text; `State` adds the types. */

import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../schema/Failure.js"
import type {
  Commit,
  Conflict,
  Count,
  EntryKey,
  EntryRow,
  Lease,
  ListFilter,
  Page,
  Row,
  RowHead,
  Stage,
  Table
} from "../schema/Store.js"

export * from "../schema/Store.js"

/** For a store that lives in the host's own database, whose transactions `commit` and the reads then join. */
export interface HostDatabase {
  /** Whether the caller is inside a transaction of the host's. */
  readonly inTransaction: Effect.Effect<boolean>
  /** Runs an effect outside that transaction. It fails as `unsafe` if that would wait for the transaction's own connection. */
  readonly outsideTransaction: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | StoreError, R>
}

/**
 * A store keeps four things: records, in two tables; entries, which are small values under a key; blobs, which are
 * files; and an epoch for each lease. It never needs to look inside their text.
 *
 * Any member may be called at any time, beside any other. A read sees every commit that has succeeded, and never a part
 * of one. A fault that may pass fails with a `StoreError` whose reason is `unavailable`, and the gateway tries again.
 * "In order" means by UTF-8 bytes or by JavaScript's `<`, and never by a locale.
 */
export interface StoreService {
  /**
   * Makes all of the writes or none, and succeeds only once they would outlast a power cut. It fails with `fenced()` if
   * one of its leases is not the latest of its scope, and with a `Conflict` if a write does not follow what is stored.
   * Commits take effect in the order in which they were begun.
   */
  readonly commit: (commit: Commit) => Effect.Effect<void, StoreError | Conflict>
  readonly get: (table: Table, id: string) => Effect.Effect<Row | undefined, StoreError>
  /** The first `queued` records of a lane, by rising `seq`. */
  readonly lane: (table: Table, lane: string, limit: number) => Effect.Effect<ReadonlyArray<Row>, StoreError>
  /** The names of the lanes that start with `prefix` and have a `queued` record, in order. `after` ended the last page. */
  readonly lanes: (
    table: Table,
    prefix: string,
    after: string | undefined,
    limit: number
  ) => Effect.Effect<ReadonlyArray<string>, StoreError>
  /** The records that pass every part of the filter, by falling `seq`. */
  readonly list: (table: Table, filter: ListFilter) => Effect.Effect<Page<Row>, StoreError>
  /** Counts the records that are not `done`, for each channel, status and stage that has any. */
  readonly counts: (table: Table) => Effect.Effect<ReadonlyArray<Count>, StoreError>
  /** The first records at a stage, by rising `seq`. The gateway prunes by it. */
  readonly oldest: (table: Table, stage: Stage, limit: number) => Effect.Effect<ReadonlyArray<RowHead>, StoreError>
  /** An entry that has expired is returned too, until `expire` removes it. */
  readonly entry: (key: EntryKey) => Effect.Effect<EntryRow | undefined, StoreError>
  /** The first entries of a space whose keys start with `prefix.key` and that have not expired at `now`, in order. */
  readonly entries: (prefix: EntryKey, now: number, limit: number) => Effect.Effect<ReadonlyArray<EntryRow>, StoreError>
  /** Removes entries that have expired at `now`, and says how many. It is called again until it says 0. */
  readonly expire: (now: number) => Effect.Effect<number, StoreError>
  readonly blob: (id: string) => Effect.Effect<Uint8Array | undefined, StoreError>
  /** Durably raises a scope's epoch, which is 0 at first, and so ends the lease of whoever had it. */
  readonly takeOver: (scope: string) => Effect.Effect<Lease, StoreError>

  /** How many `queued` records a lane has. Without it, the lane is read and counted. */
  readonly depth?: (table: Table, lane: string) => Effect.Effect<number, StoreError>
  /**
   * Keeps every other gateway out for as long as the scope lasts, or fails with `locked(name)`. Without it, a second
   * gateway takes the work over, and the first is fenced off.
   */
  readonly lock?: Effect.Effect<void, StoreError, Scope.Scope>
  /** Calls back whenever another process may have written. Without it, the gateway looks five times a second. */
  readonly watch?: (listener: () => void) => Effect.Effect<void, never, Scope.Scope>
  /** Leaves no trace in the store's files of what has been replaced or removed. It is called after erasing. */
  readonly compact?: Effect.Effect<void, StoreError> | undefined
  /** Only for a store that shares the host's transactions. */
  readonly hostDatabase?: HostDatabase | undefined
}

/** A store with a default for each member that it has left out. */
export type CompleteStore = StoreService & Required<Pick<StoreService, "depth" | "lock" | "watch">>

/** The port that a database implements. `State.layer` builds the typed state on it. */
export class Store extends Context.Tag("postrider/Store")<Store, StoreService>() {}
