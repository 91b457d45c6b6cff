/** What a process that does not own a lane leaves in the store for the one that does. */

import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { StateService } from "../../State.js"
import type { Lease, Table } from "../../Store.js"
import { days, keyspace } from "./Keyspace.js"
import type { Transaction } from "./Transaction.js"

const wakeUps = keyspace("wake", Schema.Null, { ttlMs: days(1) })

const pageSize = 1000

/** Each is a row of its own. Nodes that wrote and removed the same rows would wait for each other, or deadlock. */
export const leaveWakeUp = (tx: Transaction, table: Table, key: string): void =>
  tx.write(wakeUps, `${table} ${key} ${randomUUID()}`, null)

export interface Taker {
  /** The lease under which this process takes a lane's wake-ups, if it does. */
  readonly leaseOf: (key: string) => Lease | undefined
  readonly wake: (key: string) => void
  readonly ended: (lease: Lease) => void
}

/** Removes the wake-ups of this process's lanes, and calls `wake` for each. */
export const takeWakeUps: (state: StateService, table: Table, taker: Taker) => Effect.Effect<void, StoreError> =
  Effect.fnUntraced(function* (state, table, taker) {
    const { leaseOf, wake, ended } = taker
    const found = yield* state.scan(wakeUps, `${table} `, pageSize)
    const keyOf = (name: string) => name.slice(table.length + 1, name.lastIndexOf(" "))
    const byLease = new Map<Lease, Array<string>>()
    for (const [name] of found) {
      const lease = leaseOf(keyOf(name))
      if (lease && !byLease.get(lease)?.push(name)) byLease.set(lease, [name])
    }
    // Fenced, since one who only believes that it is the owner would take the wake-up from the one who is.
    const take = ([lease, names]: readonly [Lease, ReadonlyArray<string>]) =>
      state
        .transact((tx) => Effect.sync(() => names.forEach((name) => tx.remove(wakeUps, name))), { lease })
        .pipe(
          Effect.catchIf(
            (error) => error.reason === "fenced",
            () => Effect.sync(() => ended(lease))
          ),
          Effect.ensuring(Effect.sync(() => new Set(names.map(keyOf)).forEach((key) => wake(key))))
        )
    yield* Effect.forEach(byLease, take, { concurrency: "unbounded", discard: true })
    if (found.length === pageSize && byLease.size > 0) yield* takeWakeUps(state, table, taker)
  })
