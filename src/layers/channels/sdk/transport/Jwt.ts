/** RS256 tokens: checking a platform's, and signing our own. `jose` loads on first use. */
import type { KeyObject } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { ChannelError } from "../../../../schema/Failure.js"
import type { WebhookRequest } from "../../../../services/Adapter.js"
import type { HttpService } from "../../../../services/Http.js"
import { jsonApi } from "../api/JsonApi.js"

type Fields = Readonly<Record<string, unknown>>

export interface JwtRules {
  /** The platform's name, for error messages. */
  readonly platform: string
  /** The address of its JSON Web Key Set, or of the OpenID metadata that names one. */
  readonly keysUrl: string
  readonly issuers: ReadonlyArray<string>
  readonly audiences: ReadonlyArray<string>
}

export interface VerifiedJwt {
  readonly claims: Fields
  /** The key that signed it, as the platform published it. */
  readonly key: Fields
}

/** Checks a request's Bearer token. Undefined if it is not good; a failure if the keys cannot be had. */
export type JwtVerifier = (request: WebhookRequest) => Effect.Effect<VerifiedJwt | undefined, ChannelError>

const jose = Effect.promise(() => import("jose"))

const KeySet = Schema.Struct({ keys: Schema.Array(Schema.Record({ key: Schema.String, value: Schema.Unknown })) })
const KeySetOrMetadata = Schema.Union(KeySet, Schema.Struct({ jwks_uri: Schema.String }))

const skewSeconds = 300
const keysLastMs = 3_600_000
/** Anyone can name a key that we lack, so this bounds the fetches that strangers can cause. */
const refetchAfterMs = 30_000
const retryAfterMs = 2000

/** A verifier that keeps the platform's keys for an hour, and fetches them sooner when a token names a new one. */
export const jwtVerifier = (http: HttpService, rules: JwtRules): Effect.Effect<JwtVerifier> =>
  Effect.map(Effect.makeSemaphore(1), (lock) => {
    const api = jsonApi(http, { platform: rules.platform, baseUrl: "" })
    const fetchKeys = api(KeySetOrMetadata, { method: "GET", path: rules.keysUrl }).pipe(
      Effect.flatMap((found) =>
        "keys" in found ? Effect.succeed(found) : api(KeySet, { method: "GET", path: found.jwks_uri })
      ),
      Effect.mapError(
        ({ message }) => new ChannelError({ kind: "transient", message: `No signing keys to check with: ${message}` })
      )
    )
    let known: { readonly keys: ReadonlyArray<Fields>; readonly at: number } = { keys: [], at: -Infinity }
    let failed: { readonly error: ChannelError; readonly at: number } | undefined

    const find = (kid: string, now: number) =>
      now - known.at < keysLastMs ? known.keys.find((key) => key.kid === kid) : undefined

    const findFresh = Effect.fnUntraced(function* (kid: string) {
      const now = yield* Clock.currentTimeMillis
      if (now - known.at < refetchAfterMs) return find(kid, now)
      if (failed && now - failed.at < retryAfterMs) return yield* failed.error
      const fetched = yield* Effect.either(fetchKeys)
      if (Either.isLeft(fetched)) {
        failed = { error: fetched.left, at: yield* Clock.currentTimeMillis }
        return yield* fetched.left
      }
      known = { keys: fetched.right.keys, at: now }
      return find(kid, now)
    }, lock.withPermits(1))

    return Effect.fnUntraced(function* ({ headers }) {
      const token = /^Bearer (\S+)$/i.exec(headers.authorization ?? "")?.[1]
      if (token === undefined) return undefined
      const { decodeJwt, decodeProtectedHeader, jwtVerify } = yield* jose
      const peek = Option.liftThrowable(() => ({ kid: decodeProtectedHeader(token).kid, iss: decodeJwt(token).iss }))
      const { kid, iss = "" } = Option.getOrUndefined(peek()) ?? {}
      if (kid === undefined || !rules.issuers.includes(iss)) return undefined

      const now = yield* Clock.currentTimeMillis
      const key = find(kid, now) ?? (yield* findFresh(kid))
      if (key === undefined) return undefined
      return yield* Effect.promise(() =>
        jwtVerify(token, key, {
          algorithms: ["RS256"],
          issuer: [...rules.issuers],
          audience: [...rules.audiences],
          requiredClaims: ["exp"],
          clockTolerance: skewSeconds,
          currentDate: new Date(now)
        }).then(
          ({ payload }) => ({ claims: payload, key }),
          () => undefined
        )
      )
    })
  })

/** A token with `claims` that is good for ten minutes, such as the assertion that an OAuth server trades for access. */
export const signJwt = (privateKey: KeyObject, claims: Fields): Effect.Effect<string> =>
  Effect.flatMap(Effect.all([jose, Clock.currentTimeMillis]), ([{ SignJWT }, now]) => {
    const iat = Math.floor(now / 1000)
    const unsigned = new SignJWT({ ...claims, iat, exp: iat + 600 }).setProtectedHeader({ alg: "RS256", typ: "JWT" })
    return Effect.promise(() => unsigned.sign(privateKey))
  })
