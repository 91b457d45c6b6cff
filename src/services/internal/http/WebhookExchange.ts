/** A platform's request and our answer to it, on Effect's HTTP server. */
import type * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import { statusOf } from "../../../schema/HttpStatus.js"
import type { WebhookRequest, WebhookResponse } from "../../Adapter.js"
import { Limits } from "../../Limits.js"
import { makeBodyReader } from "./Uploads.js"

/** Anyone may upload here, so the whole process has one limit for it. */
const readBody = makeBodyReader()

/** No platform waits longer than this for its answer. */
const deadlineMs = 30_000

/** Reads the request within its bounds, and answers with what `handle` makes of it. */
export const answerWebhook = <R>(
  request: HttpServerRequest.HttpServerRequest,
  handle: (request: WebhookRequest) => Effect.Effect<WebhookResponse, never, R>
): Effect.Effect<HttpServerResponse.HttpServerResponse, never, R> =>
  Effect.gen(function* () {
    const { method, headers, url } = request
    const body = yield* readBody(request, { maxBytes: (yield* Limits).webhookBytes, deadlineMs })
    const query = new URLSearchParams(url.replace(/^[^?]*/, ""))
    const { status, body: text = "", contentType = "text/plain" } = yield* handle({ method, headers, query, body })
    return status === 204 ? HttpServerResponse.empty() : HttpServerResponse.text(text, { status, contentType })
  }).pipe(
    Effect.catchTag("UploadFailed", ({ kind, message }) =>
      HttpServerResponse.text(message, { status: statusOf[kind], headers: { connection: "close" } })
    )
  )
