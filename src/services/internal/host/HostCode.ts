/** How the engine runs functions that a host has given it. */

import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Tracer from "effect/Tracer"
import type { TimersService } from "../runtime/Timers.js"

/** A host's rule, filter or wrapper that does not answer within this time counts as one that failed. */
const hostDeadlineMs = 10_000

/** Calls the host's code with a deadline. However that goes wrong, by a failure, a defect or a throw, this fails. */
export const askHost = <A>(timers: TimersService, call: () => Effect.Effect<A, unknown>): Effect.Effect<A, unknown> =>
  Effect.catchAllCause(
    timers.timeout(Effect.suspend(call), hostDeadlineMs, () => "It did not answer within ten seconds"),
    (cause) => Effect.fail(Cause.squash(cause))
  )

/**
 * Takes the services that a layer was given, for a function of the host's that runs later on a fiber of the gateway's.
 * The function stays in that fiber's trace, and gets that fiber's own service for each of `except`.
 */
export const captureServices = <R, Own = never>(
  ...except: ReadonlyArray<{ readonly key: string }>
): Effect.Effect<<A, E>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, Own>, never, Exclude<R, Own>> =>
  Effect.map(Effect.context<Exclude<R, Own>>(), ({ unsafeMap }) => {
    const left = new Set([Tracer.ParentSpan, ...except].map(({ key }) => key))
    const captured = Context.unsafeMake<R>(new Map([...unsafeMap].filter(([key]) => !left.has(key))))
    return (effect) => Effect.mapInputContext(effect, (own: Context.Context<Own>) => Context.merge(own, captured))
  })
