/** Adapters that store something as they prepare a message, which a host can do inside its own transaction. */
import { HttpApp } from "@effect/platform"
import { PgClient } from "@effect/sql-pg"
import { expect } from "@effect/vitest"
import { Deferred, Effect, Layer, Redacted } from "effect"
import { Agent, Channels, EchoAgent, Postrider, Send } from "postrider"
import { line } from "postrider/channels/line"
import { nostr } from "postrider/channels/nostr"
import { webhooks } from "postrider/http"
import { PostgresState } from "postrider/postgres"
import { onHost } from "../../layers/state/Host.js"
import { eventually } from "../../support/Eventually.js"
import { FakeLine } from "../../support/FakeLine.js"
import { FakeNostr, NostrUser } from "../../support/FakeNostr.js"
import { usePostgres } from "../../support/Postgres.js"
import { serve } from "../../support/Serve.js"

const server = usePostgres()

const holds = onHost(
  Effect.promise(() => server().fresh()).pipe(
    Effect.map((url) => Layer.provideMerge(PostgresState.layerSqlClient, PgClient.layer({ url: Redacted.make(url) }))),
    Layer.unwrapEffect
  )
)

const start = (channels, agent) => Layer.build(Layer.provide(Postrider.layer, [Channels.layer(channels), agent]))

/** Sends "inside" in a transaction that stays open until "outside" shows. Gives what the chat shows then, and after. */
const overtake = Effect.fnUntraced(function* (sql, address, texts: () => Array<string>) {
  const enqueue = (text: string) => Effect.flatMap(Send, (send) => send.enqueue({ ...address, body: { text } }))
  const shown = (count: number) => eventually(() => texts().length >= count && texts())
  const [stored, release] = [yield* Effect.makeLatch(), yield* Effect.makeLatch()]
  yield* Effect.forkScoped(sql.withTransaction(Effect.all([enqueue("inside"), stored.open, release.await])))
  yield* stored.await
  yield* Effect.forkScoped(enqueue("outside"))
  return [yield* Effect.ensuring(shown(1), release.open), yield* shown(2)]
})

holds("a Nostr message in an open transaction holds up no other to the same reader", function* ({ sql }) {
  const relay = yield* serve(new FakeNostr())
  const [bot, ann] = [new NostrUser(), new NostrUser()]
  ann.listInboxes(relay, relay.wsUrl)
  const privateKey = Buffer.from(bot.secret).toString("hex")
  const gateway = yield* start({ nostr: nostr({ privateKey, relays: [relay.wsUrl] }) }, EchoAgent.layer())

  const address = { channel: "nostr", target: { kind: "direct", id: ann.npub } }
  const shown = overtake(sql, address, () => ann.read(relay).map(({ content }) => content))
  // A client orders by the date, which a message gets when it is enqueued.
  expect(yield* Effect.provide(shown, gateway)).toEqual([["outside"], ["inside", "outside"]])
})

holds("a LINE reply in an open transaction holds up no other to the same question", function* ({ sql }) {
  const fake = yield* serve(new FakeLine())
  const asked = yield* Deferred.make()
  const silent = Agent.fromEffect(() => Effect.asVoid(Deferred.succeed(asked, undefined)))
  const gateway = yield* start({ line: line({ ...fake.settings(), senderPolicy: "open" }) }, silent)
  const handle = HttpApp.toWebHandler(Effect.provide(webhooks, gateway))
  fake.callWebhook = (call) => handle(new Request("http://127.0.0.1/line", { method: "POST", ...call }))
  const { id } = fake.say(fake.userId, "hi")
  yield* asked

  const relation = { kind: "reply", inboundMessageId: id }
  const address = { channel: "line", target: { kind: "direct", id: fake.userId }, relation }
  const shown = overtake(sql, address, () => fake.messages.map(({ via, message }) => `${via}: ${message.text}`))
  expect(yield* Effect.provide(shown, gateway)).toEqual([["reply: outside"], ["reply: outside", "push: inside"]])
})
