/** Tells the operator of webhooks that fail verification. A wrong secret would otherwise look like a quiet channel. */
import * as Effect from "effect/Effect"
import type { ChannelHealth } from "../../../schema/Events.js"

export interface RefusedWebhooks {
  readonly current: () => ChannelHealth["refusedWebhooks"]
  readonly refused: (advice: string | undefined) => Effect.Effect<void>
  readonly passed: () => void
}

/** Anyone can send such a request, and must not be able to fill the log. */
const logEveryMs = 60_000

const usualAdvice = "If the platform is the sender, the channel's secret is not the one that the platform has."

export const makeRefusedWebhooks = (channel: string, now: () => number): RefusedWebhooks => {
  let current: ChannelHealth["refusedWebhooks"]
  let loggedAt = Number.NEGATIVE_INFINITY
  return {
    current: () => current,
    refused: (advice = usualAdvice) =>
      Effect.suspend(() => {
        const count = (current?.count ?? 0) + 1
        const what = count === 1 ? "A webhook" : `The last ${count} webhooks`
        current = { count, at: now(), message: `${what} failed verification. ${advice}` }
        if (current.at - loggedAt < logEveryMs) return Effect.void
        loggedAt = current.at
        return Effect.logWarning(`${channel}: ${current.message}`)
      }),
    passed: () => {
      current = undefined
    }
  }
}
