import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { EchoAgent, Send, SqliteState, State } from "postrider"
import { TestGateway } from "postrider/testing"

for (const [name, state] of Object.entries({
  memory: Layer.empty,
  SQLite: SqliteState.layer({ filename: ":memory:" })
})) {
  const gateway = (options, agent = EchoAgent.layer()) =>
    Effect.provide(TestGateway.layer(options).pipe(Layer.provide([state, agent])))

  it.effect(`answers a message, and ties the turn to its platform message (${name})`, () =>
    Effect.gen(function* () {
      const qa = yield* TestGateway
      yield* qa.inject("hello")
      expect(yield* qa.visible()).toEqual(["hello"])
      expect((yield* qa.events).map(({ type }) => type)).toEqual(["started", "text_chunk", "completed"])
      const sent = (yield* qa.deliveries).at(-1)
      expect(sent).toMatchObject({ type: "sent", platformMessageIds: ["out-1"] })
      expect(yield* (yield* State).inbox.get(sent.turnId)).toMatchObject({
        status: "answered",
        intentId: sent.intentId
      })
    }).pipe(gateway())
  )

  it.effect(`an answer survives a crash between the agent and the platform (${name})`, () =>
    Effect.gen(function* () {
      const qa = yield* TestGateway
      yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 10_000 })
      yield* qa.inject("hello")
      yield* qa.crashAndRestart()
      yield* qa.advance("9 seconds")
      expect(yield* qa.visible()).toEqual([])
      yield* qa.settle
      expect(yield* qa.visible()).toEqual(["hello"])
      expect((yield* qa.events).filter(({ type }) => type === "started")).toHaveLength(1)
    }).pipe(gateway())
  )

  it.effect(`a turn that a crash cut short is run again (${name})`, () =>
    Effect.gen(function* () {
      const qa = yield* TestGateway
      yield* qa.inject("one", "two", "three")
      yield* qa.crashAndRestart()
      yield* qa.settle
      expect(yield* qa.visible()).toEqual(["one", "two\n\nthree"])
    }).pipe(gateway({}, EchoAgent.layer({ delayMs: 1000 })))
  )

  it.effect(`a receipt drives an edit and a removal after a restart (${name})`, () =>
    Effect.gen(function* () {
      const qa = yield* TestGateway
      const receipt = yield* Send.send({ channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "a" } })
      yield* qa.crashAndRestart()
      const edited = yield* Send.edit(receipt, { text: "b" })
      expect(yield* qa.visible()).toEqual(["b"])
      yield* Send.delete(edited)
      expect(yield* qa.visible()).toEqual([])
    }).pipe(gateway())
  )
}
