import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  type ChannelError,
  type HttpService,
  type JsonApi,
  jsonApi,
  Optional,
  readAs
} from "../../../channel-message.js"

const readError = readAs(
  Schema.Struct({
    errcode: Schema.String,
    error: Optional.text,
    retry_after_ms: Optional.number
  })
)

// https://spec.matrix.org/latest/client-server-api/#common-error-codes. For the rest, the status says enough.
const refusals: Readonly<Record<string, ApiRefusal>> = {
  M_LIMIT_EXCEEDED: { kind: "rate_limit", scope: "account" },
  M_UNKNOWN_TOKEN: { kind: "auth" },
  M_MISSING_TOKEN: { kind: "auth" },
  M_USER_DEACTIVATED: { kind: "auth" },
  M_USER_SUSPENDED: { kind: "auth" },
  M_DUPLICATE_ANNOTATION: { kind: "conflict" }
}

/** A caller for everything below a homeserver's `/_matrix`. */
export const matrixApi = (http: HttpService, homeserver: string, headers: Readonly<Record<string, string>>): JsonApi =>
  jsonApi(http, {
    platform: "Matrix",
    baseUrl: `${homeserver}/_matrix`,
    headers,
    refusal: (body, { status }) => {
      const error = status >= 400 ? readError(body) : undefined
      if (error === undefined) return undefined
      const message = `${error.errcode} ${error.error ?? ""}`.trim()
      return { message, retryAfterMs: error.retry_after_ms, ...refusals[error.errcode] }
    }
  })

/** Undefined if the homeserver itself says that there is no such thing. A proxy's 404 does not say that. */
export const ifFound = <A>(call: Effect.Effect<A, ChannelError>): Effect.Effect<A | undefined, ChannelError> =>
  Effect.catchIf(
    call,
    ({ kind, message }) => kind === "not_found" && message.includes("M_NOT_FOUND"),
    () => Effect.succeed(undefined)
  )
