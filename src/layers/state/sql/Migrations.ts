import * as Effect from "effect/Effect"
import { StoreError } from "../../../schema/Failure.js"
import { type Dialect, type Driver, inTransaction, type Query } from "./Driver.js"

const queue = (name: string, { sequence, key, integer }: Dialect["types"]) => [
  `CREATE TABLE ${name} (
    seq ${sequence}, id ${key} NOT NULL UNIQUE, lane ${key} NOT NULL, channel TEXT NOT NULL, status TEXT NOT NULL,
    shelf INTEGER NOT NULL, revision INTEGER NOT NULL, stamp ${integer} NOT NULL, updated_at ${integer} NOT NULL,
    data TEXT NOT NULL, body TEXT)`,
  `CREATE INDEX ${name}_lanes ON ${name} (lane, seq) WHERE shelf = 1`,
  `CREATE INDEX ${name}_stuck ON ${name} (shelf, seq) WHERE shelf > 1`
]

const entries = (name: string, { key, integer }: Dialect["types"]) => [
  `CREATE TABLE ${name} (
    name ${key} PRIMARY KEY, revision INTEGER NOT NULL, stamp ${integer} NOT NULL, expires_at ${integer},
    value TEXT NOT NULL)`,
  `CREATE INDEX ${name}_expiry ON ${name} (expires_at) WHERE expires_at IS NOT NULL`
]

/** The statements that lead to each version. A released step never changes: add another. */
const steps: ReadonlyArray<(types: Dialect["types"]) => ReadonlyArray<string>> = [
  (types) => [
    ...queue("postrider_inbox", types),
    ...queue("postrider_outbox", types),
    ...entries("postrider_entries", types),
    ...entries("postrider_secrets", types),
    `CREATE TABLE postrider_bodies (name ${types.key} PRIMARY KEY, body TEXT NOT NULL)`,
    `CREATE TABLE postrider_blobs (id ${types.key} PRIMARY KEY, owner ${types.key} NOT NULL, bytes ${types.bytes} NOT NULL)`,
    "CREATE INDEX postrider_blobs_owner ON postrider_blobs (owner)",
    `CREATE TABLE postrider_leases (scope ${types.key} PRIMARY KEY, epoch INTEGER NOT NULL)`
  ]
]

/** The store's version, which must be one that this release knows. It writes nothing. */
export const knownVersion = (query: Query): Effect.Effect<number, StoreError> =>
  Effect.flatMap(query<[number | null]>("SELECT max(version) FROM postrider_version"), (rows) => {
    const version = rows[0]?.[0] ?? 0
    if (version <= steps.length) return Effect.succeed(version)
    return new StoreError({
      reason: "newer",
      message: `The store has format ${version}, and this Postrider knows formats up to ${steps.length}. Upgrade Postrider.`
    })
  })

/** Brings the tables up to date, in one transaction. */
export const migrate = ({ use, dialect }: Driver): Effect.Effect<void, StoreError> =>
  use(
    Effect.fnUntraced(function* (query) {
      // Its text is its own: a client remembers that a statement could not be prepared, and this one may fail.
      const newest = query<[number]>("SELECT version FROM postrider_version ORDER BY version DESC LIMIT 1")
      if ((yield* Effect.orElseSucceed(newest, () => []))[0]?.[0] === steps.length) return
      const upgrade = Effect.gen(function* () {
        yield* query("CREATE TABLE IF NOT EXISTS postrider_version (version INTEGER PRIMARY KEY)")
        for (let version = yield* knownVersion(query); version < steps.length; version++) {
          for (const statement of steps[version]?.(dialect.types) ?? []) yield* query(statement)
          yield* query("INSERT INTO postrider_version VALUES (?)", [version + 1])
        }
      })
      yield* inTransaction(query, dialect.beginMigration, upgrade)
    })
  )
