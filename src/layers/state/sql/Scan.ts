import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import { makeBatcher, type Waiting } from "./Batcher.js"
import type { Driver, Parameter } from "./Driver.js"
import { runs } from "./Tables.js"

type Parameters = ReadonlyArray<Parameter>

export type Scan<Row> = (parameters: Parameters) => Effect.Effect<ReadonlyArray<Row>, StoreError>

/**
 * Runs a `select` whose rows are sorted by their first column. In a cluster each message needs a few of these, so on a
 * database with `LATERAL` those that wait together share a statement. `types` has the type of each placeholder.
 */
export const makeScan = <Row extends ReadonlyArray<unknown>>(
  driver: Driver,
  select: string,
  types: ReadonlyArray<"text" | "bigint">
): Effect.Effect<Scan<Row>, never, Scope.Scope> => {
  const alone: Scan<Row> = (parameters) =>
    Effect.flatMap(driver.ambient, (own) => (own ?? driver.use)((query) => query<Row>(select, parameters)))
  if (!driver.dialect.hasLateral) return Effect.succeed(alone)

  let column = 1
  const forEachRequest = select.replaceAll("?", () => `request.column${++column}`)
  const placeholders = types.map((type) => `?::${type}`).join(",")
  const texts: Array<string> = []
  const textFor = (count: number) => {
    const requests = Array.from({ length: count }, (_, place) => `(${place},${placeholders})`).join(",")
    return `SELECT found.*, request.column1 FROM (VALUES ${requests}) request, LATERAL (${forEachRequest}) found ORDER BY 1`
  }

  const serve = (run: ReadonlyArray<Waiting<Parameters, ReadonlyArray<Row>, StoreError>>) => {
    const parameters = run.flatMap(({ request }) => request)
    return Effect.match(
      driver.use((query) => query<Row>((texts[run.length] ??= textFor(run.length)), parameters)),
      {
        onFailure: (error) => run.forEach(({ resume }) => resume(error)),
        onSuccess: (rows) => {
          const found = run.map((): Array<Row> => [])
          for (const row of rows) found[Number(row.at(-1))]?.push(row)
          run.forEach(({ resume }, place) => resume(Effect.succeed(found[place] ?? [])))
        }
      }
    )
  }

  return Effect.map(
    makeBatcher<Parameters, ReadonlyArray<Row>, StoreError>(Effect.void, (batch) =>
      Effect.forEach(runs(batch), serve, { discard: true })
    ),
    (batched): Scan<Row> =>
      // Only the connection of the host's transaction sees what that has written.
      (parameters) =>
        Effect.flatMap(driver.ambient, (own) => (own ? alone : batched)(parameters))
  )
}
