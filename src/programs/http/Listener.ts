import type { RequestListener } from "node:http"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpMiddleware from "@effect/platform/HttpMiddleware"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import type { HttpServerResponse } from "@effect/platform/HttpServerResponse"
import * as HttpTraceContext from "@effect/platform/HttpTraceContext"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { toServerResponse } from "@effect/platform-node/NodeHttpServerRequest"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { HookTable } from "../senders/hooks/HookTable.js"
import type { AppServices } from "./AppServices.js"
import { type GatewayAppOptions, gatewayApp } from "./GatewayApp.js"
import { signedHooks, webhooks } from "./Webhooks.js"

/**
 * Writes an answer without waiting for it to leave. Effect's server would wait, and for an answer that is queued behind
 * another on a pipelined connection, Node never reports that the connection has closed.
 */
const write = (request: HttpServerRequest.HttpServerRequest, { status, headers, body }: HttpServerResponse) => {
  if (body._tag === "Uint8Array" || (body._tag === "Raw" && typeof body.body === "string"))
    toServerResponse(request).writeHead(status, headers).end(body.body)
}

/**
 * All of the gateway's routes, for Node's server. No request has a span or is logged, since a URL may hold a secret.
 * What a caller of the API sends goes on in the trace that its `traceparent` header names.
 */
export const makeListener: (
  options: GatewayAppOptions
) => Effect.Effect<RequestListener, never, AppServices | Scope.Scope> = Effect.fnUntraced(function* (options) {
  const routes = yield* gatewayApp(options)
  const rest = Effect.flatMap(HttpServerRequest.HttpServerRequest, ({ headers }) =>
    Option.match(HttpTraceContext.w3c(headers), {
      onNone: () => routes,
      onSome: (caller) => Effect.withParentSpan(routes, caller)
    })
  )
  // `doctor` listens too, and has no hooks.
  const hooks = Option.match(yield* Effect.serviceOption(HookTable), {
    onNone: () => rest,
    onSome: (table) => Effect.provideService(signedHooks, HookTable, table)
  })
  const appFor = (url: string): HttpApp.Default<never, AppServices> => {
    if (!url.startsWith("/webhooks/")) return rest
    return /^\/webhooks\/hooks\/[^/?]+\/?(\?|$)/.test(url) ? hooks : webhooks
  }
  const app = Effect.flatMap(HttpServerRequest.HttpServerRequest, (request) =>
    Effect.tap(appFor(request.url), (response) => write(request, response))
  )
  return yield* HttpMiddleware.withTracerDisabledWhenEffect(
    NodeHttpServer.makeHandler(Effect.tapDefect(app, (cause) => Effect.logError("A request failed", cause))),
    () => true
  )
})
