import { unescape } from "node:querystring"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import { tokenIn } from "../../services/internal/send/FileLinks.js"
import { Limits } from "../../services/Limits.js"
import { Receive } from "../../services/Receive.js"
import { serveLinkedFile } from "./LinkedFiles.js"
import { statusOf } from "./Problem.js"
import { redactRequestPath, redactRequestSpan } from "./RequestSpan.js"
import { makeBodyReader, unlessClientLeft } from "./Uploads.js"

/** Anyone may upload here, so the whole process has one limit for it. */
const readBody = makeBodyReader()

/** No platform waits longer than this for its answer. */
const deadlineMs = 30_000

const handle = Effect.gen(function* () {
  yield* redactRequestSpan
  const request = yield* HttpServerRequest.HttpServerRequest
  const receive = yield* Receive
  const { method, headers, url } = request
  const [path = ""] = url.split("?", 1)
  const token = tokenIn(path)
  if (token !== undefined) return yield* Effect.zipRight(redactRequestPath, serveLinkedFile(request, token))
  const channel = unescape(path.split("/").findLast(Boolean) ?? "")
  if (!(yield* receive.health).some((known) => known.channel === channel))
    return HttpServerResponse.text("No such channel", { status: 404 })

  const body = yield* readBody(request, { maxBytes: (yield* Limits).webhookBytes, deadlineMs })
  const query = new URLSearchParams(url.slice(path.length))
  const { status, body: text, contentType } = yield* receive.webhook(channel, { method, headers, query, body })
  return status === 204
    ? HttpServerResponse.empty()
    : HttpServerResponse.text(text ?? "", { status, contentType: contentType ?? "text/plain" })
})

/**
 * Serves every channel's webhook, at `<wherever it is mounted>/<channel>`. Each is verified by its platform's scheme.
 * Below that it serves the files that the channel has sent as links.
 */
export const webhooks: HttpApp.Default<never, Receive> = handle.pipe(
  Effect.catchTag("UploadFailed", ({ kind, message }) =>
    HttpServerResponse.text(message, { status: statusOf[kind], headers: { connection: "close" } })
  ),
  unlessClientLeft
)
