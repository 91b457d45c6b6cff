import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { ListFilter, Page, Row, Shelf, Table } from "../../../services/state/Store.js"
import type { Dialect, Parameter, Query } from "./Driver.js"
import { bodyColumn, shelves } from "./Tables.js"

/** How many finished records one page looks through, which keeps a search quick in any size of store. */
const stretch = 50_000

/** Statuses whose records all have an index, with the shelves that they lie on. */
const indexed: Readonly<Record<string, ReadonlyArray<Shelf>>> = {
  pending: ["queued"],
  running: ["queued"],
  sending: ["queued"],
  committing: ["queued"],
  unknown_after_send: ["queued", "parked"],
  failed: ["failed"]
}

/** The records on a shelf, written so that the database sees which partial index has them. */
export const onShelf = (shelf: Shelf): string => {
  const place = shelves.indexOf(shelf)
  return place > 1 ? `shelf > 1 AND shelf = ${place}` : `shelf = ${place}`
}

export const toRow = ([seq, data, body]: readonly [number | string, string, string]): Row => ({
  seq: Number(seq),
  data,
  body
})

export const list: (
  query: Query,
  dialect: Dialect,
  table: Table,
  filter: ListFilter
) => Effect.Effect<Page<Row>, StoreError> = Effect.fnUntraced(function* (query, dialect, table, filter) {
  const name = `postrider_${table}`
  const [ends] = yield* query<[number | null, number | null]>(
    `SELECT (SELECT min(seq) FROM ${name}), (SELECT max(seq) FROM ${name})`
  )
  const before = filter.before ?? Number(ends?.[1]) + 1
  const narrow = filter.shelf && filter.shelf !== "done" ? [filter.shelf] : indexed[filter.status ?? ""]
  const from = narrow ? 0 : before - stretch

  const clauses = ["seq < ?", "seq >= ?"]
  const parameters: Array<Parameter> = [before, from]
  if (narrow) {
    clauses.push(
      `seq IN (${narrow.map((shelf) => `SELECT seq FROM ${name} WHERE ${onShelf(shelf)}`).join(" UNION ALL ")})`
    )
  } else if (filter.shelf) clauses.push(onShelf(filter.shelf))
  for (const column of ["status", "channel", "lane"] as const) {
    const value = filter[column]
    if (value === undefined) continue
    clauses.push(`${column} = ?`)
    parameters.push(value)
  }
  if (filter.search) {
    const pattern = `%${JSON.stringify(filter.search).slice(1, -1).replace(/[!%_]/g, "!$&")}%`
    clauses.push(`(data ${dialect.like} ? ESCAPE '!' OR ${bodyColumn(table)} ${dialect.like} ? ESCAPE '!')`)
    parameters.push(pattern, pattern)
  }

  const rows = yield* query<[number, string, string]>(
    `SELECT seq, data, ${bodyColumn(table)} FROM ${name} r WHERE ${clauses.join(" AND ")} ORDER BY seq DESC LIMIT ?`,
    [...parameters, filter.limit + 1]
  )
  const items = rows.slice(0, filter.limit).map(toRow)
  if (rows.length > items.length) return { items, next: items.at(-1)?.seq }
  return { items, next: from > Number(ends?.[0]) ? from : undefined }
})
