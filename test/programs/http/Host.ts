/** A host program that mounts the gateway's apps under `/bot` on its own server, with a QA platform named `qa`. */
import { createServer } from "node:http"
import { HttpRouter, HttpServer } from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { Effect, Layer, Logger, ManagedRuntime, Redacted } from "effect"
import { Channels, EchoAgent, Limits, MemoryState, Postrider, Schedules } from "postrider"
import { web } from "postrider/channels/web"
import { gatewayApp, Metrics, webhooks } from "postrider/http"
import { onTestFinished } from "vitest"
import { QaPlatform } from "../../../src/programs/testing/qa/QaPlatform.js"
import { clientOf } from "../../support/Served.js"

export const token = "a-token-that-only-this-test-has"

export const chat = { channel: "qa", target: { kind: "direct", id: "chat" } }

export const host = async ({
  agent = EchoAgent.layer(),
  platform = new QaPlatform({ kind: "keyed" }),
  settings = {},
  limits = {},
  schedules = undefined as Record<string, object> | undefined,
  login = undefined as { code: string; expiresAt: number } | undefined
} = {}) => {
  const routes = Effect.map(
    gatewayApp({ token: Redacted.make(token), login: login && { ...login, code: Redacted.make(login.code) } }),
    (app) => HttpRouter.empty.pipe(HttpRouter.mountApp("/bot/webhooks", webhooks), HttpRouter.mountApp("/bot", app))
  )
  const channels = Channels.layer({ qa: platform.channel(settings), pane: web({ token, operators: ["you"] }) })
  const runtime = ManagedRuntime.make(
    Layer.unwrapScoped(Effect.map(routes, HttpServer.serve())).pipe(
      Layer.provide(schedules ? Schedules.layer(schedules) : Layer.empty),
      Layer.provideMerge(Postrider.layer),
      Layer.provideMerge(Metrics.layer),
      Layer.provideMerge(Layer.mergeAll(MemoryState.layer, channels, agent)),
      Layer.provideMerge(NodeHttpServer.layerServer(() => server, { host: "127.0.0.1", port: 0 })),
      Layer.provide([Limits.layer({ drainMs: 50, ...limits }), Logger.remove(Logger.defaultLogger)])
    )
  )
  const server = createServer()
  onTestFinished(() => (server.closeAllConnections(), runtime.dispose()))
  const origin = await runtime.runPromise(HttpServer.addressFormattedWith(Effect.succeed))
  const url = `${origin}/bot`
  return {
    origin,
    url,
    platform,
    call: clientOf((path, init) => fetch(url + path, init), token),
    pane: clientOf((query, init) => fetch(`${url}/webhooks/pane${query}`, init), token),
    texts: (chatId?: string) => platform.visible(chatId).map(({ text }) => text)
  }
}
