import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { ChannelError } from "../../../../schema/Failure.js"

export interface IssuedToken {
  readonly value: string
  /** If absent, the token is used until the platform refuses it. */
  readonly expiresInMs?: number | undefined
}

/** A token that the platform issues, and that expires. */
export interface AccessToken {
  readonly get: Effect.Effect<string, ChannelError>
  /** Runs `call` with the token. After an `auth` failure, which posted nothing, it runs once more with a new one. */
  readonly use: <A, R>(call: (token: string) => Effect.Effect<A, ChannelError, R>) => Effect.Effect<A, ChannelError, R>
}

const renewAheadMs = 30_000

/** Without a token nothing was posted, and no chat can be served. */
const asOutage = ({ kind, message, retryAfterMs }: ChannelError): ChannelError =>
  new ChannelError({
    kind: kind === "rate_limit" ? kind : kind === "unknown" || kind === "transient" ? "transient" : "auth",
    message,
    retryAfterMs,
    scope: "account"
  })

/** Keeps the token that `issue` gets. Callers that need a new one at the same time share one request and its outcome. */
export const cachedToken = (issue: Effect.Effect<IssuedToken, ChannelError>): Effect.Effect<AccessToken> =>
  Effect.map(Effect.makeSemaphore(1), (lock) => {
    let latest: Either.Either<{ readonly value: string; readonly renewAt: number }, ChannelError> | undefined

    const request = Effect.gen(function* () {
      const askedAt = yield* Clock.currentTimeMillis
      const { value, expiresInMs = Infinity } = yield* Effect.mapError(issue, asOutage)
      return { value, renewAt: askedAt + expiresInMs - Math.min(renewAheadMs, expiresInMs / 2) }
    })

    const current = Effect.gen(function* () {
      const seen = latest
      if (seen && Either.isRight(seen) && seen.right.renewAt > (yield* Clock.currentTimeMillis)) return seen.right
      return yield* lock.withPermits(1)(
        Effect.gen(function* () {
          if (latest === undefined || latest === seen) latest = yield* Effect.either(request)
          return yield* latest
        })
      )
    })

    const get = Effect.map(current, (token) => token.value)

    return {
      get,
      use: (call) =>
        Effect.flatMap(current, (token) =>
          Effect.catchIf(
            call(token.value),
            (error) => error.kind === "auth",
            () => {
              if (latest && Either.getOrUndefined(latest) === token) latest = undefined
              return Effect.flatMap(get, call)
            }
          )
        )
    }
  })
