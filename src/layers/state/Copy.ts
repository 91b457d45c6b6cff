/** Copies a SQLite store into an empty Postgres one, row for row. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import { StoreError } from "../../schema/Failure.js"
import { withDefaults } from "../../services/internal/queue/StoreDefaults.js"
import { postgres } from "./postgres/Dialect.js"
import * as Postgres from "./postgres/Open.js"
import { makePool, nameOf, type PostgresOptions, poolDriver } from "./postgres/Pool.js"
import { inTransaction, type Parameter, type Query, tuples } from "./sql/Driver.js"
import { recordColumns } from "./sql/Tables.js"
import * as Sqlite from "./sqlite/File.js"

export interface Copied {
  readonly table: string
  readonly rows: number
}

export type Progress = (
  at: Copied & { readonly step: "copying" | "verifying"; readonly of: number }
) => Effect.Effect<void>

const entryColumns = "name, revision, stamp, expires_at, value"

/** Each table is read in the order of its first column. The leases stay behind: their holders have stopped. */
const tables = [
  { table: "inbox", columns: `seq, ${recordColumns}`, pageSize: 500 },
  { table: "outbox", columns: `seq, ${recordColumns}`, pageSize: 500 },
  { table: "entries", columns: entryColumns, pageSize: 500 },
  { table: "secrets", columns: entryColumns, pageSize: 500 },
  { table: "bodies", columns: "name, body", pageSize: 20 },
  { table: "blobs", columns: "id, owner, bytes", pageSize: 1 }
] as const

type Page = ReadonlyArray<ReadonlyArray<Parameter>>

/** Goes through a table, and gives a hash of every value in it. */
const walk = Effect.fnUntraced(function* (
  query: Query,
  { table, columns, pageSize }: (typeof tables)[number],
  each: (page: Page, rows: number) => Effect.Effect<unknown, StoreError>
) {
  const hash = createHash("sha256")
  const select = (where: string) => `SELECT ${columns} FROM postrider_${table} ${where} ORDER BY 1 LIMIT ${pageSize}`
  let page: Page = yield* query<Array<Parameter>>(select(""))
  for (let rows = page.length; page.length > 0; rows += page.length) {
    for (const value of page.flat()) {
      // One database gives a large integer as a number, and the other as text.
      const bytes = value instanceof Uint8Array ? value : Buffer.from(String(value))
      hash.update(`${value === null ? "null" : bytes.length} `).update(bytes)
    }
    yield* each(page, rows)
    page = yield* query<Array<Parameter>>(select(`WHERE ${columns.split(",")[0]} > ?`), [page.at(-1)?.[0] ?? null])
  }
  return hash.digest("hex")
})

/** What `postrider doctor` leaves in a database: its trial write, who each bot is, and any tokens that were issued. */
const leftByDoctor = "split_part(name, ' ', 1) IN ('doctor', 'account', 'adapter')"

/** Runs `copy` with those entries out of its way. Afterwards they are put back, unless it has brought their like. */
const besideDoctorsEntries = Effect.fnUntraced(function* <A>(to: Query, copy: Effect.Effect<A, StoreError>) {
  const takeOut = (table: string) =>
    Effect.map(to<Array<Parameter>>(`DELETE FROM ${table} WHERE ${leftByDoctor} RETURNING ${entryColumns}`), (rows) =>
      rows.map((row) => ({ table, row }))
    )
  const taken = (yield* Effect.forEach(["postrider_entries", "postrider_secrets"], takeOut)).flat()
  const result = yield* copy
  for (const { table, row } of taken)
    yield* to(`INSERT INTO ${table} (${entryColumns}) VALUES ${tuples(1, row.length)} ON CONFLICT DO NOTHING`, row)
  return result
})

const copyTables = Effect.fnUntraced(function* (from: Query, to: Query, name: string, progress: Progress) {
  yield* to(`LOCK ${tables.map(({ table }) => `postrider_${table}`).join(", ")} IN EXCLUSIVE MODE`)
  for (const { table } of tables) {
    if ((yield* to(`SELECT 1 FROM postrider_${table} LIMIT 1`)).length === 0) continue
    const message = `${name} already holds a Postrider state. Copy into a database that has none.`
    return yield* new StoreError({ reason: "unsafe", message })
  }
  const copied: Array<Copied> = []
  for (const shape of tables) {
    const { table, columns } = shape
    const of = Number((yield* from<[number]>(`SELECT count(*) FROM postrider_${table}`))[0]?.[0])
    const written = yield* walk(from, shape, (page, rows) => {
      const values = tuples(page.length, columns.split(",").length)
      const insert = to(`INSERT INTO postrider_${table} (${columns}) VALUES ${values}`, page.flat())
      return Effect.zipRight(insert, progress({ step: "copying", table, rows, of }))
    })
    if (written !== (yield* walk(to, shape, (_, rows) => progress({ step: "verifying", table, rows, of })))) {
      const message = `The copy of the ${table} differs from the original, so nothing was kept in ${name}`
      return yield* new StoreError({ reason: "damaged", message })
    }
    if (columns.startsWith("seq"))
      yield* to(`SELECT setval('postrider_${table}_seq_seq', max(seq)) FROM postrider_${table}`)
    copied.push({ table, rows: of })
  }
  return copied
})

/** All of it or, if anything fails, none. No gateway can run on either store meanwhile. */
export const copyState = (
  filename: string,
  target: PostgresOptions,
  progress: Progress
): Effect.Effect<ReadonlyArray<Copied>, StoreError> =>
  Effect.scoped(
    Effect.gen(function* () {
      yield* withDefaults(yield* Sqlite.openStore(filename)).lock
      const driver = poolDriver(yield* makePool(target))
      yield* withDefaults(yield* Postgres.openStore(driver, nameOf(target))).lock
      const from = yield* Sqlite.connect(filename)
      // Keeps other commands from writing what would be left behind. It ends with the connection.
      yield* from("BEGIN IMMEDIATE")
      const begin = `${postgres.begin}; SET LOCAL idle_in_transaction_session_timeout = '10min'`
      return yield* driver.use((to) =>
        inTransaction(
          to,
          begin,
          Effect.interruptible(besideDoctorsEntries(to, copyTables(from, to, nameOf(target), progress)))
        )
      )
    })
  )
