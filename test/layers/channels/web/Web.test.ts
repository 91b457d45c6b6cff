import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { MemoryState, Receive, Send, State } from "postrider"
import { web } from "postrider/channels/web"
import { TestGateway } from "postrider/testing"
import { StoreError } from "../../../../src/schema/Failure.js"
import { makeState } from "../../../../src/services/State.js"

const token = "the-token-of-the-console"
const gateway = TestGateway.layer({ channels: { pane: web({ token, operators: ["you"] }) } })

const ask = (said?: object, bearer = token) =>
  Effect.flatMap(Receive, ({ webhook }) =>
    webhook("pane", {
      method: said ? "POST" : "GET",
      query: new URLSearchParams(),
      headers: { authorization: `Bearer ${bearer}` },
      body: Buffer.from(JSON.stringify(said ?? ""))
    })
  )
const screen = Effect.map(ask(), ({ body }) => JSON.parse(body).lines.map(({ from, text }) => `${from}: ${text}`))
const toPane = (text, id = "you") => Send.send({ channel: "pane", target: { kind: "direct", id }, body: { text } })

it.effect("what is said twice is answered once, and the transcript survives a restart", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* ask({ id: "1", text: "**a** <i>" })
    yield* qa.settle
    yield* qa.crashAndRestart()
    yield* ask({ id: "1", text: "**a** <i>" })
    yield* qa.settle
    expect(yield* screen).toEqual(["you: **a** <i>", "agent: <b>a</b> &lt;i&gt;"])
  }).pipe(Effect.provide(gateway))
)

it.effect("a crash between the transcript and the receipt shows the message once", () => {
  const store = MemoryState.makeStore()
  let losesReceipts = true
  const commit = (commit) =>
    losesReceipts && commit.writes.some(({ status }) => status === "sent")
      ? new StoreError({ reason: "unavailable", message: "disk is full" })
      : store.commit(commit)
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    const { id } = yield* Send.enqueue({ channel: "pane", target: { kind: "direct", id: "you" }, body: { text: "a" } })
    yield* qa.advance(10)
    expect([yield* screen, (yield* (yield* State).outbox.get(id)).status]).toEqual([["agent: a"], "sending"])
    losesReceipts = false
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect([yield* screen, (yield* (yield* State).outbox.get(id)).status]).toEqual([["agent: a"], "sent"])
  }).pipe(Effect.provide(Layer.provide(gateway, Layer.succeed(State, makeState({ ...store, commit })))))
})

it.effect("only the token speaks or reads, and it is never kept", () =>
  Effect.gen(function* () {
    expect((yield* ask({ id: "1", text: "a" }, "wrong")).status).toBe(401)
    expect((yield* ask(undefined, "wrong")).status).toBe(401)
    yield* ask({ id: "2", text: token })
    yield* (yield* TestGateway).settle
    expect(yield* screen).toEqual(["you: [redacted]", "agent: [redacted]"])
  }).pipe(Effect.provide(gateway))
)

it.effect("the pane has one chat, which keeps its newest 200 lines in order", () =>
  Effect.gen(function* () {
    expect((yield* Effect.flip(toPane("a", "other")))._tag).toBe("not_found")
    for (let count = 0; count < 203; count++) yield* toPane(`n${count}`)
    expect(yield* screen).toEqual(Array.from({ length: 200 }, (_, index) => `agent: n${index + 3}`))
  }).pipe(Effect.provide(gateway))
)
