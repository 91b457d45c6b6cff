/** The engine's spans. They are Effect's own, so they go wherever the host's do. */

import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as DefaultServices from "effect/DefaultServices"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"
import type { TraceContext } from "../../../schema/Trace.js"

/** Effect's built-in tracer exports nothing, so under it no span is made. */
const builtInTracer = Context.get(DefaultServices.liveServices, Tracer.Tracer)

/** A tracer for the engine's spans alone. `Tracing.layer` sets it, and so leaves the host's spans to the host's tracer. */
export const engineTracer: FiberRef.FiberRef<Tracer.Tracer | undefined> = FiberRef.unsafeMake<
  Tracer.Tracer | undefined
>(undefined)

/** The nearest of a span and its ancestors that a collector will have. Others would leave a gap in the trace. */
const nearestRecorded = (span: Tracer.AnySpan | undefined, tracer: Tracer.Tracer): TraceContext | undefined => {
  if (span === undefined) return undefined
  const isRecorded =
    !Context.get(span.context, Tracer.DisablePropagation) && (span._tag === "ExternalSpan" || tracer !== builtInTracer)
  if (isRecorded) return { traceId: span.traceId, spanId: span.spanId, sampled: span.sampled }
  return span._tag === "Span" ? nearestRecorded(Option.getOrUndefined(span.parent), tracer) : undefined
}

/** Undefined if nothing records the engine's spans. */
const tracerOf = (fiber: Fiber.RuntimeFiber<unknown, unknown>): Tracer.Tracer | undefined => {
  const tracer = fiber.getFiberRef(engineTracer) ?? fiber.currentTracer
  return tracer !== builtInTracer && fiber.getFiberRef(FiberRef.currentTracerEnabled) ? tracer : undefined
}

/** The span that the fiber is in, as a record stores it. Undefined if it is in none that is recorded. */
export const traceOf = (fiber: Fiber.RuntimeFiber<unknown, unknown>): TraceContext | undefined =>
  tracerOf(fiber) && nearestRecorded(fiber.currentSpan, fiber.currentTracer)

export const currentTrace: Effect.Effect<TraceContext | undefined> = Effect.withFiberRuntime((fiber) =>
  Effect.succeed(traceOf(fiber))
)

type Attributes = Readonly<Record<string, string | number | undefined>>

/** What a span says of how its work ended. It holds ids and kinds, and never anybody's text. */
export interface SpanOutcome {
  readonly outcome: string
  readonly isError: boolean
  readonly attributes?: Attributes
}

export interface SpanOptions<A> {
  readonly channel: string
  readonly chatId: string
  /** The span to go on under. The fiber's own if absent. */
  readonly parent?: TraceContext | undefined
  readonly attributes: Attributes
  readonly outcomeOf: (result: A) => SpanOutcome
}

const kinds = { receive: "consumer", turn: "internal", send: "producer" } as const

const setAttributes = (span: Tracer.Span, attributes: Attributes = {}) => {
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) span.attribute(key, value)
}

/**
 * Runs one step of a message's life in a span. A failure or a log line may quote the message, so the span gets neither.
 * Effect would copy each log line into the current span, which is why the step sees only the span's ids.
 */
export const inSpan = <A, E, R>(
  step: keyof typeof kinds,
  effect: Effect.Effect<A, E, R>,
  describeSpan: () => SpanOptions<A>
): Effect.Effect<A, E, R> =>
  Effect.withFiberRuntime((fiber) => {
    const tracer = tracerOf(fiber)
    if (tracer === undefined) return effect
    const { channel, chatId, parent: stored, attributes, outcomeOf } = describeSpan()
    const parent = stored ?? nearestRecorded(fiber.currentSpan, fiber.currentTracer)
    const start = Effect.makeSpan(`postrider.${step}`, {
      kind: kinds[step],
      parent: parent && Tracer.externalSpan(parent),
      root: parent === undefined,
      captureStackTrace: false
    })
    const end = (span: Tracer.Span, exit: Exit.Exit<A, E>) => {
      const ended: SpanOutcome = Exit.isSuccess(exit)
        ? outcomeOf(exit.value)
        : { outcome: Exit.isInterrupted(exit) ? "interrupted" : "failed", isError: !Exit.isInterrupted(exit) }
      setAttributes(span, { "postrider.channel": channel, "postrider.chat_id": chatId, ...attributes })
      setAttributes(span, { "postrider.outcome": ended.outcome, ...ended.attributes })
      const status = ended.isError ? Exit.fail(ended.outcome) : Exit.void
      return Effect.map(Clock.currentTimeNanos, (now) => span.end(now, status))
    }
    return Effect.acquireUseRelease(
      Effect.withTracer(start, tracer),
      ({ traceId, spanId, sampled }) =>
        Effect.withParentSpan(effect, Tracer.externalSpan({ traceId, spanId, sampled })),
      end
    )
  })

/** Work on a message belongs to that message's trace, and not to the span in which the gateway was started. */
export const withoutParentSpan = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.locallyWith(effect, FiberRef.currentContext, Context.omit(Tracer.ParentSpan))
