import { unescape } from "node:querystring"
import { Readable } from "node:stream"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Limits } from "../../services/Limits.js"
import { Receive } from "../../services/Receive.js"

type Body = Uint8Array | "too large" | "cut short"

/** Node's own stream is read directly, since a `Stream` would cost more than the rest of the request does. */
const readBody = (request: HttpServerRequest.HttpServerRequest, maxBytes: number): Effect.Effect<Body> => {
  if (request.method === "GET" || request.method === "HEAD") return Effect.succeed(new Uint8Array())
  if (Number(request.headers["content-length"]) > maxBytes) return Effect.succeed("too large")
  return Effect.async((resume) => {
    const source =
      request.source instanceof Readable ? request.source : Readable.from(Stream.toAsyncIterable(request.stream))
    const chunks: Array<Uint8Array> = []
    let size = 0
    const take = (chunk: Uint8Array) => {
      chunks.push(chunk)
      if ((size += chunk.length) <= maxBytes) return
      source.off("data", take).pause()
      resume(Effect.succeed("too large"))
    }
    source
      .on("data", take)
      .on("end", () => resume(Effect.succeed(Buffer.concat(chunks))))
      .on("error", () => resume(Effect.succeed("cut short")))
  })
}

/** Serves every channel's webhook, at `<wherever it is mounted>/<channel>`. Each is verified by its platform's scheme. */
export const webhooks: HttpApp.Default<never, Receive> = Effect.gen(function* () {
  const request = yield* HttpServerRequest.HttpServerRequest
  const { webhookBytes } = yield* Limits
  const body = yield* readBody(request, webhookBytes)
  if (body === "cut short") return HttpServerResponse.text("The body was cut short", { status: 400 })
  if (body === "too large") {
    const headers = { connection: "close" }
    return HttpServerResponse.text(`A webhook's body has at most ${webhookBytes} bytes`, { status: 413, headers })
  }

  const { method, headers, url } = request
  const [path = ""] = url.split("?", 1)
  const channel = unescape(path.split("/").findLast(Boolean) ?? "")
  const query = new URLSearchParams(url.slice(path.length))
  const { status, body: text, contentType } = yield* (yield* Receive).webhook(channel, { method, headers, query, body })
  return status === 204
    ? HttpServerResponse.empty()
    : HttpServerResponse.text(text ?? "", { status, contentType: contentType ?? "text/plain" })
})
