/** The store on a host's own Postgres client. */
import { PgClient } from "@effect/sql-pg"
import { expect } from "@effect/vitest"
import { Context, Effect, Fiber, Layer, Redacted } from "effect"
import { Agent, Channels, EchoAgent, Postrider, Send } from "postrider"
import { nostr } from "postrider/channels/nostr"
import { PostgresState } from "postrider/postgres"
import { commit, laneOf, outcome, put } from "../../../src/programs/testing/store/Writes.js"
import { onHost } from "../../layers/state/Host.js"
import { hostStatements, statement } from "../../layers/state/HostStatements.js"
import { hostTransactions, toolCall } from "../../layers/state/HostTransactions.js"
import { eventually } from "../../support/Eventually.js"
import { FakeNostr, NostrUser } from "../../support/FakeNostr.js"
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

holds("a Nostr message in an open transaction holds up no other to the same reader", function* ({ sql }) {
  const relay = yield* Effect.acquireRelease(
    Effect.promise(() => new FakeNostr().start()),
    (relay) => Effect.promise(() => relay.stop())
  )
  const [bot, ann] = [new NostrUser(), new NostrUser()]
  ann.listInboxes(relay, relay.wsUrl)
  const channels = Channels.layer({
    nostr: nostr({ privateKey: Buffer.from(bot.secret).toString("hex"), relays: [relay.wsUrl] })
  })
  const send = Context.get(yield* Layer.build(Layer.provide(Postrider.layer, [channels, EchoAgent.layer()])), Send)
  const enqueue = (text: string) =>
    send.enqueue({ channel: "nostr", target: { kind: "direct", id: ann.npub }, body: { text } })
  const read = (count: number) =>
    eventually(() => ann.read(relay).length >= count && ann.read(relay).map(({ content }) => content))

  const [stored, release] = [yield* Effect.makeLatch(), yield* Effect.makeLatch()]
  yield* Effect.forkScoped(sql.withTransaction(Effect.all([enqueue("inside"), stored.open, release.await])))
  yield* stored.await
  yield* Effect.forkScoped(enqueue("outside"))
  expect(yield* Effect.ensuring(read(1), release.open)).toEqual(["outside"])
  expect(yield* read(2)).toEqual(["inside", "outside"])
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
