import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../../schema/Failure.js"
import { waitAtShutdown } from "../../services/internal/runtime/Background.js"
import { Ownership } from "../../services/Ownership.js"
import { State } from "../../services/State.js"
import { prefixEnd } from "../../services/Store.js"
import * as PostgresState from "../state/PostgresState.js"
import { holdLock, unlessHeldAlone } from "../state/postgres/Lock.js"
import { makePool, nameOf, type PostgresOptions, poolDriver } from "../state/postgres/Pool.js"
import { scopesOf } from "./Holdings.js"
import { makeNode } from "./Node.js"
import { listen, makeNudges } from "./Nudges.js"
import { makeLocks } from "./PostgresLocks.js"

export interface ClusterOptions extends PostgresOptions {
  /** How long a silent node keeps its work: 6 seconds by default, 2 at the least, and the same on every node. */
  readonly lease?: Duration.DurationInput | undefined
}

const make = Effect.fnUntraced(function* (options: ClusterOptions) {
  const { store } = yield* State
  const leaseMs = Math.max(2000, Duration.toMillis(options.lease ?? "6 seconds"))

  // A pool apart from the store's, so that a busy store cannot keep a node from renewing its locks.
  const pool = yield* makePool({ url: options.url, connections: 6 })
  const driver = poolDriver(pool)
  const locks = yield* makeLocks(pool, leaseMs)
  const nudges = yield* makeNudges(pool)
  yield* holdLock(driver, {
    name: nameOf(options),
    shared: true,
    // A lone gateway that was cut off from the server may still believe that it has everything.
    onHeld: (query) => Effect.zipRight(store.takeOver("*"), query(listen))
  })

  // No later process has this node's name, so its leases would stay in the table for ever.
  const own = scopesOf(locks.name)
  const forgetLeases = driver.use((query) =>
    query("DELETE FROM postrider_leases WHERE scope >= ? AND scope < ?", [own, prefixEnd(own)])
  )
  yield* Effect.addFinalizer(() => waitAtShutdown(Effect.disconnect(Effect.ignore(forgetLeases)), 1000))

  const lost = yield* Deferred.make<never, StoreError>()
  return yield* makeNode({
    shards: 64,
    locks,
    nudges,
    lost: Deferred.await(lost),
    // A lone gateway can start while the whole cluster is cut off from the server. Then the cluster stands down.
    ifAllowed: (take) =>
      Effect.tapError(unlessHeldAlone(driver, nameOf(options), take), (error) =>
        error.reason === "locked" ? Deferred.fail(lost, error) : Effect.void
      )
  })
})

/** Makes this process a node of the cluster on a Postgres `State` that it has opened, such as the host's client. */
export const layerOwnership = (options: ClusterOptions): Layer.Layer<Ownership, StoreError, State> =>
  Layer.scoped(Ownership, make(options))

/** Takes the place of a state layer, and makes the gateway one of several on the same database. */
export const layer = (options: ClusterOptions): Layer.Layer<State | Ownership, StoreError> =>
  Layer.provideMerge(layerOwnership(options), PostgresState.layer(options))
