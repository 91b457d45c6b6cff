/**
 * Cheaper forms of Effect's combinators, for the path that every message takes. Most steps there could wait and seldom
 * do, so these go on at once from an effect that has already succeeded, as the `*Eager` ones of Effect 4 do.
 * Use them only for an effect that runs once, as soon as it is made.
 */
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"

/** Whether an effect is nothing but its result. */
export const isDone = <A, E, R>(
  effect: Effect.Effect<A, E, R> & { readonly _tag?: unknown }
): effect is Exit.Success<A, E> => effect._tag === "Success"

/** Calls `make` now. As under `Effect.suspend`, a throw is a defect. */
export const suspend = <A, E>(make: () => Effect.Effect<A, E>): Effect.Effect<A, E> => {
  try {
    return make()
  } catch (defect) {
    return Effect.die(defect)
  }
}

export const flatMap = <A, E, B, E2>(
  effect: Effect.Effect<A, E>,
  next: (value: A) => Effect.Effect<B, E2>
): Effect.Effect<B, E | E2> => (isDone(effect) ? next(effect.value) : Effect.flatMap(effect, next))

export const map = <A, E, B>(effect: Effect.Effect<A, E>, change: (value: A) => B): Effect.Effect<B, E> =>
  isDone(effect)
    ? Effect.succeed(change(effect.value))
    : Effect.flatMap(effect, (value) => Effect.succeed(change(value)))

export const exit = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<Exit.Exit<A, E>> =>
  isDone(effect) ? Effect.succeed(effect) : Effect.exit(effect)

export const matchCauseEffect = <A, E, B, E2, E3>(
  effect: Effect.Effect<A, E>,
  cases: {
    readonly onSuccess: (value: A) => Effect.Effect<B, E2>
    readonly onFailure: (cause: Cause.Cause<E>) => Effect.Effect<B, E3>
  }
): Effect.Effect<B, E2 | E3> =>
  isDone(effect) ? cases.onSuccess(effect.value) : Effect.matchCauseEffect(effect, cases)
