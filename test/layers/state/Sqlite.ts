import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { SqlClient } from "@effect/sql"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Effect, Layer } from "effect"
import { SqliteState } from "postrider"

/** The path of a file that does not exist yet, in a folder that goes with the scope. */
export const newFile = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "postrider-state-"))),
  (dir) => Effect.sync(() => rmSync(dir, { recursive: true }))
).pipe(Effect.map((dir) => join(dir, "state.db")))

export const onFile = Layer.unwrapScoped(Effect.map(newFile, (filename) => SqliteState.layer({ filename })))

/** The store on a host's client, after the host has run these pragmas. */
export const onHost = (...pragmas: Array<string>) => {
  const setUp = Effect.flatMap(SqlClient.SqlClient, (sql) =>
    Effect.forEach(pragmas, (text) => sql.unsafe(`PRAGMA ${text}`))
  )
  return SqliteState.layerSqlClient.pipe(
    Layer.provide(Layer.effectDiscard(setUp)),
    Layer.provideMerge(Layer.unwrapScoped(Effect.map(newFile, (filename) => SqliteClient.layer({ filename }))))
  )
}
