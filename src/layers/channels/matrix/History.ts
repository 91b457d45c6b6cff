import * as Effect from "effect/Effect"
import { apiPath, type ChannelError, type JsonApi } from "../../../channel-message.js"
import { HistoryPage, type RoomEvent } from "./Events.js"

export interface HistoryQuery {
  readonly roomId: string
  /** Where to start reading backwards. The newest event if absent. */
  readonly from?: string | undefined
  readonly to?: string | undefined
  readonly filter: object
  /** Ends the search with the page that holds such an event. */
  readonly isFarEnough: (event: RoomEvent) => boolean
}

const maxPages = 50

/** Reads up to 5,000 of a room's events, newest first. `complete` is false if that did not reach far enough. */
export const readBack = (
  api: JsonApi,
  query: HistoryQuery
): Effect.Effect<{ readonly events: ReadonlyArray<RoomEvent>; readonly complete: boolean }, ChannelError> =>
  Effect.gen(function* () {
    const events: Array<RoomEvent> = []
    let { from } = query
    for (let page = 0; page < maxPages; page++) {
      const { chunk, end } = yield* api(HistoryPage, {
        method: "GET",
        path: apiPath`/client/v3/rooms/${query.roomId}/messages`,
        query: { dir: "b", limit: 100, from, to: query.to, filter: JSON.stringify(query.filter) }
      })
      events.push(...chunk)
      // An empty page is not the end: a filter can empty one. Only a missing `end` is.
      if (end === undefined || end === from || chunk.some(query.isFarEnough)) return { events, complete: true }
      from = end
    }
    return { events, complete: false }
  })
