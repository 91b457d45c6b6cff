import { unescape } from "node:querystring"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import { redactRequestPath, redactRequestSpan } from "../../services/internal/http/RequestSpan.js"
import { unlessClientLeft } from "../../services/internal/http/Uploads.js"
import { answerWebhook } from "../../services/internal/http/WebhookExchange.js"
import { tokenIn } from "../../services/internal/send/FileLinks.js"
import { Receive } from "../../services/Receive.js"
import { serveLinkedFile } from "./LinkedFiles.js"

const handle = Effect.gen(function* () {
  yield* redactRequestSpan
  const request = yield* HttpServerRequest.HttpServerRequest
  const receive = yield* Receive
  const [path = ""] = request.url.split("?", 1)
  const token = tokenIn(path)
  if (token !== undefined) return yield* Effect.zipRight(redactRequestPath, serveLinkedFile(request, token))
  const channel = unescape(path.split("/").findLast(Boolean) ?? "")
  if (!(yield* receive.health).some((known) => known.channel === channel))
    return HttpServerResponse.text("No such channel", { status: 404 })
  return yield* answerWebhook(request, (read) => receive.webhook(channel, read))
})

/**
 * Serves every channel's webhook, at `<wherever it is mounted>/<channel>`. Each is verified by its platform's scheme.
 * Below that it serves the files that the channel has sent as links.
 */
export const webhooks: HttpApp.Default<never, Receive> = unlessClientLeft(handle)
