import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import {
  type CompleteStore,
  type EntryKey,
  type EntryRow,
  prefixEnd,
  type StoreService,
  type Table
} from "../../../services/Store.js"
import { type Driver, type Query } from "./Driver.js"
import { makeGroupCommit } from "./GroupCommit.js"
import { inStage, list, toRow } from "./Listing.js"
import { makeLookup } from "./Lookup.js"
import { migrate } from "./Migrations.js"
import { makeScan } from "./Scan.js"
import { bodyColumn, entryName, entryTable, stages } from "./Tables.js"

type EntryColumns = [name: string, value: string, expiresAt: number | string | null, revision: number]

const entryColumns = "name, value, expires_at, revision"

const toEntry = ([name, value, expiresAt, revision]: EntryColumns): EntryRow => ({
  key: name.slice(name.indexOf(" ") + 1),
  value,
  expiresAt: expiresAt === null ? undefined : Number(expiresAt),
  revision
})

/** The store, written once for every SQL database. */
export const makeSqlStore: (
  driver: Driver,
  lock: CompleteStore["lock"]
) => Effect.Effect<StoreService, StoreError, Scope.Scope> = Effect.fnUntraced(function* (driver, lock) {
  yield* migrate(driver)
  const use: Driver["use"] = (body) => Effect.flatMap(driver.ambient, (own) => (own ?? driver.use)(body))
  const query: Query = (text, parameters) => use((run) => run(text, parameters))

  const queueReads = (table: Table) => {
    const queued = `FROM postrider_${table} r WHERE shelf = 1 AND lane = ?`
    return Effect.all({
      byId: makeLookup(
        driver,
        `SELECT id, seq, data, ${bodyColumn(table)} FROM postrider_${table} r WHERE id`,
        ([, seq, data, body]: [string, number | string, string, string]) => toRow([seq, data, body])
      ),
      lane: makeScan<[number, string, string]>(
        driver,
        `SELECT seq, data, ${bodyColumn(table)} ${queued} ORDER BY seq LIMIT ?`,
        ["text", "bigint"]
      ),
      depth: makeScan<[number]>(driver, `SELECT count(*) ${queued}`, ["text"])
    })
  }
  const entryReads = (secret: boolean) => {
    const select = `SELECT ${entryColumns} FROM ${entryTable({ secret })} WHERE name`
    return Effect.all({
      byName: makeLookup(driver, select, toEntry),
      range: makeScan<EntryColumns>(
        driver,
        `${select} >= ? AND name < ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY name LIMIT ?`,
        ["text", "text", "bigint", "bigint"]
      )
    })
  }
  const reads = yield* Effect.all({
    inbox: queueReads("inbox"),
    outbox: queueReads("outbox"),
    entries: entryReads(false),
    secrets: entryReads(true)
  })
  const entriesOf = ({ secret }: EntryKey) => (secret ? reads.secrets : reads.entries)

  const expire = (table: string, now: number) => {
    const due = `SELECT name FROM ${table} WHERE expires_at <= ? LIMIT 1000`
    const remove = `DELETE FROM ${table} WHERE name IN (${due}) AND expires_at <= ?`
    return Effect.flatMap(query(due, [now]), ({ length }) =>
      length === 0 ? Effect.succeed(0) : Effect.as(query(remove, [now, now]), length)
    )
  }

  return {
    commit: yield* makeGroupCommit(driver),
    get: (table, id) => reads[table].byId(id),
    lane: (table, lane, limit) => Effect.map(reads[table].lane([lane, limit]), (rows) => rows.map(toRow)),
    depth: (table, lane) => Effect.map(reads[table].depth([lane]), (rows) => Number(rows[0]?.[0])),
    lanes: (table, prefix, after, limit) =>
      Effect.map(
        query<[string]>(
          `SELECT DISTINCT lane FROM postrider_${table}
             WHERE shelf = 1 AND lane ${after === undefined ? ">=" : ">"} ? AND lane < ? ORDER BY lane LIMIT ?`,
          [after ?? prefix, prefixEnd(prefix), limit]
        ),
        (rows) => rows.flat()
      ),
    list: (table, filter) => list(query, driver.dialect, table, filter),
    counts: (table) =>
      Effect.map(
        Effect.forEach(stages.slice(1), (stage) =>
          Effect.map(
            query<[string, string, number]>(
              `SELECT channel, status, count(*) FROM postrider_${table} WHERE ${inStage(stage)} GROUP BY channel, status`
            ),
            (rows) => rows.map(([channel, status, count]) => ({ channel, status, stage, count: Number(count) }))
          )
        ),
        (counts) => counts.flat()
      ),
    oldest: (table, stage, limit) =>
      Effect.map(
        query<[string, number, number, number]>(
          `SELECT id, revision, updated_at, (SELECT max(seq) FROM postrider_${table}) - seq FROM postrider_${table}
             WHERE ${inStage(stage)} ORDER BY seq LIMIT ?`,
          [limit]
        ),
        (rows) =>
          rows.map(([id, revision, at, behind]) => ({ id, revision, updatedAt: Number(at), behind: Number(behind) }))
      ),
    entry: (key) => entriesOf(key).byName(entryName(key)),
    entries: (prefix, now, limit) =>
      Effect.map(
        entriesOf(prefix).range([entryName(prefix), prefixEnd(entryName(prefix)), Math.floor(now), limit]),
        (rows) => rows.map(toEntry)
      ),
    expire: (now) =>
      Effect.zipWith(
        expire("postrider_entries", Math.floor(now)),
        expire("postrider_secrets", Math.floor(now)),
        (a, b) => a + b
      ),
    blob: (id) =>
      Effect.map(query<[Uint8Array]>("SELECT bytes FROM postrider_blobs WHERE id = ?", [id]), (rows) => rows[0]?.[0]),
    lock,
    takeOver: (scope) =>
      Effect.map(
        query<[number]>(
          `INSERT INTO postrider_leases AS t VALUES (?, 1)
             ON CONFLICT (scope) DO UPDATE SET epoch = t.epoch + 1 RETURNING epoch`,
          [scope]
        ),
        (rows) => ({ scope, epoch: Number(rows[0]?.[0]) })
      ),
    hostDatabase: driver.hostDatabase
  }
})
