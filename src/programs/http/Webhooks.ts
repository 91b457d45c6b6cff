import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Limits } from "../../services/Limits.js"
import { Receive } from "../../services/Receive.js"

/** Serves every channel's webhook, at `<wherever it is mounted>/<channel>`. Each is verified by its platform's scheme. */
export const webhooks: HttpApp.Default<never, Receive> = Effect.gen(function* () {
  const request = yield* HttpServerRequest.HttpServerRequest
  const { webhookBytes } = yield* Limits
  const tooLarge = HttpServerResponse.text(`A webhook's body has at most ${webhookBytes} bytes`, { status: 413 })
  if (Number(request.headers["content-length"]) > webhookBytes) return tooLarge

  const chunks: Array<Uint8Array> = []
  let size = 0
  if (request.method !== "GET") {
    const take = (chunk: Uint8Array) =>
      Effect.sync(() => chunks.push(chunk) > 0 && (size += chunk.length) <= webhookBytes)
    yield* Effect.ignore(Stream.runForEachWhile(request.stream, take))
  }
  if (size > webhookBytes) return tooLarge

  const url = new URL(request.url, "http://gateway")
  const channel = new URLSearchParams(`name=${url.pathname.split("/").findLast(Boolean)}`).get("name") ?? ""
  const { method, headers } = request
  const response = yield* (yield* Receive).webhook(channel, {
    method,
    headers,
    query: url.searchParams,
    body: Buffer.concat(chunks)
  })
  return HttpServerResponse.text(response.body ?? "", {
    status: response.status,
    contentType: response.contentType ?? "text/plain"
  })
})
