import { OpenAiClient, OpenAiLanguageModel } from "@effect/ai-openai"
import { FetchHttpClient } from "@effect/platform"
import { afterAll, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Metric, Redacted } from "effect"
import { TestGateway } from "postrider/testing"
import { agent, announce, answered, listener } from "./Assistant.js"
import { startModel } from "./LoopbackModel.js"

const { url, close } = await startModel("right key")
afterAll(close)

/** The same agent and listener as in production, on the QA platform and a store in memory. */
const host = (key: string) =>
  TestGateway.layer().pipe(
    Layer.provide([agent, listener]),
    Layer.provide(OpenAiLanguageModel.layer({ model: "loopback" })),
    Layer.provide(OpenAiClient.layer({ apiKey: Redacted.make(key), apiUrl: url })),
    Layer.provide(FetchHttpClient.layer)
  )

it.effect("answers with the model's text, and the listener counts it", () =>
  Effect.gen(function* () {
    const gateway = yield* TestGateway
    const before = yield* Metric.value(answered)
    yield* gateway.inject("good morning")
    // The model is reached over a socket, in real time, which `settle` would not wait for.
    yield* gateway.awaitTurns
    yield* gateway.settle
    expect(yield* gateway.visible()).toEqual(["GOOD MORNING"])
    expect((yield* Metric.value(answered)).count).toBe(before.count + 1)
  }).pipe(Effect.provide(host("right key")))
)

it.effect("tells the user once when the model refuses", () =>
  Effect.gen(function* () {
    const gateway = yield* TestGateway
    yield* gateway.inject("good morning")
    yield* gateway.awaitTurns
    yield* gateway.settle
    expect(yield* gateway.visible()).toHaveLength(1)
    expect(yield* gateway.events).toMatchObject([{ type: "started" }, { type: "failed" }])
  }).pipe(Effect.provide(host("wrong key")))
)

const news = { channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "Back at noon." } } as const

it.effect("waits out a short rate limit, and not a moment less", () =>
  Effect.gen(function* () {
    const gateway = yield* TestGateway
    yield* gateway.failNext({ kind: "rate_limit", retryAfterMs: 5000 })
    const sending = yield* Effect.fork(announce(news))
    yield* gateway.advance("4999 millis")
    expect(yield* gateway.visible()).toEqual([])
    yield* gateway.advance("1 milli")
    expect(yield* Fiber.join(sending)).toBe("delivered")
  }).pipe(Effect.provide(TestGateway.layer()))
)

it.effect.each([
  { fault: { kind: "auth" }, outcome: /^held until the token works$/ },
  { fault: { kind: "rate_limit", retryAfterMs: 60_000 }, outcome: /^queued behind a rate limit$/ },
  { fault: { kind: "unknown", lands: true }, outcome: /^may have arrived; see \S+$/ }
] as const)("catches $fault.kind by its tag, and the message still shows once", ({ fault, outcome }) =>
  Effect.gen(function* () {
    const gateway = yield* TestGateway
    yield* gateway.failNext(fault)
    expect(yield* announce(news)).toMatch(outcome)
    yield* gateway.settle
    expect(yield* gateway.visible()).toEqual(["Back at noon."])
  }).pipe(Effect.provide(TestGateway.layer({ settings: { onUnknown: "park" } })))
)
