/** One connection to one relay: NIP-01, with NIP-42 when the relay asks for it. */
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  type DeliveryFailureKind,
  makeCorrelator,
  openSocket,
  parseJson,
  postsNothing,
  readAs
} from "../../../channel-message.js"
import { type Keys, kinds, NostrEvent } from "./Keys.js"

const readFrame = readAs(
  Schema.Union(
    Schema.Tuple(Schema.Literal("EVENT"), Schema.String, NostrEvent),
    Schema.Tuple([Schema.Literal("OK"), Schema.String, Schema.Boolean], Schema.String),
    Schema.Tuple([Schema.Literal("EOSE", "CLOSED", "AUTH"), Schema.String], Schema.Unknown)
  )
)

/** An open connection. */
export interface Relay {
  /** Answers the relay's challenge, if it has sent one. A failure is only logged, since the relay may not need it. */
  readonly signIn: Effect.Effect<void>
  readonly publish: (event: NostrEvent) => Effect.Effect<void, ChannelError>
  /** The stored events that match. */
  readonly query: (filter: object) => Effect.Effect<ReadonlyArray<NostrEvent>, ChannelError>
  /** Like `query`, and events that match from then on come out of `arrivals`. */
  readonly follow: (filter: object) => Effect.Effect<ReadonlyArray<NostrEvent>, ChannelError>
  /** At least one event. It fails once the connection or the subscription has ended. */
  readonly arrivals: Effect.Effect<Iterable<NostrEvent>, ChannelError>
}

/** NIP-01's prefixes. `error:` is the relay's own trouble, and is no reason to give up. */
const prefixes: ReadonlyArray<readonly [string, DeliveryFailureKind]> = [
  ["rate-limited:", "rate_limit"],
  ["invalid:", "invalid_payload"],
  ["error:", "transient"]
]

const answerWithinMs = 10_000
const mostStored = 1000
const followed = "follow"

/** Connects. `publicOnly` is for an address that someone else has listed. */
export const openRelay = (
  url: string,
  keys: Keys,
  publicOnly = false
): Effect.Effect<Relay, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const { host } = new URL(url)
    const socket = yield* openSocket({ url, publicOnly, maxFrameBytes: 512 * 1024 })
    // An answer is the reason for a refusal, or undefined.
    const answers = yield* makeCorrelator<string | undefined>(host)
    const stored = new Map<string, Array<NostrEvent>>()
    const live = yield* Mailbox.make<NostrEvent, ChannelError>(mostStored)
    const ended = yield* Deferred.make<never, ChannelError>()
    let challenge: string | undefined
    const refusal = (reason: string) =>
      new ChannelError({
        kind: prefixes.find(([prefix]) => reason.startsWith(prefix))?.[1] ?? "permission",
        message: `${host} refused: ${reason.slice(0, 200)}`
      })

    const route = (frame: ReturnType<typeof readFrame>): Effect.Effect<unknown> => {
      if (frame === undefined) return Effect.void
      if (frame[0] === "OK") {
        const [, id, isAccepted, reason = ""] = frame
        return answers.answer(id, isAccepted || reason.startsWith("duplicate:") ? undefined : reason)
      }
      const events = stored.get(frame[1])
      if (frame[0] === "EVENT") {
        if (events && events.length < mostStored) events.push(frame[2])
        return !events && frame[1] === followed ? live.offer(frame[2]) : Effect.void
      }
      const [type, id, reason = ""] = frame
      if (type === "AUTH") challenge = id
      else if (stored.delete(id)) return answers.answer(id, type === "EOSE" ? undefined : String(reason))
      else if (type === "CLOSED" && id === followed) return live.fail(refusal(String(reason)))
      return Effect.void
    }
    yield* Effect.flatMap(socket.next, (text) => route(readFrame(parseJson(text)))).pipe(
      Effect.forever,
      Effect.catchAll((error) => Effect.zipRight(live.fail(error), Deferred.fail(ended, error))),
      Effect.forkScoped
    )

    const unanswered = Effect.mapError(ended, ({ message }) => new ChannelError({ kind: "unknown", message }))
    const ask = (id: string, frame: ReadonlyArray<unknown>) =>
      answers.request(id, Effect.zipRight(socket.sendJson(frame), unanswered), answerWithinMs)

    /** Gives the reason if the relay refuses. */
    const answerChallenge = Effect.fnUntraced(function* (challenge: string) {
      const proof = keys.sign({
        kind: kinds.auth,
        created_at: Math.floor((yield* Clock.currentTimeMillis) / 1000),
        tags: Object.entries({ relay: url, challenge }),
        content: ""
      })
      return yield* postsNothing(ask(proof.id, ["AUTH", proof]))
    })

    /** Signing in tells a relay who we are, so it is done only once the relay refuses a request without it. */
    const withSignIn = Effect.fnUntraced(function* (request: Effect.Effect<string | undefined, ChannelError>) {
      let reason = yield* request
      if (reason?.startsWith("auth-required:") && challenge !== undefined)
        reason = (yield* answerChallenge(challenge)) ?? (yield* request)
      if (reason !== undefined) yield* refusal(reason)
    })

    const subscribe = (id: string, filter: object) => {
      const events: Array<NostrEvent> = []
      const collect = Effect.sync(() => stored.set(id, events))
      return postsNothing(Effect.as(withSignIn(Effect.zipRight(collect, ask(id, ["REQ", id, filter]))), events))
    }

    return {
      signIn: Effect.suspend(() =>
        challenge === undefined ? Effect.succeed(undefined) : answerChallenge(challenge)
      ).pipe(
        Effect.flatMap((reason) => (reason === undefined ? Effect.void : refusal(reason))),
        Effect.catchAll(({ message }) => Effect.logWarning(`Could not sign in to a Nostr relay. ${message}`))
      ),
      publish: (event) => withSignIn(ask(event.id, ["EVENT", event])),
      query: (filter) =>
        Effect.suspend(() => {
          const id = answers.nextId()
          return Effect.zipLeft(subscribe(id, filter), Effect.ignore(socket.sendJson(["CLOSE", id])))
        }),
      follow: (filter) => subscribe(followed, filter),
      arrivals: Effect.map(live.takeAll, ([events]) => events)
    }
  })

/** What is in doubt comes first, and then what another try may mend. */
const precedence: ReadonlyArray<DeliveryFailureKind> = ["unknown", "rate_limit", "transient"]

/** One failure for several relays. It is a chat's alone, since each person has relays of their own. */
export const worstOf = (errors: ReadonlyArray<ChannelError>): ChannelError => {
  const found = errors.map(({ kind }) => kind)
  const [kind = "transient"] = [...precedence.filter((first) => found.includes(first)), ...found]
  return new ChannelError({
    // A relay's 401 says nothing of our key, and must not hold up every chat.
    kind: kind === "auth" ? "permission" : kind,
    message: errors.map(({ message }) => message).join("; ")
  })
}
