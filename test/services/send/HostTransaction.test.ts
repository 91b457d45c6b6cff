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

const sendingTo = (platform) =>
  Layer.provideMerge(
    Send.layer,
    Layer.merge(Layer.provideMerge(SqliteState.layerSqlClient, hostClient), Channels.layer({ qa: platform.channel() }))
  )

it.effect("Send works alone, and what joins a host's transaction goes out if, and only after, that commits", () => {
  const platform = new QaPlatform()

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
  }).pipe(Effect.provide(sendingTo(platform)))
})

it.effect("a used key is a conflict, even while the host writes between our statements", () =>
  Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    const enqueue = (text) => Send.enqueue(message(text), { idempotencyKey: "key" })
    yield* sql`CREATE TABLE visits (count)`
    yield* Send.await((yield* enqueue("first")).id)
    const both = Effect.raceFirst(Effect.flip(enqueue("other")), Effect.forever(sql`INSERT INTO visits VALUES (1)`))
    const refusal = yield* sql.withTransaction(Effect.withMaxOpsBeforeYield(both, 11))
    expect(refusal._tag).toBe("conflict")
  }).pipe(Effect.provide(sendingTo(new QaPlatform())))
)
