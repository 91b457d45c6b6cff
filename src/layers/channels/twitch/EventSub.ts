/** One EventSub session: https://dev.twitch.tv/docs/eventsub/handling-websocket-events */
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { ChannelError, type Inlet, Optional, openSocket, readEach } from "../../../channel-message.js"
import type { Helix } from "./Helix.js"

const readFrames = readEach(
  Schema.parseJson(
    Schema.Struct({
      metadata: Schema.Struct({ message_type: Schema.String }),
      payload: Schema.Struct({
        session: Optional.struct({ id: Schema.String, reconnect_url: Optional.text }),
        subscription: Optional.struct({
          id: Schema.String,
          type: Schema.String,
          status: Schema.String,
          condition: Schema.Unknown
        }),
        event: Optional.anything
      })
    })
  ),
  "a frame of Twitch's"
)

const [messages, deletions] = ["channel.chat.message", "channel.chat.message_delete"]

const keepaliveSeconds = 30
/** Twitch requires that a token in use is validated this often. */
const validateEveryMs = 3_600_000

const ended = (why: string) => new ChannelError({ kind: "transient", scope: "account", message: `Twitch ${why}` })

const connect = Effect.fnUntraced(function* (url: string, helix: Helix) {
  const scope = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
  // Twitch closes a socket on which the client sends anything but a pong.
  const options = { url, pingEveryMs: false, idleTimeoutMs: (keepaliveSeconds + 10) * 1000 } as const
  const socket = yield* Scope.extend(openSocket(options), scope)
  const [welcome] = yield* readFrames([yield* socket.next])
  const sessionId = welcome?.payload.session?.id
  if (sessionId === undefined) return yield* ended("sent no welcome")
  yield* socket.heartbeat(validateEveryMs, helix.validate)
  return { sessionId, frames: socket.nextBatch, close: Scope.close(scope, Exit.void) }
})

/** A channel that is gone, or that has banned the bot, does not keep it out of the others. */
const joinAll = Effect.fnUntraced(function* (helix: Helix, channels: ReadonlyArray<string>, session_id: string) {
  const user_id = yield* helix.selfId
  const subscribe = (type: string, broadcaster_user_id: string) =>
    helix.api(Schema.Unknown, {
      path: "/eventsub/subscriptions",
      json: {
        type,
        version: "1",
        condition: { broadcaster_user_id, user_id },
        transport: { method: "websocket", session_id }
      }
    })
  const join = (channel: string) =>
    helix.channelId(channel).pipe(
      Effect.flatMap((id) => Effect.forEach([messages, deletions], (type) => subscribe(type, id))),
      Effect.as([]),
      Effect.catchAll((error) => {
        // The channel was named twice, by login and by id.
        if (error.kind === "conflict") return Effect.succeed([])
        if (error.kind !== "permission" && error.kind !== "not_found") return Effect.fail(error)
        return Effect.succeed([`Cannot join ${channel}. ${error.message}`])
      })
    )
  const wanted = channels.length > 0 ? channels : [user_id]
  const refusals = (yield* Effect.forEach(wanted, join, { concurrency: 8 })).flat()
  if (refusals.length === wanted.length)
    return yield* new ChannelError({ kind: "permission", message: refusals.join("; ") })
  return yield* Effect.forEach(refusals, (refusal) => Effect.logWarning(refusal), { discard: true })
})

/** Hands over the chat events of `channels`, or of the bot's own channel if there are none. */
export const listen = (
  helix: Helix,
  socketUrl: string,
  channels: ReadonlyArray<string>,
  inlet: Inlet<unknown>
): Effect.Effect<never, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    /** Stores the events among some frames, and gives the address to move to, if Twitch names one. */
    const take = Effect.fnUntraced(function* (texts: ReadonlyArray<string>) {
      const frames = yield* readFrames(texts)
      const ofType = (type: string) => frames.filter(({ metadata }) => metadata.message_type === type)
      const revoked = ofType("revocation").flatMap(({ payload }) => payload.subscription ?? [])
      const events = ofType("notification").map(({ payload }) => payload.event)
      yield* inlet.deliver([...events, ...revoked.filter(({ type }) => type === messages)])
      // A ban concerns one channel. Connecting again would only make the bot miss what is said in the others.
      const fatal = revoked.find(({ status }) => status !== "chat_user_banned" || channels.length <= 1)
      if (fatal) return yield* ended(`revoked a subscription: ${fatal.status}`)
      return ofType("session_reconnect")[0]?.payload.session?.reconnect_url
    })

    yield* helix.validate
    let session = yield* connect(`${socketUrl}?keepalive_timeout_seconds=${keepaliveSeconds}`, helix)
    yield* joinAll(helix, channels, session.sessionId)
    yield* inlet.deliver([])
    while (true) {
      const moveTo = yield* Effect.flatMap(session.frames, take)
      if (moveTo === undefined) continue
      // Subscriptions move along. The old socket gets events until the new one is welcomed, so it is read to its end.
      const old = session
      session = yield* connect(moveTo, helix)
      yield* old.close
      yield* take(yield* Effect.orElseSucceed(old.frames, () => []))
    }
  })
