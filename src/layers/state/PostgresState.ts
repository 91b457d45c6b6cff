import type { SqlClient } from "@effect/sql/SqlClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../../schema/Failure.js"
import { makeState, State } from "../../services/State.js"
import { openHostStore, openStore } from "./postgres/Open.js"
import { makePool, nameOf, type PostgresOptions, poolDriver } from "./postgres/Pool.js"

/** State in `postrider_` tables of a Postgres database, over connections of its own. */
export const layer = (options: PostgresOptions): Layer.Layer<State, StoreError> =>
  Layer.scoped(
    State,
    makePool(options).pipe(
      Effect.flatMap((pool) => openStore(poolDriver(pool), nameOf(options))),
      Effect.map(makeState)
    )
  )

/**
 * The same on the host's own Postgres client, one of whose connections a gateway keeps for its lock.
 * `Send.enqueue` inside `sql.withTransaction` goes out if, and only after, that transaction commits.
 */
export const layerSqlClient: Layer.Layer<State, StoreError, SqlClient> = Layer.scoped(
  State,
  Effect.map(openHostStore, makeState)
)
