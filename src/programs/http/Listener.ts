import type { RequestListener } from "node:http"
import * as HttpMiddleware from "@effect/platform/HttpMiddleware"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type AppServices, type GatewayAppOptions, gatewayApp } from "./GatewayApp.js"
import { webhooks } from "./Webhooks.js"

/** All of the gateway's routes, for Node's server. No request is traced or logged, since a URL may hold a secret. */
export const makeListener: (
  options: GatewayAppOptions
) => Effect.Effect<RequestListener, never, AppServices | Scope.Scope> = Effect.fnUntraced(function* (options) {
  const rest = yield* gatewayApp(options)
  const app = Effect.flatMap(HttpServerRequest.HttpServerRequest, ({ url }) =>
    url.startsWith("/webhooks/") ? webhooks : rest
  )
  return yield* HttpMiddleware.withTracerDisabledWhenEffect(
    NodeHttpServer.makeHandler(Effect.tapDefect(app, (cause) => Effect.logError("A request failed", cause))),
    () => true
  )
})
