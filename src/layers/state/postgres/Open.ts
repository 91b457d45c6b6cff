import type { SqlClient } from "@effect/sql/SqlClient"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreError } from "../../../schema/Failure.js"
import type { StoreService } from "../../../services/Store.js"
import type { Driver, Query, Use } from "../sql/Driver.js"
import { hostDriver } from "../sql/HostClient.js"
import { makeSqlStore } from "../sql/SqlStore.js"
import { deadlineMs, postgres, timeouts } from "./Dialect.js"
import { holdLock } from "./Lock.js"
import { refusePooler } from "./Pooler.js"

const requirements = [
  ["current_setting('server_version_num')::integer >= 140000", "Postrider needs PostgreSQL 14 or later."],
  ["current_setting('fsync') = 'on'", "The server can lose commits. Set fsync = on."],
  [
    "current_setting('synchronous_commit') <> 'off'",
    "These connections can lose commits. Set synchronous_commit = on."
  ],
  ["current_setting('server_encoding') = 'UTF8'", "The database cannot hold all text. Create it with ENCODING 'UTF8'."],
  ["current_setting('transaction_read_only') = 'off'", "The database is read-only. Connect to the primary server."]
] as const

const checkSettings = (query: Query) =>
  Effect.flatMap(query<Array<boolean>>(`SELECT ${requirements.map(([test]) => test).join(", ")}`), ([met]) => {
    const unmet = requirements.find((_, index) => !met?.[index])
    return unmet ? new StoreError({ reason: "unsafe", message: unmet[1] }) : Effect.void
  })

/** A cluster that was cut off from the server may still believe in its leases. */
const endShardLeases = (query: Query) => query("UPDATE postrider_leases SET epoch = epoch + 1 WHERE scope <> '*'")

/** Postgres refuses text with a NUL in it. No stored text has one, so a read looks for NULL, which equals nothing. */
const toleratingNul =
  (query: Query): Query =>
  (text, parameters) =>
    query(
      text,
      text.startsWith("SELECT")
        ? parameters?.map((value) => (typeof value === "string" && value.includes("\0") ? null : value))
        : parameters
    )

const toleratingNulIn =
  (use: Use): Use =>
  (body) =>
    use((query, execute) => body(toleratingNul(query), execute))

const tolerant = (driver: Driver): Driver => ({
  ...driver,
  use: toleratingNulIn(driver.use),
  ambient: Effect.map(driver.ambient, (own) => own && toleratingNulIn(own))
})

const named = (name: string) =>
  Effect.mapError(({ reason, message }: StoreError) => new StoreError({ reason, message: `${name}: ${message}` }))

const openOn = (driver: Driver, name: string): Effect.Effect<StoreService, StoreError, Scope.Scope> =>
  Effect.zipRight(
    driver.use(checkSettings),
    makeSqlStore(tolerant(driver), holdLock(driver, { name, shared: false, onHeld: endShardLeases }))
  ).pipe(named(name))

/** Our own connections prepare their statements, so even a command that takes no lock cannot work behind a pooler. */
export const openStore = (driver: Driver, name: string): Effect.Effect<StoreService, StoreError, Scope.Scope> =>
  Effect.zipRight(named(name)(refusePooler(driver)), openOn(driver, name))

const inTime = <A>(statement: Effect.Effect<A, StoreError>) =>
  Effect.timeoutFail(Effect.interruptible(statement), {
    duration: deadlineMs,
    onTimeout: () => new StoreError({ reason: "unavailable", message: "The server does not answer" })
  })

const withDeadlines = (driver: Driver): Driver => ({
  ...driver,
  use: (body) =>
    driver.use((query, execute) =>
      body(
        (text, parameters) => inTime(query(text, parameters)),
        (text, parameters) => inTime(execute(text, parameters))
      )
    )
})

/** The host's connections keep their settings, so ours last for one transaction. */
const begin = [postgres.begin, ...Object.entries(timeouts).map(([name, ms]) => `SET LOCAL ${name} = ${ms}`)].join("; ")

export const openHostStore: Effect.Effect<StoreService, StoreError, SqlClient | Scope.Scope> = Effect.flatMap(
  hostDriver({ ...postgres, begin }, "pool"),
  (driver) => openOn(withDeadlines(driver), "the host's database")
)
