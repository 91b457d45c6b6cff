import { unescape } from "node:querystring"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import { jsonResponse } from "../../layers/channels/sdk/transport/Webhook.js"
import { redactRequestPath, redactRequestSpan } from "../../services/internal/http/RequestSpan.js"
import { unlessClientLeft } from "../../services/internal/http/Uploads.js"
import { answerWebhook } from "../../services/internal/http/WebhookExchange.js"
import { tokenIn } from "../../services/internal/send/FileLinks.js"
import { Receive } from "../../services/Receive.js"
import { type HookOutcome, HookTable } from "../senders/hooks/HookTable.js"
import { serveLinkedFile } from "./LinkedFiles.js"

const lastStep = (path: string) => unescape(path.split("/").findLast(Boolean) ?? "")

const handle = Effect.gen(function* () {
  yield* redactRequestSpan
  const request = yield* HttpServerRequest.HttpServerRequest
  const receive = yield* Receive
  const [path = ""] = request.url.split("?", 1)
  const token = tokenIn(path)
  if (token !== undefined) return yield* Effect.zipRight(redactRequestPath, serveLinkedFile(request, token))
  const channel = lastStep(path)
  if (!receive.hasChannel(channel)) return HttpServerResponse.text("No such channel", { status: 404 })
  return yield* answerWebhook(request, (read) => receive.webhook(channel, read))
})

/**
 * Serves every channel's webhook, at `<wherever it is mounted>/<channel>`. Each is verified by its platform's scheme.
 * Below that it serves the files that the channel has sent as links.
 */
export const webhooks: HttpApp.Default<never, Receive> = unlessClientLeft(handle)

const hookStatus: Readonly<Record<HookOutcome["status"], number>> = {
  accepted: 202,
  duplicate: 200,
  ignored: 200,
  malformed: 400,
  unverified: 401,
  unknown_hook: 404,
  refused: 422
}

const handleHook = Effect.gen(function* () {
  yield* redactRequestSpan
  const request = yield* HttpServerRequest.HttpServerRequest
  const table = yield* HookTable
  const [path = ""] = request.url.split("?", 1)
  const name = lastStep(path)
  if (!table.has(name)) return HttpServerResponse.text("No such hook", { status: 404 })
  if (request.method !== "POST") return HttpServerResponse.empty({ status: 405, headers: { allow: "POST" } })
  return yield* answerWebhook(request, (read) =>
    Effect.match(table.deliver(name, read), {
      onSuccess: (outcome) => ({ ...jsonResponse(outcome), status: hookStatus[outcome.status] }),
      onFailure: () => ({ status: 503, body: "It could not be stored. Try again." })
    })
  )
})

/** Serves each of `Hooks.layer`'s hooks, at `<wherever it is mounted>/<name>`. It answers once the turn is stored. */
export const signedHooks: HttpApp.Default<never, HookTable> = unlessClientLeft(handleHook)
