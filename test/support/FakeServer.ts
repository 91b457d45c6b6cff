/** The loopback HTTP and WebSocket server under every fake platform. It uses plain promises, so any test can drive it. */
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { type WebSocket, WebSocketServer } from "ws"

export interface FakeRequest {
  readonly method: string
  /** Without the query, and still percent-encoded. */
  readonly path: string
  readonly query: URLSearchParams
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly body: Buffer
  readonly at: number
  /** The client's port, which tells connections apart. */
  readonly connection: number
  /** Aborted once the client has gone or has been answered. */
  readonly closed: AbortSignal
  readonly json: <A = Record<string, unknown>>() => A
  /** A multipart or URL-encoded body. */
  readonly form: () => Promise<FormData>
}

export interface FakeReply {
  /** 200 if absent. */
  readonly status?: number
  readonly headers?: Record<string, string>
  readonly json?: unknown
  readonly body?: string | Uint8Array
  /** Takes over after the headers, for a response that stays open. */
  readonly stream?: (response: ServerResponse) => void
}

export type Fault =
  /** Answers this, and the platform never sees the request. */
  | ({ readonly kind: "answer" } & FakeReply)
  /** Drops the connection, and the platform never sees the request. */
  | { readonly kind: "drop" }
  /** Neither answers nor closes, and the platform never sees the request. */
  | { readonly kind: "hang" }
  /** The platform acts on the request, and then its answer is lost. */
  | { readonly kind: "post-then-drop" | "post-then-500" | "post-then-hang" }
  /** The platform acts at once, and answers late. */
  | { readonly kind: "delay"; readonly ms: number }

/** A part of the path, a pattern for it, or a test of the whole request. */
export type Match = string | RegExp | ((request: FakeRequest) => boolean)

const matches = (match: Match, request: FakeRequest) => {
  if (typeof match === "function") return match(request)
  return typeof match === "string" ? request.path.includes(match) : match.test(request.path)
}

