/** The bot's own reactions. */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import { apiPath, type ChannelError, type JsonApi } from "../../../channel-message.js"
import { isSameEmoji } from "./Buttons.js"
import { RelationsPage, type RoomEvent } from "./Events.js"
import { type PostTo, redact } from "./Post.js"

/** Sees to it that the bot has each of `add` on a message, and none of `remove`. It is safe to repeat. */
export type ChangeReactions = (
  roomId: string,
  eventId: string,
  change: { readonly add?: ReadonlyArray<string>; readonly remove?: ReadonlyArray<string> }
) => Effect.Effect<void, ChannelError>

const maxPages = 20

export const makeReactions = (
  api: JsonApi,
  postTo: PostTo,
  self: Effect.Effect<string, ChannelError>
): ChangeReactions => {
  const ownReactions = Effect.fnUntraced(function* (roomId: string, eventId: string) {
    const bot = yield* self
    const path = apiPath`/client/v1/rooms/${roomId}/relations/${eventId}/m.annotation`
    const own: Array<RoomEvent> = []
    let from: string | undefined
    for (let page = 0; page < maxPages && (page === 0 || from !== undefined); page++) {
      const { chunk, next_batch } = yield* api(RelationsPage, { method: "GET", path, query: { from, limit: 100 } })
      own.push(...chunk.filter(({ sender }) => sender === bot))
      from = next_batch
    }
    return own
  })

  return Effect.fnUntraced(function* (roomId, eventId, { add = [], remove = [] }) {
    const own = yield* ownReactions(roomId, eventId)
    const showing = (emoji: string) => own.filter(({ content }) => isSameEmoji(emoji, content["m.relates_to"]?.key))
    for (const { event_id } of remove.flatMap(showing)) yield* redact(api, roomId, event_id)
    for (const key of add.filter((emoji) => showing(emoji).length === 0)) {
      const { post } = yield* postTo(roomId)
      yield* Effect.catchIf(
        post("m.reaction", randomUUID(), { "m.relates_to": { rel_type: "m.annotation", event_id: eventId, key } }),
        ({ kind }) => kind === "conflict",
        () => Effect.void
      )
    }
  })
}

/** Gives a message the reactions that stand for its buttons, in place of those that it `had`. */
export type ShowButtons = (
  roomId: string,
  eventId: string,
  wanted: ReadonlyArray<string>,
  had: ReadonlyArray<string>
) => Effect.Effect<void>

/**
 * The message is on screen by now, and says how to answer without its buttons, so a failure here fails nothing. Each
 * reaction counts against the rate limit. Those that it holds back follow in the background, until the next change.
 */
export const makeShowButtons: (change: ChangeReactions) => Effect.Effect<ShowButtons, never, Scope.Scope> =
  Effect.fnUntraced(function* (change) {
    const heldBack = yield* FiberMap.make<string>()
    return Effect.fnUntraced(function* (roomId, eventId, wanted, had) {
      if (wanted.length + had.length === 0) return
      const attempt = change(roomId, eventId, { add: wanted, remove: had.filter((emoji) => !wanted.includes(emoji)) })
      const recover = ({ kind, message, retryAfterMs = 1000 }: ChannelError): Effect.Effect<void> =>
        kind === "rate_limit"
          ? Effect.catchAll(Effect.delay(attempt, retryAfterMs), recover)
          : Effect.logWarning(`Could not change the reactions that stand for buttons. ${message}`)
      yield* FiberMap.remove(heldBack, eventId)
      yield* Effect.catchAll(attempt, (error) => FiberMap.run(heldBack, eventId, Effect.interruptible(recover(error))))
    })
  })
