/** The gateway's own `Http`, straight on undici's `dispatch`. It follows no redirect and repeats no request. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Mailbox from "effect/Mailbox"
import type * as Scope from "effect/Scope"
import type { Dispatcher } from "undici"
import Agent from "undici/lib/dispatcher/agent.js"
import ProxyAgent from "undici/lib/dispatcher/proxy-agent.js"
import type { ChannelError } from "../../schema/Failure.js"
import { Http, type HttpRequest, type HttpResponse, type HttpService } from "../../services/Http.js"
import { proxyFor, publicLookup, requirePublic } from "./Addresses.js"
import { Exchange, type Listener } from "./Exchange.js"
import { toWire, type WireRequest } from "./Wire.js"

const pooling = {
  // A request written to a socket that the server or a NAT has just dropped has an unknown outcome. So idle sockets
  // are closed before the shortest common server limit (5 s), however long the server offers to keep them.
  keepAliveTimeout: 4000,
  keepAliveMaxTimeout: 4000,
  // An exchange has one deadline of its own.
  headersTimeout: 0,
  bodyTimeout: 0
}

const openDispatcher = (proxy: string | undefined, { ca, publicOnly }: HttpRequest): Dispatcher =>
  proxy === undefined
    ? new Agent({ ...pooling, connect: { ca, lookup: publicOnly ? publicLookup : undefined } })
    : new ProxyAgent({ ...pooling, uri: proxy, requestTls: { ca } })

const maxRoutes = 256
const maxUnreadChunks = 16

const prepare = (request: HttpRequest): Effect.Effect<WireRequest, ChannelError> =>
  request.publicOnly ? Effect.tap(toWire(request), (wire) => requirePublic(wire.url)) : toWire(request)

/** A client whose connections close with the scope. */
export const make: Effect.Effect<HttpService, never, Scope.Scope> = Effect.gen(function* () {
  const dispatchers = new Map<string, Dispatcher>()
  // Reading the environment is slow, so the way to each origin is remembered.
  const routes = new Map<string, Dispatcher>()
  yield* Effect.addFinalizer(() => Effect.promise(() => Promise.all([...dispatchers.values()].map((d) => d.destroy()))))

  const dispatcherFor = (request: HttpRequest, url: URL, origin: string): Dispatcher => {
    const trust = request.publicOnly || request.ca ? ` ${request.publicOnly} ${request.ca}` : ""
    const known = routes.get(origin + trust)
    if (known) return known
    const proxy = proxyFor(url)
    const dispatcher = dispatchers.get(proxy + trust) ?? openDispatcher(proxy, request)
    dispatchers.set(proxy + trust, dispatcher)
    if (routes.size >= maxRoutes) routes.clear()
    routes.set(origin + trust, dispatcher)
    return dispatcher
  }

  const start = (request: HttpRequest, { url, headers, body }: WireRequest, listener: Listener): Exchange => {
    const exchange = new Exchange(request, url, listener)
    const { origin } = url
    const options = { origin, path: url.pathname + url.search, method: request.method, headers, body }
    try {
      dispatcherFor(request, url, origin).dispatch(options, exchange)
    } catch (error) {
      exchange.onResponseError(undefined, error)
    }
    return exchange
  }

  return {
    request: (request) =>
      Effect.flatMap(prepare(request), (wire) =>
        Effect.async<HttpResponse, ChannelError>((resume) => {
          const exchange = start(request, wire, {
            end: (response) => resume(Effect.succeed(response)),
            fail: (error) => resume(Effect.fail(error))
          })
          return Effect.sync(() => exchange.abort())
        })
      ),

    stream: Effect.fnUntraced(function* (request, onChunk) {
      const wire = yield* prepare(request)
      const inbox = yield* Mailbox.make<Uint8Array | HttpResponse, ChannelError>()
      let unread = 0
      const listener: Listener = {
        chunk: (bytes) => {
          if (++unread >= maxUnreadChunks) exchange.pause()
          inbox.unsafeOffer(bytes)
        },
        end: (response) => inbox.unsafeOffer(response),
        fail: (error) => inbox.unsafeDone(Exit.fail(error))
      }
      const exchange: Exchange = yield* Effect.acquireRelease(
        Effect.sync(() => start(request, wire, listener)),
        (open) => Effect.sync(() => open.abort())
      )
      while (true) {
        const next = yield* Effect.catchTag(inbox.take, "NoSuchElementException", Effect.die)
        if (!(next instanceof Uint8Array)) return next
        yield* onChunk(next)
        if (--unread === 0) exchange.resume()
      }
    }, Effect.scoped)
  }
})

/** One client for every channel. Without it, each channel opens its own. */
export const layer: Layer.Layer<Http> = Layer.scoped(Http, make)
