import type { Connection } from "@effect/sql/SqlConnection"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { describe, StoreError } from "../../../schema/Failure.js"
import type { HostDatabase } from "../../../services/Store.js"

export type Parameter = string | number | Uint8Array | null

/** Runs a statement with `?` placeholders. Each row is an array of its columns. */
export type Query = <Row extends ReadonlyArray<unknown> = []>(
  text: string,
  parameters?: ReadonlyArray<Parameter>
) => Effect.Effect<ReadonlyArray<Row>, StoreError>

/** Runs a statement of the host's own, exactly as it is written. One that the database refuses fails as `rejected`. */
export type Execute = (text: string, parameters: ReadonlyArray<unknown>) => Effect.Effect<void, StoreError>

/** Lends a connection that nothing else uses meanwhile. */
export type Use = <A, E>(
  body: (query: Query, execute: Execute) => Effect.Effect<A, E>
) => Effect.Effect<A, E | StoreError>

/** All that differs between databases. */
export interface Dialect {
  readonly begin: string
  readonly types: { readonly sequence: string; readonly key: string; readonly integer: string; readonly bytes: string }
  /** The value that moves a row of `table` behind all others. */
  readonly lastPlace: (table: string) => string
  /** What follows `INSERT INTO table` to store rows of `recordColumns`, and give the new ones the last places. */
  readonly recordRows: (table: string, values: string) => string
  /** Begins a transaction that changes the tables. Two of them must not overlap. */
  readonly beginMigration: string
  /** Keeps a lease from being taken until the transaction that read it ends. */
  readonly shareLock: string
  /** Counts the rows that the last statement wrote, which is cheaper than returning them. Not on a shared connection. */
  readonly changes?: string
  /** `LIKE`, ignoring ASCII case. */
  readonly like: string
  /** Finds a text in which each place may have one of several characters, whatever the database's locale is. */
  readonly anyOf: (places: ReadonlyArray<ReadonlyArray<string>>) => { operator: string; pattern: string }
  /** A connection takes further statements before it has answered the first, and runs them in order. */
  readonly pipelines?: boolean
  /** It can run a subquery once for each row of a list. */
  readonly hasLateral?: boolean
  readonly placeholders: (text: string) => string
  /** Whether a driver's error is the statement's own fault, so that running it again would not help. */
  readonly isRefusal: (error: unknown) => boolean
  /** Makes the rest of a transaction give up soon on a row that someone else has locked. */
  readonly limitLockWaits?: string
}

export interface Driver {
  readonly dialect: Dialect
  readonly use: Use
  /** The connection of the host's own transaction, if the caller is inside one. */
  readonly ambient: Effect.Effect<Use | undefined>
  /** Fails if a commit would not last. */
  readonly beforeCommit?: Effect.Effect<void, StoreError>
  readonly hostDatabase?: HostDatabase | undefined
}

/** The error that the database gave, which `@effect/sql` wraps in a general one. */
export const driversError = (error: unknown): unknown =>
  error instanceof Error && error.cause !== undefined ? error.cause : error

export const codeOf = (error: unknown): string => (error instanceof Error && "code" in error ? String(error.code) : "")

export const storeError = (error: unknown): StoreError => {
  const cause = driversError(error)
  const code = codeOf(cause)
  const reason = /CORRUPT|NOTADB/.test(code) ? "damaged" : "unavailable"
  // A host whose every address refuses gives an error with a code and no message.
  return new StoreError({ reason, message: describe(cause) || code })
}

/** Drivers report some failures, such as a file that cannot be opened, as defects. */
export const typed = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, StoreError, R> =>
  Effect.catchAllCause(effect, (cause) =>
    Cause.isInterruptedOnly(cause) ? Effect.interrupt : Effect.fail(storeError(Cause.squash(cause)))
  )

export const queryOn =
  (connection: Connection, dialect: Dialect): Query =>
  <Row>(text: string, parameters: ReadonlyArray<Parameter> = []) =>
    // The one place where a statement's columns are taken on trust.
    typed(connection.executeValues(dialect.placeholders(text), parameters)) as Effect.Effect<
      ReadonlyArray<Row>,
      StoreError
    >

/** Commits what `body` did. On any failure, of the commit too, it rolls back so that the connection stays usable. */
export const inTransaction = <A, E>(
  query: Query,
  begin: string,
  body: Effect.Effect<A, E>,
  commit: Effect.Effect<unknown, StoreError> = Effect.suspend(() => query("COMMIT"))
): Effect.Effect<A, E | StoreError> =>
  Effect.uninterruptible(
    Effect.zipRight(
      query(begin),
      Effect.onError(Effect.zipLeft(body, commit), () => Effect.ignore(query("ROLLBACK")))
    )
  )

/** Runs statements that do not depend on each other's results: in one round trip, if the connection can. */
export const together = ({ pipelines }: Dialect): { readonly concurrency: "unbounded" | undefined } => ({
  concurrency: pipelines ? "unbounded" : undefined
})

/** `(?,?),(?,?)` */
export const tuples = (rows: number, columns: number): string =>
  Array<string>(rows)
    .fill(`(${Array<string>(columns).fill("?").join(",")})`)
    .join(",")
