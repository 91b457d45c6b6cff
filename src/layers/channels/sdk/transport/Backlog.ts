import * as Effect from "effect/Effect"
import type { Inlet } from "../../../../services/Adapter.js"

/** Events that are not stored yet, from a platform that sends each once and never again. Only a crash loses them. */
export interface Backlog<Raw> {
  /** For a connection that has to be read on while the store is busy. */
  readonly add: (events: ReadonlyArray<Raw>) => void
  readonly isEmpty: () => boolean
  /** An inlet whose `deliver` puts the backlog before each batch, and keeps what could not be stored. */
  readonly before: (inlet: Inlet<Raw>) => Inlet<Raw>
}

const maxWaiting = 10_000

/** Make one for each channel, outside `listen`. It holds the oldest 10,000 events, and logs how many it had to drop. */
export const makeBacklog = <Raw>(): Backlog<Raw> => {
  let waiting: Array<Raw> = []
  let dropped = 0
  const trim = () => {
    dropped += waiting.splice(maxWaiting).length
  }
  const report = Effect.suspend(() => {
    const count = dropped
    dropped = 0
    return count > 0 ? Effect.logError(`Lost ${count} events that came while nothing could be stored`) : Effect.void
  })
  return {
    add: (events) => {
      for (const event of events) waiting.push(event)
      trim()
    },
    isEmpty: () => waiting.length === 0,
    before: (inlet) => ({
      ...inlet,
      deliver: (events, cursor) =>
        Effect.acquireUseRelease(
          Effect.sync(() => waiting.splice(0).concat(events)),
          (batch) => inlet.deliver(batch, cursor),
          (batch, exit) => {
            if (exit._tag === "Failure") waiting = batch.concat(waiting)
            trim()
            return report
          }
        )
    })
  }
}