/** Waits until `check` gives something truthy, and returns that. */
export const until = async <A>(check: () => A | Promise<A>, timeoutMs = 30_000) => {
  const deadline = performance.now() + timeoutMs
  while (true) {
    const value = await check()
    if (value) return value
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${check.toString()}`)
    await sleep(5)
  }
}

const toRequest = (incoming: IncomingMessage, body: Buffer, closed: AbortSignal): FakeRequest => {
  const url = new URL(incoming.url ?? "/", "http://127.0.0.1")
  const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]))
  return {
    method: incoming.method ?? "GET",
    path: url.pathname,
    query: url.searchParams,
    headers,
    body,
    at: Date.now(),
    connection: incoming.socket.remotePort ?? 0,
    closed,
    json: () => JSON.parse(body.toString()),
    form: () => new Response(body, { headers: { "content-type": headers["content-type"] ?? "" } }).formData()
  }
}

const write = (response: ServerResponse, { status = 200, headers, json, body, stream }: FakeReply) => {
  response.writeHead(status, { ...(json === undefined ? {} : { "content-type": "application/json" }), ...headers })
  if (!stream) return void response.end(json === undefined ? body : JSON.stringify(json))
  response.flushHeaders()
  stream(response)
}

/** Extend it and override `handle` (and `connected`), or pass `handle` in; then `await fake.start()`. */
export class FakeServer {
  /** Every request and socket handshake, oldest first, those that met a fault included. */
  readonly requests: Array<FakeRequest> = []
  readonly sockets = new Set<WebSocket>()
  /** The access tokens that the platform has issued. Clear it to revoke them. */
  readonly tokens = new Set<string>()
  /** Asked about each request that no `failNext` claims, for faults at random. */
  chaos: (request: FakeRequest) => Fault | undefined = () => undefined
  port = 0

  private readonly faults: Array<{ match: Match; fault: Fault; times: number }> = []
  private readonly crashes: Array<unknown> = []
  private readonly upgrades = new WebSocketServer({ noServer: true })
  private readonly server = createServer((incoming, response) => {
    this.serve(incoming, response).catch((error) => {
      if (incoming.complete) this.crashes.push(error)
      response.destroy()
    })
  }).on("upgrade", (incoming, stream, head) => {
    const request = toRequest(incoming, Buffer.alloc(0), new AbortController().signal)
    const fault = this.admit(request)
    const refusal = fault?.kind === "answer" ? fault.status : this.refuseSocket(request)
    stream.on("error", () => stream.destroy())
    if (fault?.kind === "hang") return void stream.resume().on("end", () => stream.destroy())
    if (fault?.kind === "drop") return void stream.destroy()
    if (refusal) return void stream.end(`HTTP/1.1 ${refusal} Refused\r\nContent-Length: 0\r\n\r\n`)
    this.upgrades.handleUpgrade(incoming, stream, head, (socket) => {
      this.sockets.add(socket)
      socket.on("close", () => this.sockets.delete(socket)).on("error", () => socket.terminate())
      this.connected(socket, request)
    })
  })

  constructor(private readonly handler?: (request: FakeRequest) => FakeReply | Promise<FakeReply>) {}

  /** The platform's behaviour. If it throws, `stop` throws that too. */
  protected handle(request: FakeRequest): FakeReply | Promise<FakeReply> {
    return this.handler?.(request) ?? { status: 404 }
  }

  /** A status with which to refuse a WebSocket handshake. */
  protected refuseSocket(_request: FakeRequest): number | undefined {
    return undefined
  }

  protected connected(_socket: WebSocket, _request: FakeRequest): void {}

  protected issueToken(prefix = "") {
    const token = prefix + randomUUID()
    this.tokens.add(token)
    return token
  }

  /** Whether an `Authorization` header has an issued token, under this scheme. */
  protected acceptsToken(authorization: string | undefined, scheme = "Bearer") {
    return authorization?.startsWith(`${scheme} `) === true && this.tokens.has(authorization.slice(scheme.length + 1))
  }

  get url() {
    return `http://127.0.0.1:${this.port}`
  }

  get wsUrl() {
    return `ws://127.0.0.1:${this.port}`
  }

  /** Listens on a free port. After `stop`, it listens on the same one again, with its state kept. */
  async start() {
    await once(this.server.listen(this.port, "127.0.0.1"), "listening")
    this.port = (this.server.address() as AddressInfo).port
    return this
  }

  /** Drops every connection and refuses new ones. */
  async stop() {
    const closed = new Promise((resolve) => this.server.close(resolve))
    this.dropSockets()
    this.server.closeAllConnections()
    await closed
    if (this.crashes.length > 0) throw this.crashes.splice(0)[0]
  }

  /** Cuts every WebSocket, with no closing handshake. */
  dropSockets() {
    for (const socket of this.sockets) socket.terminate()
  }

  /** The next `times` requests that match meet `fault`. A socket handshake can meet `answer`, `drop` or `hang`. */
  failNext(match: Match, fault: Fault, times = 1) {
    this.faults.push({ match, fault, times })
  }

  clearFaults() {
    this.faults.length = 0
  }

  requestsTo(match: Match) {
    return this.requests.filter((request) => matches(match, request))
  }

  private admit(request: FakeRequest): Fault | undefined {
    this.requests.push(request)
    const planned = this.faults.find(({ match, times }) => times > 0 && matches(match, request))
    if (!planned) return this.chaos(request)
    planned.times--
    return planned.fault
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const gone = new AbortController()
    response.on("close", () => gone.abort("closed"))
    const request = toRequest(incoming, await buffer(incoming), gone.signal)
    const fault = this.admit(request)
    if (fault?.kind === "answer") return write(response, fault)
    if (fault?.kind === "drop") return void response.destroy()
    if (fault?.kind === "hang") return

    const reply = await this.handle(request)
    if (fault?.kind === "post-then-drop") return void response.destroy()
    if (fault?.kind === "post-then-500") return write(response, { status: 500, body: "Internal Server Error" })
    if (fault?.kind === "post-then-hang") return
    if (fault?.kind === "delay") await sleep(fault.ms, undefined, { ref: false })
    write(response, reply)
  }
}
