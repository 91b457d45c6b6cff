import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { SqlClient } from "@effect/sql"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Channels, Send, SqliteState } from "postrider"
import { QaPlatform } from "postrider/testing"
import { message } from "./Scene.js"

const hostClient = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "postrider-host-"))),
  (dir) => Effect.sync(() => rmSync(dir, { recursive: true }))
).pipe(
  Effect.map((dir) => SqliteClient.layer({ filename: join(dir, "host.db") })),
  Layer.unwrapScoped,
  Layer.tap((context) =>
    Effect.provide(
      Effect.flatMap(SqlClient.SqlClient, (sql) => sql`PRAGMA synchronous = FULL`),
      context
    )
  )
)

it.effect("Send works alone, and what joins a host's transaction goes out if, and only after, that commits", () => {
  const platform = new QaPlatform()
  const below = Layer.merge(
    Layer.provideMerge(SqliteState.layerSqlClient, hostClient),
    Channels.layer({ qa: platform.channel() })
  )
  return Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    yield* Effect.flip(
      sql.withTransaction(Effect.zipRight(Send.enqueue(message("rolled back")), Effect.fail("No stock")))
    )
    const refusal = yield* Effect.flip(sql.withTransaction(Send.send(message("waited for"))))
    expect(refusal.message).toContain("Use Send.enqueue")

    const { id } = yield* sql.withTransaction(
      Effect.tap(Send.enqueue(message("committed")), () =>
        Effect.map(Effect.repeatN(Effect.yieldNow(), 100), () => expect(platform.calls).toEqual([]))
      )
    )
    yield* Send.await(id)
    expect(platform.calls).toMatchObject([{ op: "send", text: "committed" }])
  }).pipe(Effect.provide(Layer.provideMerge(Send.layer, below)))
})
