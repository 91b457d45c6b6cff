/** The lock that gateways hold on a store: one alone, or the nodes of a cluster together. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import { locked } from "../../../services/Store.js"
import { type Driver, inTransaction, type Query } from "../sql/Driver.js"
import { lockFamily } from "./Dialect.js"
import { refusePooler } from "./Pooler.js"

/** The table's id tells the stores in one database's schemas apart. */
const key = `${lockFamily}, 'postrider_leases'::regclass::oid::integer`

const heartbeatMs = 2000

/** The server drops a dead process's lock at once. This is for a machine that vanished without closing anything. */
const silenceMs = 15_000

/** Real time, since the server keeps its own whatever a test's clock says. */
const pause = (ms: number) =>
  Effect.async<void>((resume) => {
    const timer = setTimeout(resume, ms, Effect.void)
    return Effect.sync(() => clearTimeout(timer))
  })

/** Runs an effect at a time when no lone gateway has the store, or fails as `locked`. */
export const unlessHeldAlone = <A>(
  driver: Driver,
  name: string,
  effect: Effect.Effect<A, StoreError>
): Effect.Effect<A, StoreError> =>
  driver.use((query) => {
    const tried = query<[boolean]>(`SELECT pg_try_advisory_xact_lock_shared(${key})`)
    const body = Effect.flatMap(tried, (rows) => (rows[0]?.[0] ? effect : locked(name)))
    return inTransaction(query, driver.dialect.begin, body)
  })

export interface LockOptions {
  readonly name: string
  readonly shared: boolean
  /** Runs on the lock's connection, each time that the lock has been taken. */
  readonly onHeld: (query: Query) => Effect.Effect<unknown, StoreError>
}

/** Holds the lock while the scope lasts, and takes it again after a lost connection. Fails if the first try does. */
export const holdLock: (driver: Driver, options: LockOptions) => Effect.Effect<void, StoreError, Scope.Scope> =
  Effect.fnUntraced(function* (driver, { name, shared, onHeld }) {
    yield* refusePooler(driver)
    const mode = shared ? "_shared" : ""
    const first = yield* Deferred.make<void, StoreError>()

    const take = Effect.fnUntraced(function* (query: Query) {
      // A holder that was killed a moment ago may not have been noticed yet.
      for (let tries = 0; tries < 20; tries++) {
        if ((yield* query<[boolean]>(`SELECT pg_try_advisory_lock${mode}(${key})`))[0]?.[0]) return
        yield* pause(50)
      }
      return yield* locked(name)
    })
    const hold = (query: Query) =>
      Effect.acquireUseRelease(
        take(query),
        () =>
          query(`SET idle_session_timeout = ${silenceMs}`).pipe(
            Effect.zipRight(onHeld(query)),
            Effect.zipRight(Deferred.succeed(first, undefined)),
            Effect.zipRight(Effect.forever(Effect.zipRight(pause(heartbeatMs), query("SELECT 1"))))
          ),
        () => Effect.ignore(query(`RESET idle_session_timeout; SELECT pg_advisory_unlock${mode}(${key})`))
      )

    yield* driver.use(hold).pipe(
      Effect.catchAll((error) => Deferred.fail(first, error)),
      Effect.flatMap((wasFirst) => (wasFirst ? Effect.never : pause(250))),
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped
    )
    yield* Deferred.await(first)
  })
