import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Num from "effect/Number"
import type { StoreError } from "../../schema/Failure.js"
import { latestProvided, Provided } from "../../services/internal/host/Composition.js"
import { families, held, inbox, messages, outbox, sends, up } from "../../services/internal/telemetry/ChannelMetrics.js"
import { Receive } from "../../services/Receive.js"
import { State } from "../../services/State.js"
import { backlogOf } from "../inspection/Backlog.js"
import { type ChannelState, channelStates } from "./Status.js"

/** The totals of all channels at one moment. `backlog` counts what waits in the inbox and the outbox. */
export interface Sample {
  readonly at: number
  readonly received: number
  readonly sent: number
  readonly backlog: number
}

export interface MetricsService {
  readonly startedAt: number
  /** A sample for every ten seconds of the last half hour, and one of now. It brings the gauges up to date. */
  readonly history: Effect.Effect<ReadonlyArray<Sample>, StoreError>
}

const sampleEveryMs = 10_000
const samplesKept = 180

/** Sets a channel's gauges. Its counters come into being too, so that an alert sees a zero and not a gap. */
export const setGauges = (state: ChannelState): void => {
  const { channel } = state
  for (const family of families) for (const value of family.values) family.read(channel, value)
  for (const stage of inbox.values) inbox.update(channel, stage, state.inbox[stage])
  for (const stage of outbox.values) outbox.update(channel, stage, state.outbox[stage])
  up.update(channel, undefined, Number(state.ok))
  held.update(channel, undefined, Number(state.outage !== undefined))
}

const make = Effect.gen(function* () {
  const state = yield* State
  // This layer is usually built before the gateway is.
  const gatewaysReceive = yield* latestProvided(Receive)
  // The counters are those of the process, in which another gateway may have run before.
  const before = { received: messages.total("recorded"), sent: sends.total("sent") }

  const sample = Effect.gen(function* () {
    const counts = yield* backlogOf(state)
    const at = yield* Clock.currentTimeMillis
    const health = yield* gatewaysReceive()?.health ?? Effect.succeed([])
    channelStates(health, counts, at).forEach(setGauges)
    return {
      at,
      received: messages.total("recorded") - before.received,
      sent: sends.total("sent") - before.sent,
      backlog: Num.sumAll(
        [...counts.inbox, ...counts.outbox].map(({ stage, count }) => (stage === "queued" ? count : 0))
      )
    } satisfies Sample
  })
  let samples: ReadonlyArray<Sample> = []
  const keep = Effect.map(sample, (next) => (samples = [...samples, next].slice(-samplesKept)))
  yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(Effect.ignore(keep), sampleEveryMs))))

  return {
    startedAt: yield* Clock.currentTimeMillis,
    history: Effect.map(sample, (now) => [...samples, now])
  } satisfies MetricsService
})

/** Every ten seconds it sets the gateway's gauges, and keeps a sample for the console's charts. */
export class Metrics extends Context.Tag("postrider/Metrics")<Metrics, MetricsService>() {
  static readonly layer: Layer.Layer<Metrics, never, State> = Layer.provide(Layer.scoped(Metrics, make), Provided.layer)
}
