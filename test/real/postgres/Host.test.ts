/** The store on a host's own Postgres client. */
import { PgClient } from "@effect/sql-pg"
import { expect } from "@effect/vitest"
import { Effect, Fiber, Layer, Redacted } from "effect"
import { Agent } from "postrider"
import { PostgresState } from "postrider/postgres"
import { commit, laneOf, outcome, put } from "../../../src/programs/testing/store/Writes.js"
import { onHost } from "../../layers/state/Host.js"
import { hostStatements, statement } from "../../layers/state/HostStatements.js"
import { hostTransactions, toolCall } from "../../layers/state/HostTransactions.js"
import { usePostgres } from "../../support/Postgres.js"

const server = usePostgres()

const withPool = (maxConnections: number) =>
  Effect.promise(() => server().fresh()).pipe(
    Effect.map((url) => PgClient.layer({ url: Redacted.make(url), maxConnections })),
    Effect.map((client) => Layer.provideMerge(PostgresState.layerSqlClient, client)),
    Layer.unwrapEffect
  )

const holds = onHost(withPool(10))

hostTransactions(withPool(10), "pool")
hostStatements(withPool(10))

holds("a statement that meets a locked row steps out of its group, and can be made later", function* (host) {
  const { sql, note, state } = host
  yield* note("old")
  const [locked, release] = [yield* Effect.makeLatch(), yield* Effect.makeLatch()]
  const holder = yield* Effect.fork(
    sql.withTransaction(Effect.all([sql`SELECT 1 FROM notes FOR UPDATE`, locked.open, release.await]))
  )
  yield* locked.await
  const update = commit(state.store, [put("late"), statement(sql`UPDATE notes SET text = text || ' new'`)])
  const outcomes = Effect.all([update, commit(state.store, [put("other")])].map(outcome), { concurrency: "unbounded" })
  expect(yield* outcomes).toEqual(["unavailable", "done"])
  yield* Effect.all([release.open, Fiber.join(holder), update])
  expect([yield* laneOf(state.store), yield* host.notes]).toEqual([["other", "late"], ["old new"]])
})

holds("a deadlock or a lost connection in a statement is no rejection", function* ({ sql, state: { store } }) {
  const deadlock = sql.unsafe("DO $$ BEGIN RAISE deadlock_detected; END $$")
  for (const failing of [deadlock, sql`SELECT pg_terminate_backend(pg_backend_pid())`])
    expect(yield* outcome(commit(store, [put("a"), statement(failing)]))).toBe("unavailable")
  yield* commit(store, [put("b"), statement(sql`SELECT '{"a":1}'::jsonb ? ${"a"}`)])
  expect(yield* laneOf(store)).toEqual(["b"])
})

// The gateway's lock has the other connection.
onHost(withPool(2))(
  "a tool call whose transaction has the pool's last connection fails, and says why",
  function* (host) {
    yield* host.start(Agent.fromEffect((_, emit) => host.sql.withTransaction(emit(toolCall))))
    host.say("Pay")
    expect(yield* host.finished(1)).toMatchObject([
      { status: "failed", reason: expect.stringContaining("maxConnections") }
    ])
  }
)
