import { once } from "node:events"
import { createServer } from "node:http"
import { type AddressInfo, connect } from "node:net"
import { afterEach, expect, it, vi } from "@effect/vitest"
import { Effect } from "effect"
import { openSocket } from "../../../src/channel-message.js"
import { proxyFor } from "../../../src/services/internal/http/Proxy.js"
import * as UndiciHttp from "../../../src/services/internal/http/UndiciHttp.js"
import { eventually } from "../../support/Eventually.js"
import { FakeServer } from "../../support/FakeServer.js"
import { serve } from "../../support/Serve.js"

afterEach(() => vi.unstubAllEnvs())

it.each([
  ["proxy.test:3128", { scheme: "http", host: "proxy.test", port: 3128 }],
  ["http://proxy.test:80/", { port: 80 }],
  ["HTTP://proxy.test", { scheme: "http", port: 1080 }],
  ["https://proxy.test", { scheme: "https", port: 443 }],
  ["socks5h://a%5Cb:p%40ss@[fd00::1]:9", { scheme: "socks5h", host: "fd00::1", username: "a\\b", password: "p@ss" }]
])("reads the proxy %s", (HTTPS_PROXY, proxy) => {
  expect(proxyFor(new URL("https://a.test"), { HTTPS_PROXY })).toMatchObject(proxy)
})

it.each([
  "ftp://proxy.test",
  "http://",
  "ada:SECRET/x@proxy.test",
  "ada:1/SECRET@proxy.test",
  "ada:1#SECRET@proxy.test"
])("refuses the proxy %s, and does not repeat it", (HTTPS_PROXY) => {
  const choose = () => proxyFor(new URL("https://a.test"), { HTTPS_PROXY })
  expect(choose).toThrow(/^(?!.*SECRET).*HTTPS_PROXY should be/)
})

it("an address takes its scheme's variable, in lower case first, and then ALL_PROXY", () => {
  const env = { https_proxy: "lower", HTTPS_PROXY: "upper", http_proxy: "", ALL_PROXY: "all" }
  const chosen = ["https", "wss", "http", "ws"].map((scheme) => proxyFor(new URL(`${scheme}://a.test`), env)?.host)
  expect(chosen).toEqual(["lower", "lower", "all", "all"])
})

it.each([
  ["corp.test", ["corp.test", "chat.corp.test", "chat.corp.test."], ["notcorp.test", "corp.test.other.test"]],
  ["a.test, .CORP.test", ["a.test", "corp.test", "chat.corp.test"], ["b.test"]],
  ["*.corp.test,", ["chat.corp.test"], ["b.test"]],
  ["corp.test:8443", ["corp.test:8443"], ["corp.test"]],
  ["10.0.0.0/8 192.0.2.1 0.2.2 10.0.0.0/99", ["10.2.3.4", "192.0.2.1"], ["11.0.0.1", "192.0.2.2", "a.test"]],
  ["fd00::/8,[2001:db8::1]", ["[fd12::1]", "[2001:db8::1]"], ["[2001:db8::2]", "10.0.0.1"]],
  ["*", ["a.test", "10.0.0.1"], []],
  ["", ["localhost", "127.0.0.2", "[::1]"], ["a.test"]]
])("NO_PROXY=%s", (NO_PROXY, direct, proxied) => {
  const isProxied = (host: string) => proxyFor(new URL(`https://${host}`), { ALL_PROXY: "proxy.test", NO_PROXY })
  expect([...direct, ...proxied].filter(isProxied)).toEqual(proxied)
})

/** A proxy, named in the environment, that answers plain requests itself and leaves each CONNECT to `onConnect`. */
const proxy = (onConnect) =>
  Effect.gen(function* () {
    const asked: Array<string> = []
    const server = createServer((request, response) => {
      asked.push(`${request.method} ${request.url} ${request.headers.host}`)
      response.end("forwarded")
    }).on("connect", (request, client) => {
      asked.push(`CONNECT ${request.url}`)
      onConnect(client.on("error", () => {}))
    })
    yield* Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening"))
    yield* Effect.addFinalizer(() => Effect.sync(() => server.close()))
    for (const name of ["http_proxy", "https_proxy"])
      vi.stubEnv(name, `127.0.0.1:${(server.address() as AddressInfo).port}`)
    vi.stubEnv("no_proxy", "elsewhere.test")
    return asked
  })

it.scopedLive("a plain request is forwarded and a socket is tunnelled, but never those to this machine", () =>
  Effect.gen(function* () {
    const server = yield* serve(new FakeServer(() => ({ body: "direct" })))
    const asked = yield* proxy((client) => {
      client.write("HTTP/1.1 200 OK\r\n\r\n")
      client.pipe(connect(server.port, "127.0.0.1").on("error", () => client.destroy())).pipe(client)
    })
    const http = yield* UndiciHttp.make
    expect((yield* http.request({ method: "GET", url: server.url })).text()).toBe("direct")
    expect((yield* http.request({ method: "GET", url: "http://platform.test:81/a?b" })).text()).toBe("forwarded")
    yield* openSocket({ url: server.wsUrl })
    yield* openSocket({ url: "ws://platform.test:82" })
    expect(asked).toEqual(["GET http://platform.test:81/a?b platform.test:81", "CONNECT platform.test:82"])
  })
)

it.scopedLive.each([
  ["HTTP/1.1 403 Forbidden\r\n\r\n", "it refused the tunnel with 403"],
  ["HTTP/1.1 407 Sign In\r\n\r\n", "it wants a user name and password (407)"],
  ["", "socket hang up"]
])("a proxy's refusal is an outage that names the proxy, case %#", ([answer, reason]) =>
  Effect.gen(function* () {
    yield* proxy((client) => client.end(answer))
    const http = yield* UndiciHttp.make
    const url = "https://platform.test"
    for (const call of [http.request({ method: "POST", url }), openSocket({ url })]) {
      const message = expect.stringContaining(`(https_proxy) failed: ${reason}`)
      expect(yield* Effect.flip(call)).toMatchObject({ kind: "transient", scope: "account", message })
    }
  })
)

it.scopedLive("a socket whose proxy stays silent gives up, and closes its connection", () =>
  Effect.gen(function* () {
    let isClosed = false
    const asked = yield* proxy((client) => client.resume().on("end", () => ((isClosed = true), client.end())))
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] })
    yield* Effect.addFinalizer(() => Effect.sync(() => vi.useRealTimers()))
    const opening = yield* Effect.fork(Effect.flip(openSocket({ url: "wss://platform.test", connectTimeoutMs: 300 })))
    yield* eventually(() => asked.length > 0)
    vi.advanceTimersByTime(300)
    expect((yield* opening).message).toContain("timed out")
    yield* eventually(() => isClosed)
  })
)
