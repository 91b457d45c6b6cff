/** Turns a group of commits into a few many-row statements. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { Commit, PutRecord, SetEntry, Write } from "../../../services/Store.js"
import { type Dialect, type Parameter, type Query, together, tuples } from "./Driver.js"
import { bodyName, entryName, entryTable, inlineBodyLength, runs, stages } from "./Tables.js"

const follows = "WHERE t.revision = excluded.revision - 1 OR t.stamp = excluded.stamp"

const putRecords = (table: string) => (values: string, dialect: Dialect) =>
  `INSERT INTO ${table} AS t ${dialect.recordRows(table, values)}
   ON CONFLICT (id) DO UPDATE SET lane = excluded.lane, status = excluded.status, shelf = excluded.shelf,
     revision = excluded.revision, stamp = excluded.stamp, updated_at = excluded.updated_at, data = excluded.data,
     body = coalesce(excluded.body, t.body) ${follows}`

const setEntries = (table: string, checked: boolean) => (values: string) =>
  `INSERT INTO ${table} AS t (name, revision, stamp, expires_at, value) VALUES ${values}
   ON CONFLICT (name) DO UPDATE SET revision = ${checked ? "excluded.revision" : "t.revision + 1"},
     stamp = excluded.stamp, expires_at = excluded.expires_at, value = excluded.value
     ${checked ? follows : ""}`

/** A statement for any number of rows. It leaves out those that were not made from what is stored. */
interface Upsert {
  readonly columns: number
  readonly text: (dialect: Dialect, rows: number, returning: boolean) => string
}

/** `key` is the first column, which names a row. */
const upsert = (key: string, columns: number, write: (values: string, dialect: Dialect) => string): Upsert => {
  const byDialect = new Map<Dialect, Array<readonly [plain: string, returning: string]>>()
  const forms = (text: string) => [text, `${text} RETURNING ${key}`] as const
  const text: Upsert["text"] = (dialect, rows, returning) => {
    const texts = byDialect.get(dialect) ?? []
    byDialect.set(dialect, texts)
    return (texts[rows] ??= forms(write(tuples(rows, columns), dialect)))[returning ? 1 : 0]
  }
  return { columns, text }
}

const entryUpserts = (secret: boolean) => ({
  checked: upsert("name", 5, setEntries(entryTable({ secret }), true)),
  blind: upsert("name", 5, setEntries(entryTable({ secret }), false))
})
const upserts = {
  inbox: upsert("id", 10, putRecords("postrider_inbox")),
  outbox: upsert("id", 10, putRecords("postrider_outbox")),
  entries: entryUpserts(false),
  secrets: entryUpserts(true)
}

const isSpilled = (body: string | undefined): body is string => body !== undefined && body.length > inlineBodyLength

const upsertOf = (write: PutRecord | SetEntry): Upsert =>
  write.op === "put"
    ? upserts[write.table]
    : upserts[write.secret ? "secrets" : "entries"][write.revision === undefined ? "blind" : "checked"]

const addRow = (parameters: Array<Parameter>, write: PutRecord | SetEntry, stamp: number) => {
  if (write.op === "set")
    return parameters.push(entryName(write), write.revision ?? 1, stamp, write.expiresAt ?? null, write.value)
  const { id, lane, channel, status, revision, updatedAt, data, body } = write
  const inline = isSpilled(body) ? "" : (body ?? null)
  const stage = stages.indexOf(write.stage)
  return parameters.push(id, lane, channel, status, stage, revision, stamp, Math.floor(updatedAt), data, inline)
}

/** Writes rows, each of which belongs to the commit in its place in `commits`. Returns the commits that were refused. */
const applyRows = Effect.fnUntraced(function* (
  query: Query,
  dialect: Dialect,
  { text, columns }: Upsert,
  parameters: ReadonlyArray<Parameter>,
  commits: ReadonlyArray<Commit>
) {
  if (dialect.changes) {
    yield* query(text(dialect, commits.length, false), parameters)
    if ((yield* query<[number]>(dialect.changes))[0]?.[0] === commits.length) return []
  }
  // Their stamps let the rows that were just written be written again.
  const accepted = yield* query<[Parameter]>(text(dialect, commits.length, true), parameters)
  if (accepted.length === commits.length) return []
  const names = new Set<unknown>(accepted.flat())
  return commits.filter((_, row) => !names.has(parameters[row * columns]))
})

/** The rarer writes, which take a statement each. */
const applyRest = Effect.fnUntraced(function* (query: Query, dialect: Dialect, write: Write) {
  switch (write.op) {
    case "put": {
      const table = `postrider_${write.table}`
      if (write.requeue) yield* query(`UPDATE ${table} SET seq = ${dialect.lastPlace(table)} WHERE id = ?`, [write.id])
      const name = bodyName(write.table, write.id)
      if (!isSpilled(write.body))
        return write.replacesBody && (yield* query("DELETE FROM postrider_bodies WHERE name = ?", [name]))
      const text = "INSERT INTO postrider_bodies VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET body = excluded.body"
      return yield* query(text, [name, write.body])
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
    case "statement":
    case "set":
    case "unset":
      return
  }
})

/** The commits whose lease has ended. */
export const fencedAmong = Effect.fnUntraced(function* (query: Query, dialect: Dialect, group: ReadonlyArray<Commit>) {
  const held = new Set<string>()
  for (const { leases } of group) for (const { scope } of leases) held.add(scope)
  const scopes = [...held]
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
  const statements = new Map<Upsert, { readonly parameters: Array<Parameter>; readonly commits: Array<Commit> }>()
  const rest: Array<Write> = []
  for (const commit of group) {
    for (const write of commit.writes) {
      if (write.op === "put" || write.op === "set") {
        const statement = upsertOf(write)
        const rows = statements.get(statement) ?? { parameters: [], commits: [] }
        if (rows.commits.push(commit) === 1) statements.set(statement, rows)
        addRow(rows.parameters, write, commit.stamp)
      }
      if (write.op === "put" ? write.requeue || write.replacesBody || isSpilled(write.body) : write.op !== "set")
        rest.push(write)
    }
  }

  const upserted = [...statements].flatMap(([statement, { parameters, commits }]) =>
    runs(commits).map((run) =>
      applyRows(query, dialect, statement, parameters.splice(0, run.length * statement.columns), run)
    )
  )
  const conflicts = (yield* Effect.all(upserted, together(dialect))).flat()
  if (conflicts.length > 0) return conflicts
  yield* Effect.forEach(rest, (write) => applyRest(query, dialect, write), together(dialect))
  for (const secret of [false, true]) {
    const names = rest.flatMap((write) => (write.op === "unset" && write.secret === secret ? [entryName(write)] : []))
    for (const run of runs(names))
      yield* query(`DELETE FROM ${entryTable({ secret })} WHERE name IN ${tuples(1, run.length)}`, run)
  }
  return []
})
