/**
 * The leases of a node. A shard's lease says which lanes the node may open. The node's own lease fences the work in all
 * of them, and so outlasts a shard that is handed over.
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../schema/Failure.js"
import { keyspace } from "../../services/internal/queue/Keyspace.js"
import type { BusyLane } from "../../services/Ownership.js"
import type { StateService } from "../../services/State.js"
import type { Lease } from "../../services/Store.js"
import type { KeptLanes } from "./KeptLanes.js"

/** For each shard, the scope of its owner's own lease. An owner that hands the shard over removes it. */
const holders = keyspace("shard-holder", Schema.String)

/** The start of the scope of each lease that a node takes for itself. */
export const scopesOf = (node: string): string => `node/${node}/`

export interface HoldingsOptions {
  readonly name: string
  readonly state: StateService
  readonly kept: KeptLanes
  /** Runs the taking of leases, or fails if this node must take none. */
  readonly ifAllowed: <A>(take: Effect.Effect<A, StoreError>) => Effect.Effect<A, StoreError>
  readonly changed: () => void
  /** Ends the work under a shard's lease, and gives the lanes that cannot be ended yet. */
  readonly stopWork: (lease: Lease) => Effect.Effect<ReadonlyArray<BusyLane>>
}

export interface Holdings {
  /** By shard. */
  readonly leases: ReadonlyMap<string, Lease>
  readonly ownLease: () => Lease | undefined
  /** Takes the leases of the shards whose locks `acquire` gives. */
  readonly take: (acquire: Effect.Effect<ReadonlyArray<string>, StoreError>) => Effect.Effect<void, StoreError>
  /** Stops working in a shard, and stores what its next owner must know. Its lock can then be released. */
  readonly handOver: (shard: string) => Effect.Effect<void>
  /** Stops all work. Whoever takes one shard by force fences off the whole node, so it cannot lose less. */
  readonly endAll: () => void
}

const atOnce = { concurrency: "unbounded" } as const

export const makeHoldings = ({ name, state, kept, ifAllowed, changed, stopWork }: HoldingsOptions): Holdings => {
  const leases = new Map<string, Lease>()
  let own: Lease | undefined
  let ownLeases = 0

  const endAll = () => {
    own = undefined
    leases.clear()
    changed()
  }

  const take: Holdings["take"] = Effect.fnUntraced(function* (acquire) {
    const node = own ?? (own = yield* state.store.takeOver(`${scopesOf(name)}${++ownLeases}`))
    const shards = yield* acquire
    // If the node has lost everything meanwhile, these locks may be another's by now.
    if (shards.length === 0 || own !== node) return
    const taken = yield* ifAllowed(Effect.forEach(shards, state.store.takeOver, { concurrency: 4 }))

    // A holder that has not handed its shard over may still be at work.
    const before = yield* Effect.forEach(shards, (shard) => state.read(holders, shard), atOnce)
    for (const holder of new Set(before)) if (holder && holder !== node.scope) yield* state.store.takeOver(holder)
    yield* kept.load

    // Nothing may fail after this. A node that is named as the holder of a shard that it does not work never hands that
    // over, and so would be fenced off by the next owner.
    const claim = (lease: Lease) =>
      state.transact((tx) => Effect.sync(() => tx.write(holders, lease.scope, node.scope)), {
        lease,
        waitForStore: true
      })
    yield* Effect.forEach(taken, claim, atOnce)
    if (own !== node) return
    for (const lease of taken) leases.set(lease.scope, lease)
    changed()
  })

  const handOver: Holdings["handOver"] = Effect.fnUntraced(function* (shard) {
    const [lease, node] = [leases.get(shard), own]
    if (lease === undefined || node === undefined) return
    const busy = yield* stopWork(lease)
    leases.delete(shard)
    changed()
    const asKept = ({ table, key }: BusyLane) => ({ table, key, keeper: node.scope, since: lease.epoch })
    const stored = state.transact(
      (tx) =>
        Effect.sync(() => {
          tx.remove(holders, shard)
          for (const lane of busy) kept.keep(tx, asKept(lane))
        }),
      { lease, waitForStore: true }
    )
    yield* Effect.catchAll(stored, () => Effect.sync(() => own === node && endAll()))
    yield* Effect.forEach(busy, (lane) => kept.passOnWhenDone(asKept(lane), lane.done), { discard: true })
  })

  return { leases, ownLease: () => own, take, handOver, endAll }
}
