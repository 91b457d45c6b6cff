import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import * as Eager from "../Eager.js"
import { encodeRecord, type Queue, type QueueRecord } from "./Queue.js"
import type { Space } from "./Space.js"
import type { EntryRow, Lease, Store, Write } from "./Store.js"

/**
 * Writes that are committed together. Nothing is locked: each write names the revision that it was made from, and
 * if one has changed, the transaction's body runs again.
 */
export class Transaction {
  readonly leases: Array<Lease> = []
  /** One of `leases` only saves leaving a wake-up, so if it has ended the body can run again without it. */
  hasAssumed = false
  /** It was refused and will run again, so it is certain that nothing was written. */
  metConflict = false
  /** Its commit reported failure and was tried again, so it may have been made long before that was known. */
  wasInDoubt = false
  readonly #store: Store
  readonly #writes: Array<Write> = []
  readonly #callbacks: Array<(committed: boolean) => void> = []
  #seen: Map<string, EntryRow | undefined> | undefined
  #entries: Map<string, Write> | undefined

  constructor(
    store: Store,
    readonly now: number,
    /** An earlier run of the body met a conflict, so records that it was given may be out of date. */
    readonly isRerun: boolean,
    /** It is part of the host's own transaction, and is not durable until that commits. */
    readonly joined: boolean,
    readonly mayAssume: boolean
  ) {
    this.#store = store
  }

  /** Makes the commit depend on a lease that the process believes it holds. False if it must do without. */
  assume(lease: Lease | undefined): boolean {
    if (lease === undefined || this.joined || !this.mayAssume) return false
    if (this.leases.includes(lease)) return true
    this.leases.push(lease)
    this.hasAssumed = true
    return true
  }

  get writes(): ReadonlyArray<Write> {
    return this.#entries === undefined ? this.#writes : [...this.#writes, ...this.#entries.values()]
  }

  /** Stores a record, which is new unless it has a revision. Returns it as it will be stored. */
  put<A extends QueueRecord>(queue: Queue<A>, record: A, previous: A | undefined): A {
    const next = { ...record, revision: record.revision + 1, updatedAt: this.now }
    this.#writes.push(encodeRecord(queue, next, record.revision === 0 ? undefined : previous))
    return next
  }

  add(write: Write): void {
    this.#writes.push(write)
  }

  /** Reads an entry. A later `write` to it succeeds only if no one else has written it meanwhile. */
  read<A>(space: Space<A>, key: string): Effect.Effect<A | undefined, StoreError> {
    const name = `${space.name} ${key}`
    const own = this.#entries?.get(name)
    if (own !== undefined) return Effect.succeed(own.op === "set" ? space.decode(own.value) : undefined)
    const seen = (this.#seen ??= new Map<string, EntryRow | undefined>())
    const stored = seen.has(name)
      ? Effect.succeed(seen.get(name))
      : this.#store.entry({ space: space.name, key, secret: space.secret })
    return Eager.flatMap(stored, (row) => {
      seen.set(name, row)
      return entryValue(space, row, this.now)
    })
  }

  write<A>(space: Space<A>, key: string, value: A, ttlMs: number | undefined = space.ttlMs): void {
    const name = `${space.name} ${key}`
    ;(this.#entries ??= new Map()).set(name, {
      op: "set",
      space: space.name,
      secret: space.secret,
      key,
      value: JSON.stringify(value),
      expiresAt: ttlMs === undefined ? undefined : Math.ceil(this.now + ttlMs),
      revision: this.#seen?.has(name) ? (this.#seen.get(name)?.revision ?? 0) + 1 : undefined
    })
  }

  remove<A>(space: Space<A>, key: string): void {
    const unset: Write = { op: "unset", space: space.name, secret: space.secret, key }
    ;(this.#entries ??= new Map()).set(`${space.name} ${key}`, unset)
  }

  /** Runs once, when the outcome is known. After a store failure, `false` may still have been committed. */
  onSettled(callback: (committed: boolean) => void): void {
    this.#callbacks.push(callback)
  }

  settle(committed: boolean): void {
    for (const callback of this.#callbacks.splice(0)) callback(committed)
  }
}

const absent = Effect.succeed(undefined)

/**
 * A value that cannot be read counts as absent, and its next write replaces it. To fail instead would fail every batch
 * of messages that needs it, for good. The value may be a token, so the log does not say what is wrong with it.
 */
export const entryValue = <A>(
  space: Space<A>,
  row: EntryRow | undefined,
  now: number
): Effect.Effect<A | undefined> => {
  if (row === undefined || (row.expiresAt !== undefined && row.expiresAt <= now)) return absent
  try {
    return Effect.succeed(space.decode(row.value))
  } catch {
    const name = space.secret ? "token" : `${space.name} entry ${row.key}`
    return Effect.zipRight(Effect.logError(`A stored ${name} is damaged, and counts as absent`), absent)
  }
}
