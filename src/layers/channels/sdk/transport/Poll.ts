import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { Inlet } from "../../../../services/Adapter.js"

export interface PollPosition {
  /** The newest stored cursor. Sending it to the platform acknowledges only what is stored. */
  readonly cursor: string | undefined
  /** How the last round of this loop went. A first round that does not wait makes the channel healthy at once. */
  readonly previous: "none" | "empty" | "events"
}

export interface PollPage<Raw> {
  readonly events: ReadonlyArray<Raw>
  /** The cursor that covers these events. If absent, the old one stands. */
  readonly cursor?: string | undefined
}

const shortestRoundMs = 50
const longestPauseMs = 1000

/**
 * A `listen` for a platform that is polled: fetch, store, repeat, until either fails. Rounds that come back early with
 * nothing new are spaced out, up to a second apart, so that no server can make the loop spin.
 */
export const poll = <Raw, R>(
  inlet: Inlet<Raw>,
  fetch: (position: PollPosition) => Effect.Effect<PollPage<Raw>, ChannelError, R>
): Effect.Effect<never, ChannelError, R> =>
  Effect.gen(function* () {
    let position: PollPosition = { cursor: yield* inlet.cursor, previous: "none" }
    let roundMs = 0
    while (true) {
      const startedAt = yield* Clock.currentTimeMillis
      const { events, cursor = position.cursor } = yield* fetch(position)
      const hasMoved = cursor !== position.cursor
      yield* inlet.deliver(events, hasMoved ? cursor : undefined)

      const tookMs = Math.max(0, (yield* Clock.currentTimeMillis) - startedAt)
      const hasEvents = events.length > 0
      if (position.previous === "none" || tookMs >= longestPauseMs || (hasEvents && hasMoved)) roundMs = 0
      else if (hasEvents && cursor === undefined) roundMs = shortestRoundMs
      else roundMs = Math.min(longestPauseMs, Math.max(shortestRoundMs, roundMs * 2))
      position = { cursor, previous: hasEvents ? "events" : "empty" }
      if (tookMs < roundMs) yield* Effect.sleep(roundMs - tookMs)
    }
  })
