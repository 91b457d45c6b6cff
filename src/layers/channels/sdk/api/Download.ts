import * as Effect from "effect/Effect"
import { ChannelError } from "../../../../schema/Failure.js"
import type { HttpRequest, HttpService } from "../../../../services/Http.js"
import { isSuccess } from "../../../../services/internal/http/Wire.js"
import type { AccessToken } from "./AccessToken.js"
import { postsNothing, refusalOf } from "./Refusal.js"

export type DownloadRequest = Pick<HttpRequest, "url" | "headers" | "timeoutMs" | "publicOnly" | "ca"> & {
  readonly maxBytes: number
  /** A token that expires. It goes as a Bearer, and an `auth` failure gets a new one and one more try. */
  readonly token?: AccessToken
}

const maxRedirects = 5

const followRedirects = (
  http: HttpService,
  request: Omit<DownloadRequest, "token">
): Effect.Effect<Uint8Array, ChannelError> =>
  Effect.gen(function* () {
    let hop: HttpRequest = { timeoutMs: 120_000, ...request, method: "GET" }
    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      const response = yield* postsNothing(http.request(hop))
      const { status, headers } = response
      if (status === 202) return yield* new ChannelError({ kind: "conflict", message: "The file is not ready yet" })
      if (isSuccess(status)) return response.bytes
      const next = status < 400 && headers.location ? URL.parse(headers.location, hop.url) : null
      if (next === null) return yield* postsNothing(refusalOf(response, `The download was refused with ${status}`))
      const isSameOrigin = next.origin === new URL(hop.url).origin
      hop = { ...hop, url: next.href, ...(isSameOrigin ? {} : { headers: undefined, ca: undefined, publicOnly: true }) }
    }
    return yield* new ChannelError({ kind: "not_found", message: "The download was redirected too many times" })
  })

/**
 * Fetches a file, and fails with `invalid_payload` at `maxBytes`. A redirect to another origin is followed without the
 * headers, which may hold a token, and only to a public address. A 202 has no file, and fails with `conflict`.
 */
export const download = (
  http: HttpService,
  { token, ...request }: DownloadRequest
): Effect.Effect<Uint8Array, ChannelError> =>
  token
    ? token.use((value) =>
        followRedirects(http, { ...request, headers: { ...request.headers, authorization: `Bearer ${value}` } })
      )
    : followRedirects(http, request)

/** `download` for a URL that came in a message: no credentials, and no private address but below the configured `root`. */
export const downloadPublic = (
  http: HttpService,
  url: string,
  maxBytes: number,
  root?: string
): Effect.Effect<Uint8Array, ChannelError> =>
  download(http, {
    url,
    maxBytes,
    publicOnly: root === undefined || !URL.parse(url)?.href.startsWith(new URL(`${root}/`).href)
  })
