import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import type * as Schema from "effect/Schema"
import { ChannelError } from "../../../../schema/Failure.js"
import type { HttpRequest, HttpResponse, HttpService } from "../../../../services/Http.js"
import { isSuccess } from "../../../../services/internal/http/Wire.js"
import type { AccessToken } from "./AccessToken.js"
import { mismatchAt, parseJson } from "./Json.js"
import { kindOfStatus, retryAfterOf } from "./Refusal.js"

export interface ApiRequest extends Omit<HttpRequest, "method" | "url"> {
  /** `POST` if absent. */
  readonly method?: HttpRequest["method"]
  /** What follows the base URL. Build it with `apiPath` if it holds an id. */
  readonly path: string
  /** Undefined values are left out. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>
}

/** A platform's own account of a failure. What it leaves out is taken from the HTTP status and headers. */
export type ApiRefusal = Partial<Pick<ChannelError, "kind" | "message" | "retryAfterMs" | "scope" | "movedTo">>

export interface JsonApiOptions {
  /** The platform's name, for error messages. */
  readonly platform: string
  readonly baseUrl: string
  readonly headers?: Readonly<Record<string, string>>
  /** A token that expires. An `auth` failure gets a new one and one more try. It goes as a Bearer by default. */
  readonly token?: AccessToken
  readonly tokenHeaders?: (token: string) => Readonly<Record<string, string>>
  /**
   * Sees every response, whatever its status; `body` is undefined if it is not JSON. Return a refusal to fail the
   * call, `"accepted"` for an error that means success, or undefined to let the status decide.
   */
  readonly refusal?: (body: unknown, response: HttpResponse) => ApiRefusal | "accepted" | undefined
}

/** Makes one call and decodes its JSON. An accepted call whose answer cannot be read has an `unknown` outcome. */
export type JsonApi = <A, I>(result: Schema.Schema<A, I>, request: ApiRequest) => Effect.Effect<A, ChannelError>

/** A path whose interpolated values stay one segment each: apiPath`/rooms/${id}/send`. */
export const apiPath = (parts: TemplateStringsArray, ...values: ReadonlyArray<string | number>): string =>
  String.raw({ raw: parts }, ...values.map(segment))

// `encodeURIComponent` throws for half of a surrogate pair.
const wellFormed = (value: string | number): string => String(value).replace(/\p{Surrogate}/gu, "\ufffd")

// URL parsers resolve `..` even when it is escaped once.
const segment = (value: string | number): string =>
  value === "." || value === ".." ? value.replaceAll(".", "%252E") : encodeURIComponent(wellFormed(value))

const withQuery = ({ path, query }: ApiRequest): string => {
  if (query === undefined) return path
  const search = new URLSearchParams()
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value))
  return search.size === 0 ? path : `${path}${path.includes("?") ? "&" : "?"}${search.toString()}`
}

// Only these fields are quoted, because an error page may repeat the URL, and a URL may hold a token.
const explanation = (body: unknown): string | undefined => {
  if (!Predicate.isRecord(body)) return undefined
  const said = body.error_description ?? body.message ?? body.description ?? body.error
  return Predicate.isString(said) ? said : explanation(body.error)
}

const bearer = (token: string) => ({ authorization: `Bearer ${token}` })

/** A caller for a platform's JSON API. */
export const jsonApi = (http: HttpService, options: JsonApiOptions): JsonApi => {
  const { platform, baseUrl, token, tokenHeaders = bearer } = options

  const read = <A, I>(result: Schema.Schema<A, I>, response: HttpResponse): Effect.Effect<A, ChannelError> => {
    const { status } = response
    const body = parseJson(response.text())
    const refusal = options.refusal?.(body, response) ?? (isSuccess(status) ? "accepted" : {})
    if (refusal !== "accepted") {
      const said = (refusal.message ?? explanation(body))?.slice(0, 400)
      return new ChannelError({
        kind: refusal.kind ?? kindOfStatus(status),
        message: `${platform} answered ${status}${said ? `: ${said}` : ""}`,
        retryAfterMs: refusal.retryAfterMs ?? retryAfterOf(response),
        scope: refusal.scope,
        movedTo: refusal.movedTo
      })
    }
    return Either.match(ParseResult.decodeUnknownEither(result)(body), {
      onRight: Effect.succeed,
      onLeft: (issue) =>
        new ChannelError({
          kind: "unknown",
          message: `${platform} answered ${status} with a body that cannot be read at ${mismatchAt(issue)}`
        })
    })
  }

  return (result, request) => {
    const url = baseUrl + withQuery(request)
    const attempt = (credentials?: Readonly<Record<string, string>>) => {
      const headers = Object.assign({}, options.headers, credentials, request.headers)
      return Effect.flatMap(http.request({ url, ...request, method: request.method ?? "POST", headers }), (response) =>
        read(result, response)
      )
    }
    return token ? token.use((value) => attempt(tokenHeaders(value))) : attempt()
  }
}
