/** Joins rooms beside the sync loop. Over federation, an invitation shows before its room will take the join. */
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  apiPath,
  type ChannelError,
  type ChannelHost,
  type JsonApi,
  parseJson,
  readAs
} from "../../../channel-message.js"
import type { RoomState } from "./Events.js"
import type { Rooms } from "./Rooms.js"

type Done = Effect.Effect<void, ChannelError>

export interface Joins {
  /** `whyNoEncryption` is given if the room is encrypted, and says why the bot cannot encrypt. */
  readonly answerInvitation: (
    roomId: string,
    invitation: RoomState[number] | undefined,
    whyNoEncryption?: string
  ) => Done
  /** Joins the room that `upgrader` has put in the place of another. */
  readonly follow: (roomId: string, upgrader: string) => Done
  /** Stops trying, since the invitation is gone. */
  readonly giveUp: (roomId: string) => Done
}

const Wanted = Schema.Struct({
  /** A server that is in the room. */
  via: Schema.optional(Schema.String),
  /** A stranger has asked, so the bot stays only if the two are alone. */
  isStrangers: Schema.optional(Schema.Boolean),
  until: Schema.Number
})
type Wanted = typeof Wanted.Type
const readWanted = readAs(Wanted)

const prefix = "join/"
const triesForMs = 24 * 3_600_000
const backoff = Schedule.union(Schedule.exponential("500 millis"), Schedule.spaced(Duration.minutes(10)))

/** Takes up the joins that an earlier run left unfinished. */
export const makeJoins: (
  api: JsonApi,
  host: ChannelHost,
  rooms: Rooms
) => Effect.Effect<Joins, ChannelError, Scope.Scope> = Effect.fnUntraced(function* (
  api,
  { store, settings, isAllowed },
  rooms
) {
  const running = yield* FiberMap.make<string>()
  const pairs = settings.senderPolicy === "pairing"

  const toStranger = `I don't know you.${pairs ? " Start a direct chat with me to get a pairing code." : ""}`

  const decline = (roomId: string, reason: string) =>
    Effect.catchIf(
      api(Schema.Unknown, { path: apiPath`/client/v3/rooms/${roomId}/leave`, json: { reason } }),
      ({ kind }) => kind !== "transient" && kind !== "rate_limit" && kind !== "auth",
      (error) => Effect.logWarning(`Could not leave ${roomId}. ${error.message}`)
    )

  const join = Effect.fnUntraced(function* (roomId: string, { via, isStrangers }: Wanted) {
    yield* api(Schema.Unknown, { path: apiPath`/client/v3/join/${roomId}`, query: { via }, json: {} })
    if (isStrangers && !(yield* rooms.get(roomId)).isDirect) yield* decline(roomId, toStranger)
    yield* store.remove(prefix + roomId)
  })

  const keepTrying = (roomId: string, wanted: Wanted) => {
    const waitFor = (error: ChannelError) =>
      Effect.zipRight(
        Effect.logInfo(`Could not join ${roomId} yet. ${error.message}`),
        Effect.sleep(error.retryAfterMs ?? 0)
      )
    return join(roomId, wanted).pipe(
      Effect.tapError(waitFor),
      Effect.retry({
        schedule: backoff,
        while: () => Effect.map(Clock.currentTimeMillis, (now) => now < wanted.until)
      }),
      Effect.catchAll((error) => Effect.logWarning(`Gave up joining ${roomId}. ${error.message}`)),
      FiberMap.run(running, roomId),
      Effect.asVoid
    )
  }

  /** It is stored first, since the sync's cursor is about to move past the reason for it. */
  const want = Effect.fnUntraced(function* (roomId: string, how: Omit<Wanted, "until">) {
    const wanted = { ...how, until: (yield* Clock.currentTimeMillis) + triesForMs }
    yield* store.set(prefix + roomId, JSON.stringify(wanted), triesForMs)
    yield* keepTrying(roomId, wanted)
  })

  for (const [key, text] of yield* store.list(prefix)) {
    const wanted = readWanted(parseJson(text))
    if (wanted) yield* keepTrying(key.slice(prefix.length), wanted)
  }

  return {
    answerInvitation: Effect.fnUntraced(function* (roomId, invitation, whyNoEncryption) {
      // Once it had joined, the bot could not even say why it is silent.
      if (whyNoEncryption !== undefined) {
        yield* Effect.logWarning(`Declined an invitation to ${roomId}, which is encrypted. ${whyNoEncryption}`)
        return yield* decline(roomId, "I cannot use encrypted rooms until my operator sets that up.")
      }
      const inviter = invitation?.sender
      const wanted = readWanted(parseJson((yield* store.get(prefix + roomId)) ?? ""))
      if (inviter !== undefined && (yield* isAllowed(inviter))) return yield* want(roomId, {})
      if (wanted) return yield* want(roomId, wanted)
      // A pairing code can only be given in a room.
      if (pairs && invitation?.content.is_direct) return yield* want(roomId, { isStrangers: true })
      // An invitation that is left open is never shown again, so it could not be accepted once its sender is allowed.
      yield* Effect.logInfo(`Declined an invitation to ${roomId}: ${inviter} is not an allowed user`)
      yield* decline(roomId, toStranger)
    }),
    follow: (roomId, upgrader) => want(roomId, { via: upgrader.slice(upgrader.indexOf(":") + 1) }),
    giveUp: (roomId) => Effect.zipRight(FiberMap.remove(running, roomId), store.remove(prefix + roomId))
  }
})
