/** Fetching what was said while nobody listened, on platforms that have history and no cursor. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { Inlet } from "../../../../services/Adapter.js"

import { unlessRefused } from "../api/Refusal.js"

/** How much of a gap is made up for. Older questions have been asked again or given up. */
export const backfillLimits = { ageMs: 24 * 3_600_000, chats: 200, messages: 100 } as const

/** How far the platform's clock may be behind ours. What is read twice is dropped as a duplicate. */
const overlapMs = 60_000

export interface History<Chat, Raw> {
  /** The chats in which something may have been said after `from`, the likeliest first. */
  readonly chats: (from: number) => Effect.Effect<ReadonlyArray<Chat>, ChannelError>
  /** A chat's newest events after `from`, oldest first. */
  readonly missed: (chat: Chat, from: number) => Effect.Effect<ReadonlyArray<Raw>, ChannelError>
}

/** Waits out a rate limit, because starting over would meet it again at the same place. */
const waitingOutRateLimits = <A>(
  read: Effect.Effect<ReadonlyArray<A>, ChannelError>,
  waits = 5
): Effect.Effect<ReadonlyArray<A>, ChannelError> =>
  Effect.catchIf(
    Effect.map(unlessRefused(read), (found) => found ?? []),
    ({ kind }) => kind === "rate_limit" && waits > 0,
    ({ retryAfterMs = 5000 }) => Effect.delay(waitingOutRateLimits(read, waits - 1), retryAfterMs)
  )

/** Delivers what was said after `since`, within the limits. It stores no cursor. */
export const backfill = <Chat, Raw>(
  inlet: Inlet<Raw>,
  history: History<Chat, Raw>,
  since: number
): Effect.Effect<void, ChannelError> =>
  Effect.gen(function* () {
    const from = Math.max(since - overlapMs, (yield* Clock.currentTimeMillis) - backfillLimits.ageMs)
    for (const chat of (yield* waitingOutRateLimits(history.chats(from))).slice(0, backfillLimits.chats)) {
      const events = yield* waitingOutRateLimits(history.missed(chat, from))
      if (events.length > 0) yield* inlet.deliver(events.slice(-backfillLimits.messages))
    }
  })

/** A cursor that is a time: everything said before it has been stored. */
export interface Watermark<Raw> {
  /** Fills the gap since the cursor. A first start has none. Run it once new events can no longer be missed. */
  readonly catchUp: (inlet: Inlet<Raw>) => Effect.Effect<void, ChannelError>
  /** Stores live events. They move the cursor only while no gap lies before them. */
  readonly deliver: (inlet: Inlet<Raw>, events: ReadonlyArray<Raw>) => Effect.Effect<void, ChannelError>
}

/** Make one for each connection. */
export const makeWatermark = <Chat, Raw>(history: History<Chat, Raw>): Watermark<Raw> => {
  let isWhole = false
  return {
    catchUp: Effect.fnUntraced(function* (inlet) {
      const now = yield* Clock.currentTimeMillis
      const since = Number(yield* inlet.cursor)
      if (since > 0) yield* backfill(inlet, history, since)
      yield* inlet.deliver([], String(now))
      isWhole = true
    }),
    deliver: (inlet, events) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => inlet.deliver(events, isWhole ? String(now) : undefined))
  }
}
