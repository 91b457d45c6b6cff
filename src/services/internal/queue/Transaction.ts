import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { TraceContext } from "../../../schema/Trace.js"
import type { EntryRow, Lease, StoreService, Write } from "../../Store.js"
import { entryValue, type Keyspace } from "./Keyspace.js"
import { encodeRecord, type Queue, type QueueReader, type QueueRecord } from "./Queue.js"

/** What became of a transaction's writes. */
export type CommitOutcome =
  | "committed"
  /** The store first reported failure, so the commit may have been made long before that was known. */
  | "committed_late"
  /** Nothing was written, and the body may run again. */
  | "not_written"
  /** The store reported failure. The commit may have been made all the same. */
  | "unknown"

export const isCommitted = (outcome: CommitOutcome): boolean => outcome === "committed" || outcome === "committed_late"

/** What is known when one run of a transaction's body begins. */
export interface Attempt {
  readonly now: number
  /** The span that the caller is in, if a tracer is recording. */
  readonly trace: TraceContext | undefined
  /** The transaction is part of the host's own, and is not durable until that commits. */
  readonly joined: boolean
  /** An earlier run met a conflict, so records that the caller holds may be out of date. */
  readonly metConflict: boolean
  /** False once a run has been refused for a lease that it had only assumed. */
  readonly mayAssume: boolean
}

/**
 * Writes that are committed together. Nothing is locked: each write names the revision that it was made from, and if
 * one has changed, the transaction's body runs again. So a body only reads the store and adds writes. It never calls
 * a host, an agent or an adapter, and whatever else must happen waits in `onCommit` or `onSettled`.
 */
export class Transaction {
  readonly now: number
  readonly trace: TraceContext | undefined
  readonly joined: boolean
  /** The leases that `assume` has added. If one has ended, the body can run again without it. */
  readonly assumed: Array<Lease> = []
  readonly #writes: Array<Write> = []
  readonly #callbacks: Array<(outcome: CommitOutcome) => void> = []
  /** The entries that were read, and the last write to each entry. Most transactions touch none. */
  #entryRows: Map<string, EntryRow | undefined> | undefined
  #entryWrites: Map<string, Write> | undefined

  constructor(
    private readonly store: StoreService,
    private readonly attempt: Attempt
  ) {
    this.now = attempt.now
    this.trace = attempt.trace
    this.joined = attempt.joined
  }

  get writes(): ReadonlyArray<Write> {
    return this.#entryWrites === undefined ? this.#writes : [...this.#writes, ...this.#entryWrites.values()]
  }

  /**
   * The stored record, given the copy that the caller holds, or undefined if it believes that there is none. The
   * caller is nearly always right, so the store is read only after a commit has shown that it was not.
   */
  latest<A>(queue: QueueReader<A>, id: string, held: A | undefined): Effect.Effect<A | undefined, StoreError> {
    return this.attempt.metConflict ? queue.get(id) : Effect.succeed(held)
  }

  /** Stores a record, which is new unless it has a revision. Returns it as it will be stored. */
  put<A extends QueueRecord, Next extends A>(queue: Queue<A>, record: Next, previous: A | undefined): Next {
    const stored = record.revision === 0 ? undefined : previous
    const changed = { ...record, revision: record.revision + 1, updatedAt: this.now }
    const timeline = stored && queue.timeline(stored, changed)
    const next = timeline ? { ...changed, timeline } : changed
    this.#writes.push(encodeRecord<A>(queue, next, stored))
    return next
  }

  add(write: Write): void {
    this.#writes.push(write)
  }

  /** Reads an entry. A later `write` to it succeeds only if no one else has written it meanwhile. */
  read<A>(space: Keyspace<A>, key: string): Effect.Effect<A | undefined, StoreError> {
    const name = `${space.name} ${key}`
    const own = this.#entryWrites?.get(name)
    if (own !== undefined) return Effect.succeed(own.op === "set" ? space.decode(own.value) : undefined)
    const rows = (this.#entryRows ??= new Map<string, EntryRow | undefined>())
    if (rows.has(name)) return entryValue(space, rows.get(name), this.now)
    return Effect.flatMap(this.store.entry({ space: space.name, key, secret: space.secret }), (row) => {
      rows.set(name, row)
      return entryValue(space, row, this.now)
    })
  }

  write<A>(space: Keyspace<A>, key: string, value: A, ttlMs: number | undefined = space.ttlMs): void {
    const name = `${space.name} ${key}`
    this.#setEntry(name, {
      op: "set",
      space: space.name,
      secret: space.secret,
      key,
      value: JSON.stringify(value),
      expiresAt: ttlMs === undefined || ttlMs === Number.POSITIVE_INFINITY ? undefined : Math.ceil(this.now + ttlMs),
      revision: this.#entryRows?.has(name) ? (this.#entryRows.get(name)?.revision ?? 0) + 1 : undefined
    })
  }

  remove<A>(space: Keyspace<A>, key: string): void {
    this.#setEntry(`${space.name} ${key}`, { op: "unset", space: space.name, secret: space.secret, key })
  }

  /** Makes the commit depend on a lease that this process believes it holds. False if it must do without. */
  assume(lease: Lease | undefined): boolean {
    if (lease === undefined || this.joined || !this.attempt.mayAssume) return false
    if (!this.assumed.includes(lease)) this.assumed.push(lease)
    return true
  }

  /** Runs once, when this run of the body has its outcome. */
  onSettled(callback: (outcome: CommitOutcome) => void): void {
    this.#callbacks.push(callback)
  }

  /** Runs once the writes are known to be stored, before any other fiber hears of them. */
  onCommit(callback: () => void): void {
    this.onSettled((outcome) => isCommitted(outcome) && callback())
  }

  settle(outcome: CommitOutcome): void {
    for (const callback of this.#callbacks.splice(0)) callback(outcome)
  }

  #setEntry(name: string, write: Write): void {
    this.#entryWrites ??= new Map()
    this.#entryWrites.set(name, write)
  }
}
