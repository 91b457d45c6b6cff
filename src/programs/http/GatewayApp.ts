import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import { type Condition, causeOf } from "../../schema/Health.js"
import { Channels } from "../../services/Channels.js"
import { redactRequestSpan } from "../../services/internal/http/RequestSpan.js"
import { unlessClientLeft } from "../../services/internal/http/Uploads.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { makeStoreCheck } from "../health/StoreCheck.js"
import type { AppServices } from "./AppServices.js"
import { consolePage } from "./ConsolePage.js"
import { bears, isCrossSite } from "./Guard.js"
import { Metrics } from "./Metrics.js"
import { refuse, storeProblem } from "./Problem.js"
import { prometheusText } from "./Prometheus.js"
import { channelStatuses, channelsWork } from "./Status.js"

export interface GatewayAppOptions {
  /** The bearer token that opens everything but `/healthz`. */
  readonly token: Redacted.Redacted
  /** A code that the console, opened at `#login=<code>`, trades for the token. It works once. */
  readonly login?: { readonly code: Redacted.Redacted; readonly expiresAt: number } | undefined
}

const everyAnswer = { "cache-control": "no-store", "x-content-type-options": "nosniff" }

const health = (checkStore: Effect.Effect<Condition>, isTrusted: boolean) =>
  Effect.gen(function* () {
    const storeFailure = causeOf(yield* checkStore)
    const ok = storeFailure === undefined && (yield* channelsWork)
    // The channels' counts are in the store.
    const causes = isTrusted && (storeFailure === undefined ? { channels: yield* channelStatuses } : { storeFailure })
    return HttpServerResponse.unsafeJson({ ok, ...causes }, { status: ok ? 200 : 503 })
  })

const metrics = Effect.map(prometheusText, (text) =>
  HttpServerResponse.text(text, { contentType: "text/plain; version=0.0.4; charset=utf-8" })
)

/** Makes the app that serves the console, `/api`, `/metrics` and `/healthz`, wherever it is mounted. */
export const gatewayApp: (
  options: GatewayAppOptions
) => Effect.Effect<HttpApp.Default, never, AppServices | Scope.Scope> = Effect.fnUntraced(function* ({ token, login }) {
  const context = yield* Effect.context<AppServices | Scope.Scope>()
  const page = yield* Effect.cached(consolePage)
  const api = yield* Effect.promise(() => import("./api/ApiApp.js")).pipe(
    Effect.flatMap(({ makeApiApp }) => makeApiApp),
    Effect.provide(context),
    Effect.cached
  )
  const checkStore = yield* makeStoreCheck(yield* State)
  let unusedLogin = login

  const route = Effect.fnUntraced(function* (request: HttpServerRequest.HttpServerRequest) {
    const [path = ""] = request.url.split("?", 1)
    if (isCrossSite(request)) return refuse("cross_site", "Pages of other sites may not call this gateway")
    const isTrusted = bears(request, token)
    if (path === "/healthz") return yield* health(checkStore, isTrusted)
    if (path === "/" || path === "") {
      // A browser cannot add a header to a page load, so the refusal itself is the page that asks for the token.
      const shell = yield* Effect.uninterruptible(page)
      if (isTrusted) return shell
      return HttpServerResponse.setHeader(HttpServerResponse.setStatus(shell, 401), "www-authenticate", "Bearer")
    }
    const now = yield* Clock.currentTimeMillis
    if (path === "/login" && unusedLogin && now < unusedLogin.expiresAt && bears(request, unusedLogin.code)) {
      unusedLogin = undefined
      return HttpServerResponse.unsafeJson({ token: Redacted.value(token) })
    }
    if (!isTrusted) return refuse("unauthorized", "Send the gateway's token, as Authorization: Bearer <token>")
    return yield* path === "/metrics" ? metrics : Effect.flatten(Effect.uninterruptible(api))
  })

  return HttpServerRequest.HttpServerRequest.pipe(
    Effect.zipLeft(redactRequestSpan),
    Effect.flatMap(route),
    Effect.catchTag("StoreError", (error) => refuse("unavailable", storeProblem(error).message)),
    Effect.map(HttpServerResponse.setHeaders(everyAnswer)),
    unlessClientLeft,
    Effect.provide(Context.pick(Send, Receive, Lifecycle, State, Channels, Metrics)(context))
  )
})
