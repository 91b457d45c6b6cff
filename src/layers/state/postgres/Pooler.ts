import * as Effect from "effect/Effect"
import { StoreError } from "../../../schema/Failure.js"
import type { Driver, Query } from "../sql/Driver.js"

const sharedSessions =
  "The connections share the server's sessions, as they do behind PgBouncer in transaction or statement mode. Locks and prepared statements do not work there. Connect to the server directly, or set pool_mode = session."

const sessionOf = (query: Query) => Effect.map(query<[number]>("SELECT pg_backend_pid()"), (rows) => rows[0]?.[0])

/**
 * Fails unless each connection has a session of its own. A pooler that lends the session that it used last gives two
 * connections the same one, and a pooler that goes round gives one connection two.
 */
export const refusePooler = (driver: Driver): Effect.Effect<void, StoreError> =>
  driver.use((one) =>
    driver.use((other) =>
      Effect.flatMap(Effect.forEach([one, one, other, other], sessionOf), ([a, againA, b, againB]) =>
        a === againA && b === againB && a !== b
          ? Effect.void
          : new StoreError({ reason: "unsafe", message: sharedSessions })
      )
    )
  )
