import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Tracer from "effect/Tracer"

/** Platforms put their secrets in a query or in a header of their own, and an operator's search is somebody's text. */
const mayHoldSecret = /^(url\.full$|url\.query$|http\.request\.header\.)/

const redact = (span: Tracer.AnySpan | undefined, keys: RegExp): void => {
  if (span?._tag !== "Span") return
  if (span.kind !== "server") return redact(Option.getOrUndefined(span.parent), keys)
  for (const key of span.attributes.keys()) if (keys.test(key)) span.attribute(key, "<redacted>")
}

const redacting = (keys: RegExp): Effect.Effect<void> =>
  Effect.withFiberRuntime((fiber) => Effect.sync(() => redact(fiber.currentSpan, keys)))

/** Effect's HTTP server copies a request's URL and headers into its span. This blanks them, and leaves the path. */
export const redactRequestSpan: Effect.Effect<void> = redacting(mayHoldSecret)

/** Blanks the path too, for a request whose path is a secret. */
export const redactRequestPath: Effect.Effect<void> = redacting(/^url\.path$/)
