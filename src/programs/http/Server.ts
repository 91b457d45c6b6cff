import { once } from "node:events"
import { createServer, type RequestListener, type Server } from "node:http"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import { ConfigError, describe } from "../../schema/Failure.js"
import type { AppServices } from "./AppServices.js"
import type { GatewayAppOptions } from "./GatewayApp.js"

interface Address {
  readonly host: string
  readonly port: number
}

/** How long requests under way have to finish at shutdown. Event streams never would. */
const closingMs = 1000

/** A load balancer keeps an idle connection for 60 seconds. If we closed it first, its next request would get a 502. */
const keepAliveTimeout = 75_000

const listen = (server: Server, { host, port }: Address) =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: () => once(server.listen(port, host), "listening"),
      catch: (error) =>
        new ConfigError({
          message: `http: cannot listen on ${host}:${port}: ${describe(error)}. Change http.host or http.port.`
        })
    }),
    () =>
      Effect.async<void>((resume) => {
        const late = setTimeout(() => server.closeAllConnections(), closingMs)
        server.close(() => resume(Effect.sync(() => clearTimeout(late))))
      })
  )

/** An address at which this machine reaches the server. */
const urlOf = (server: Server): string => {
  const bound = server.address()
  if (bound === null || typeof bound === "string") throw new Error("The server has no port")
  const host = bound.address === "0.0.0.0" || bound.address === "::" ? "127.0.0.1" : bound.address
  return `http://${host.includes(":") ? `[${host}]` : host}:${bound.port}`
}

/** Listens for as long as the scope lasts, and gives the address. The routes load with the first request. */
export const serveHttp: (
  address: Address,
  options: GatewayAppOptions
) => Effect.Effect<string, ConfigError, AppServices | Scope.Scope> = Effect.fnUntraced(function* (address, options) {
  const run = Runtime.runPromise(yield* Effect.runtime<AppServices | Scope.Scope>())
  const load = async () => run((await import("./Listener.js")).makeListener(options))
  let listener: Promise<RequestListener> | undefined
  const server = createServer({ keepAliveTimeout }, (request, response) => {
    listener ??= load()
    listener.then(
      (handle) => handle(request, response),
      (error) =>
        run(Effect.logError(`The HTTP routes failed to load: ${describe(error)}`)).then(() => response.destroy())
    )
  })
  yield* listen(server, address)
  return urlOf(server)
})
