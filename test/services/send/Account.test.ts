import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Send } from "postrider"
import { TestGateway } from "postrider/testing"

it.effect("one bot's answer does not go out through another, until an operator says so", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 1000 })
    yield* qa.inject("for the first bot")
    qa.platform.accountId = "another-bot"
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toEqual([])
    const { intentId, failure } = (yield* qa.deliveries).at(-1)
    expect(failure).toMatchObject({ kind: "permission", message: expect.stringContaining("another-bot") })

    yield* Send.retry(intentId)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["for the first bot"])
  }).pipe(Effect.provide(TestGateway.layer()))
)
