/** Exports the gateway's spans, for a program that has no tracer of its own. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Http } from "../../services/Http.js"
import { engineTracer } from "../../services/internal/telemetry/Spans.js"
import { collectorClient } from "./Collector.js"

export interface TracingOptions {
  /** The collector's address for traces, such as `http://127.0.0.1:4318/v1/traces`. */
  readonly url: string
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** `postrider` if absent. */
  readonly serviceName?: string | undefined
}

/**
 * Sends `postrider.receive`, `postrider.turn` and `postrider.send` to a collector, as OTLP JSON. It sends no other span
 * of the program's, because one of an HTTP server or a database may hold a secret or somebody's text.
 */
export const layer = ({ url, headers, serviceName = "postrider" }: TracingOptions): Layer.Layer<never, never, Http> =>
  Layer.scopedDiscard(
    Effect.gen(function* () {
      const { makeTracer } = yield* Effect.promise(() => import("./Otlp.js"))
      const tracer = yield* makeTracer(url, serviceName, yield* collectorClient(url, headers))
      yield* Effect.locallyScoped(engineTracer, tracer)
    })
  )
