import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { ListFilter, Page, Row, Stage, Table } from "../../../services/Store.js"
import type { Dialect, Parameter, Query } from "./Driver.js"
import { bodyColumn, stages } from "./Tables.js"

/** How many finished records one page looks through, which keeps a search quick in any size of store. */
const stretch = 50_000

/** Statuses whose records all have an index, with the stages that they can be at. */
const indexed: Readonly<Record<string, ReadonlyArray<Stage>>> = {
  pending: ["queued"],
  running: ["queued"],
  sending: ["queued"],
  committing: ["queued"],
  unknown_after_send: ["queued", "parked"],
  failed: ["failed"]
}

/** The records at a stage, written so that the database sees which partial index has them. */
export const inStage = (stage: Stage): string => {
  const place = stages.indexOf(stage)
  return place > 1 ? `shelf > 1 AND shelf = ${place}` : `shelf = ${place}`
}

export const toRow = ([seq, data, body]: readonly [number | string, string, string]): Row => ({
  seq: Number(seq),
  data,
  body
})

/** A character in each of its cases. Greek has a second small sigma, for the end of a word. */
const casesOf = (character: string): ReadonlyArray<string> => {
  const upper = character.toUpperCase()
  const forms = [character, upper, character.toLowerCase(), upper.toLowerCase(), upper === "Σ" ? "ς" : character]
  return [...new Set(forms)].filter((form) => Array.from(form).length === 1)
}

/** `LIKE` can be trusted only with the case of ASCII letters. The other way to find a text is about ten times slower. */
const suitsLike = (search: string) => !/(?!\p{ASCII})\p{Cased}/u.test(search)

const finding = (dialect: Dialect, search: string) => {
  if (suitsLike(search))
    return { test: `${dialect.like} ? ESCAPE '!'`, pattern: `%${search.replace(/[!%_]/g, "!$&")}%` }
  const { operator, pattern } = dialect.anyOf(Array.from(search, casesOf))
  return { test: `${operator} ?`, pattern }
}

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
  const narrow = filter.stage && filter.stage !== "done" ? [filter.stage] : indexed[filter.status ?? ""]
  const from = narrow ? 0 : before - (suitsLike(filter.search ?? "") ? stretch : stretch / 10)

  const clauses = ["seq < ?", "seq >= ?"]
  const parameters: Array<Parameter> = [before, from]
  if (narrow) {
    clauses.push(
      `seq IN (${narrow.map((stage) => `SELECT seq FROM ${name} WHERE ${inStage(stage)}`).join(" UNION ALL ")})`
    )
  } else if (filter.stage) clauses.push(inStage(filter.stage))
  for (const column of ["status", "channel", "lane"] as const) {
    const value = filter[column]
    if (value === undefined) continue
    clauses.push(`${column} = ?`)
    parameters.push(value)
  }
  if (filter.search) {
    const { test, pattern } = finding(dialect, filter.search)
    clauses.push(`(data ${test} OR ${bodyColumn(table)} ${test})`)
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
