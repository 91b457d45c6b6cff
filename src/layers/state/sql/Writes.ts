/** Turns a group of commits into a few many-row statements. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { Commit, PutRecord, SetEntry, Write } from "../../../services/state/Store.js"
import { type Dialect, type Parameter, type Query, together, tuples } from "./Driver.js"
import { bodyName, entryName, entryTable, inlineBodyLength, runs, shelves } from "./Tables.js"

const follows = "WHERE t.revision = excluded.revision - 1 OR t.stamp = excluded.stamp"

const putRecords = (table: string) => (values: string, dialect: Dialect) =>
  `INSERT INTO ${table} AS t ${dialect.recordRows(table, values)}
   ON CONFLICT (id) DO UPDATE SET lane = excluded.lane, status = excluded.status, shelf = excluded.shelf,
     revision = excluded.revision, stamp = excluded.stamp, updated_at = excluded.updated_at, data = excluded.data,
     body = coalesce(excluded.body, t.body) ${follows} RETURNING id`

const setEntries = (table: string, checked: boolean) => (values: string) =>
  `INSERT INTO ${table} AS t (name, revision, stamp, expires_at, value) VALUES ${values}
   ON CONFLICT (name) DO UPDATE SET revision = ${checked ? "excluded.revision" : "t.revision + 1"},
     stamp = excluded.stamp, expires_at = excluded.expires_at, value = excluded.value
     ${checked ? follows : ""} RETURNING name`

/** A statement for any number of rows. It returns the first column of each row that it accepted. */
type Upsert = (dialect: Dialect, rows: number, columns: number) => string

const remembered = (text: (values: string, dialect: Dialect) => string): Upsert => {
  const byDialect = new Map<Dialect, Array<string>>()
  return (dialect, rows, columns) => {
    const texts = byDialect.get(dialect) ?? []
    byDialect.set(dialect, texts)
    return (texts[rows] ??= text(tuples(rows, columns), dialect))
  }
}

const entryUpserts = (secret: boolean) => ({
  checked: remembered(setEntries(entryTable({ secret }), true)),
  blind: remembered(setEntries(entryTable({ secret }), false))
})
const upserts = {
  inbox: remembered(putRecords("postrider_inbox")),
  outbox: remembered(putRecords("postrider_outbox")),
  entries: entryUpserts(false),
  secrets: entryUpserts(true)
}

const isSpilled = (body: string | undefined): body is string => body !== undefined && body.length > inlineBodyLength

const upsertOf = (write: PutRecord | SetEntry): Upsert =>
  write.op === "put"
    ? upserts[write.table]
    : upserts[write.secret ? "secrets" : "entries"][write.revision === undefined ? "blind" : "checked"]

const columnsOf = (write: PutRecord | SetEntry, stamp: number): ReadonlyArray<Parameter> => {
  if (write.op === "set") return [entryName(write), write.revision ?? 1, stamp, write.expiresAt ?? null, write.value]
  const { id, lane, channel, status, shelf, revision, updatedAt, data, body } = write
  const inline = isSpilled(body) ? "" : (body ?? null)
  return [id, lane, channel, status, shelves.indexOf(shelf), revision, stamp, Math.floor(updatedAt), data, inline]
}

/** The rarer writes, which take a statement each. */
const applyRest = Effect.fnUntraced(function* (query: Query, dialect: Dialect, write: Write) {
  switch (write.op) {
    case "put": {
      const table = `postrider_${write.table}`
      if (write.requeue) yield* query(`UPDATE ${table} SET seq = ${dialect.lastPlace(table)} WHERE id = ?`, [write.id])
      if (!isSpilled(write.body)) return
      const text = "INSERT INTO postrider_bodies VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET body = excluded.body"
      return yield* query(text, [bodyName(write.table, write.id), write.body])
    }
    case "blob": {
      const text = "INSERT INTO postrider_blobs VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING"
      return yield* query(text, [write.id, write.owner, write.bytes])
    }
    case "dropBlobs":
      return yield* query("DELETE FROM postrider_blobs WHERE owner = ?", [write.owner])
    case "purge": {
      const text = `DELETE FROM postrider_${write.table} WHERE id = ? AND revision = ? RETURNING id`
      if ((yield* query(text, [write.id, write.revision])).length === 0) return
      yield* query("DELETE FROM postrider_bodies WHERE name = ?", [bodyName(write.table, write.id)])
      return yield* query("DELETE FROM postrider_blobs WHERE owner = ?", [write.id])
    }
    case "set":
    case "unset":
      return
  }
})

/** The commits whose lease has ended. */
export const fencedAmong = Effect.fnUntraced(function* (query: Query, dialect: Dialect, group: ReadonlyArray<Commit>) {
  const scopes = [...new Set(group.flatMap((commit) => commit.leases.map((lease) => lease.scope)))]
  if (scopes.length === 0) return []
  const text = `SELECT scope, epoch FROM postrider_leases WHERE scope IN ${tuples(1, scopes.length)} ${dialect.shareLock}`
  const epochs = new Map(yield* query<[string, number]>(text, scopes))
  return group.filter((commit) => commit.leases.some((lease) => epochs.get(lease.scope) !== lease.epoch))
})

/** Writes a group inside the caller's transaction. Returns the commits that met a conflict: if any did, roll back. */
export const applyGroup: (
  query: Query,
  dialect: Dialect,
  group: ReadonlyArray<Commit>
) => Effect.Effect<ReadonlyArray<Commit>, StoreError> = Effect.fnUntraced(function* (query, dialect, group) {
  const statements = new Map<Upsert, Array<{ readonly columns: ReadonlyArray<Parameter>; readonly commit: Commit }>>()
  const rest: Array<Write> = []
  for (const commit of group) {
    for (const write of commit.writes) {
      if (write.op === "put" || write.op === "set") {
        const upsert = upsertOf(write)
        const rows = statements.get(upsert) ?? []
        if (rows.push({ columns: columnsOf(write, commit.stamp), commit }) === 1) statements.set(upsert, rows)
      }
      if (write.op === "put" ? write.requeue || isSpilled(write.body) : write.op !== "set") rest.push(write)
    }
  }

  const conflicts = new Set<Commit>()
  const upserted = [...statements].flatMap(([upsert, rows]) =>
    runs(rows).map((run) => {
      const parameters: Array<Parameter> = []
      for (const row of run) parameters.push(...row.columns)
      const text = upsert(dialect, run.length, parameters.length / run.length)
      return Effect.map(query<[Parameter]>(text, parameters), (accepted) => {
        if (accepted.length === run.length) return
        const names = new Set<unknown>(accepted.map(([name]) => name))
        for (const row of run) if (!names.has(row.columns[0])) conflicts.add(row.commit)
      })
    })
  )
  yield* Effect.all(upserted, together(dialect))
  if (conflicts.size > 0) return [...conflicts]
  yield* Effect.forEach(rest, (write) => applyRest(query, dialect, write), together(dialect))
  for (const secret of [false, true]) {
    const names = rest.flatMap((write) => (write.op === "unset" && write.secret === secret ? [entryName(write)] : []))
    for (const run of runs(names))
      yield* query(`DELETE FROM ${entryTable({ secret })} WHERE name IN ${tuples(1, run.length)}`, run)
  }
  return []
})
