/** The way to the trace collector. It goes through `Http`, and so through the same proxy as everything else. */
import * as HttpClient from "@effect/platform/HttpClient"
import * as HttpClientResponse from "@effect/platform/HttpClientResponse"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Http } from "../../services/Http.js"
import { waitAtShutdown } from "../../services/internal/runtime/Background.js"

/** Room for over 10,000 spans. */
const mostWaitingBytes = 8 * 2 ** 20

const shutdownMs = 2000

/**
 * A client that takes each batch of spans at once, and keeps it until the collector has it. Left to itself, the exporter
 * would answer a few seconds of trouble by dropping a minute of spans, and would not say so.
 */
export const collectorClient: (
  url: string,
  headers: Readonly<Record<string, string>> | undefined
) => Effect.Effect<HttpClient.HttpClient, never, Http | Scope.Scope> = Effect.fnUntraced(function* (url, given) {
  const http = yield* Http
  const headers = { ...given, "content-type": "application/json" }
  const waiting = yield* Mailbox.make<Uint8Array>()
  let waitingBytes = 0
  let lastProblem: string | undefined

  const post = Effect.fnUntraced(function* (body: Uint8Array) {
    while (true) {
      const { status, problem } = yield* Effect.match(
        http.request({ method: "POST", url, headers, body, timeoutMs: 5000 }),
        {
          onFailure: ({ message }) => ({ status: 503, problem: message }),
          onSuccess: ({ status }) => ({ status, problem: status < 300 ? undefined : `it answered ${status}` })
        }
      )
      if (problem && problem !== lastProblem) yield* Effect.logWarning(`The trace collector takes no spans: ${problem}`)
      lastProblem = problem
      // A batch that it refuses for any other reason would be refused again.
      if (status !== 429 && status < 500) break
      yield* Effect.sleep("1 second")
    }
    waitingBytes -= body.length
  })
  const posting = yield* Effect.forkScoped(Effect.interruptible(Stream.runForEach(Mailbox.toStream(waiting), post)))
  yield* Effect.addFinalizer(() => Effect.zipRight(waiting.end, waitAtShutdown(Fiber.await(posting), shutdownMs)))

  return HttpClient.make((request) =>
    Effect.sync(() => {
      const { body } = request
      if (body._tag === "Uint8Array" && waitingBytes < mostWaitingBytes) {
        waitingBytes += body.contentLength
        waiting.unsafeOffer(body.body)
      }
      return HttpClientResponse.fromWeb(request, new Response(null, { status: 202 }))
    })
  )
})
