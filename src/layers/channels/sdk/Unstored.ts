import * as Effect from "effect/Effect"
import type { Inlet } from "../../../services/Adapter.js"

const maxKept = 10_000

/**
 * For a platform that sends an event once and never again. The inlets that this wraps keep what could not be stored,
 * and put it before the next batch, so only a crash loses it. Make one for each channel, outside `listen`.
 */
export const keepUnstored = <Raw>(): ((inlet: Inlet<Raw>) => Inlet<Raw>) => {
  const kept: Array<Raw> = []
  return (inlet) => ({
    ...inlet,
    deliver: (events, cursor) =>
      Effect.suspend(() => {
        kept.push(...events.slice(0, maxKept - kept.length))
        const batch = [...kept]
        return Effect.map(inlet.deliver(batch, cursor), () => void kept.splice(0, batch.length))
      })
  })
}
