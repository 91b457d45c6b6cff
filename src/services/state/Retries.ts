/** How the store is tried again while it is unavailable. */
import * as Effect from "effect/Effect"
import { StoreError } from "../../schema/Failure.js"
import * as Eager from "../Eager.js"

export const isUnavailable = (error: unknown): error is StoreError =>
  error instanceof StoreError && error.reason === "unavailable"

export const firstWaitMs = 50

export const longer = (waitMs: number): number => Math.min(2000, waitMs * 2)

/** An outage is logged once, when the first wait has not been enough. */
export const pause = (waitMs: number, error?: StoreError): Effect.Effect<void> =>
  error && waitMs === longer(firstWaitMs)
    ? Effect.zipRight(Effect.logError(`The store is unavailable; trying again: ${error.message}`), Effect.sleep(waitMs))
    : Effect.sleep(waitMs)

/** Runs an effect again for as long as the store is unavailable. */
export const insist = <A, E>(effect: Effect.Effect<A, E>, waitMs = firstWaitMs): Effect.Effect<A, E> =>
  Eager.isDone(effect)
    ? effect
    : Effect.catchAll(effect, (error) =>
        isUnavailable(error)
          ? Effect.flatMap(pause(waitMs, error), () => insist(effect, longer(waitMs)))
          : Effect.fail(error)
      )
