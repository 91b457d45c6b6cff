import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import {
  type ChannelError,
  type HttpService,
  type Inlet,
  makeBacklog,
  parseJson,
  readServerEvents
} from "../../../channel-message.js"

/** The daemon sends a keep-alive every 15 s. */
const longestSilenceMs = 50_000

/**
 * The daemon has acknowledged a message to Signal before we see it, and never repeats one. So what the store refuses
 * is kept for the next connection, and hanging up meanwhile leaves newer messages with Signal.
 */
export const makeListener = (
  http: HttpService,
  url: string,
  probe: Effect.Effect<unknown, ChannelError>
): ((inlet: Inlet<unknown>) => Effect.Effect<void, ChannelError>) => {
  const backlog = makeBacklog<unknown>()
  return Effect.fnUntraced(function* (inlet) {
    const store = backlog.before(inlet).deliver([])
    const storeLeftovers = Effect.suspend(() => (backlog.isEmpty() ? Effect.void : store))
    yield* storeLeftovers
    // The stream says nothing until its first keep-alive.
    yield* Effect.zipRight(probe, inlet.alive)
    const news = yield* Queue.sliding<void>(1)
    const reading = readServerEvents(http, { url, timeoutMs: longestSilenceMs }, (events) => {
      backlog.add(events.map(({ data }) => parseJson(data)))
      return news.offer()
    })
    const storing = Effect.forever(Effect.zipRight(news.take, store))
    yield* Effect.ensuring(Effect.raceFirst(reading, storing), Effect.ignore(storeLeftovers))
  })
}
