import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { EchoAgent, MemoryState } from "postrider"
import { Metrics } from "postrider/http"
import { TestGateway } from "postrider/testing"

it.effect("throughput and backlog are sampled over time, and only the last half hour is kept", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const metrics = yield* Metrics
    yield* qa.inject("a")
    yield* qa.advance("25 seconds")
    expect(yield* metrics.history).toEqual([
      { at: 10_000, received: 1, sent: 0, backlog: 1 },
      { at: 20_000, received: 1, sent: 1, backlog: 0 },
      { at: 25_000, received: 1, sent: 1, backlog: 0 }
    ])
    expect(metrics.of("qa").turns).toEqual({ started: 1, completed: 1, cancelled: 0, failed: 0 })
    yield* qa.advance("31 minutes")
    expect(yield* metrics.history).toHaveLength(181)
  }).pipe(
    Effect.provide(
      TestGateway.layer().pipe(
        Layer.provideMerge(Metrics.layer),
        Layer.provide([MemoryState.layer, EchoAgent.layer({ delayMs: 15_000 })])
      )
    )
  )
)
