import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { EchoAgent, Receive, State } from "postrider"
import { TestGateway } from "postrider/testing"

const gateway = Effect.provide(Layer.provide(TestGateway.layer(), EchoAgent.layer({ delayMs: 4000, gradual: true })))

const cancel = (text) =>
  Effect.gen(function* () {
    const { items } = yield* (yield* State).inbox.list({ search: text, limit: 1 })
    return yield* (yield* Receive).cancel(items[0].id)
  })

it.effect("cancelling a waiting message leaves the running turn and the other messages alone", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("apple", "banana", "cherry")
    expect(yield* cancel("banana")).toBe(true)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["apple", "cherry"])
    expect(yield* cancel("cherry")).toBe(false)
  }).pipe(gateway)
)

it.effect("cancelling one message of a collected turn ends that turn, and takes its preview away", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("apple", "banana", "cherry")
    yield* qa.advance("6 seconds")
    expect(yield* qa.visible()).toEqual(["apple", expect.stringMatching(/^ban(?!.*cherry)/s)])
    expect(yield* cancel("cherry")).toBe(true)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["apple"])
    expect((yield* qa.events).at(-1)).toMatchObject({ type: "cancelled" })
  }).pipe(gateway)
)
