/** What a process that does not own a lane leaves in the store for the one that does. */

import { randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { OwnershipService } from "../../Ownership.js"
import type { StateService } from "../../State.js"
import type { Table } from "../../Store.js"
import { days, keyspace } from "./Keyspace.js"
import { isFenced } from "./Retries.js"
import type { Transaction } from "./Transaction.js"

const wakeUps = keyspace("wake", Schema.Null, { ttlMs: days(1) })

const pageSize = 1000

/** Each is a row of its own. Nodes that wrote and removed the same rows would wait for each other, or deadlock. */
export const leaveWakeUp = (tx: Transaction, table: Table, key: string): void =>
  tx.write(wakeUps, `${table} ${key} ${randomUUID()}`, null)

export interface Taker extends Pick<OwnershipService, "ownLease" | "ended"> {
  /** Whether this process works the lane. */
  readonly isOurs: (key: string) => boolean
  readonly wake: (key: string) => void
}

/** Removes the wake-ups of this process's lanes, and calls `wake` for each. */
export const takeWakeUps: (state: StateService, table: Table, taker: Taker) => Effect.Effect<void, StoreError> =
  Effect.fnUntraced(function* (state, table, taker) {
    const prefix = { space: wakeUps.name, key: `${table} `, secret: false }
    const found = yield* state.store.entries(prefix, yield* Clock.currentTimeMillis, pageSize)
    const keyOf = (name: string) => name.slice(table.length + 1, name.lastIndexOf(" "))
    const names = found.map(({ key }) => key).filter((name) => taker.isOurs(keyOf(name)))
    const lease = taker.ownLease()
    if (lease === undefined || names.length === 0) return
    // Fenced, since one who only believes that it is the owner would take the wake-up from the one who is.
    yield* state
      .transact((tx) => Effect.sync(() => names.forEach((name) => tx.remove(wakeUps, name))), { lease })
      .pipe(
        Effect.catchIf(isFenced, () => Effect.sync(() => taker.ended(lease))),
        Effect.ensuring(Effect.sync(() => new Set(names.map(keyOf)).forEach((key) => taker.wake(key))))
      )
    if (found.length === pageSize) yield* takeWakeUps(state, table, taker)
  })
