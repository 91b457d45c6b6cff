/**
 * Has a rerun's steps end in the order in which they first did. Branches that run side by side then reach their next
 * steps in the same order too, so a name that they share stands for the same step as before.
 */
import * as Effect from "effect/Effect"
import type { Journal } from "../../schema/Journal.js"
import { isInside } from "./StepKeys.js"

/** A rerun may never come to some step, so the others wait for it only this long. */
const patience = "1 second"

/** Gives the wait until a step may end. One that the journal does not have as finished ends after all of those. */
export const makeStepOrder = (steps: Journal["steps"] = {}): ((key: string) => Effect.Effect<void>) => {
  const finished = Object.entries(steps).flatMap(([key, step]) =>
    step._tag === "Finished" ? [{ key, place: step.place ?? 0, hasEnded: Effect.unsafeMakeLatch() }] : []
  )
  // A rerun skips all that is inside a finished step.
  let due = finished
    .filter(({ key }) => !finished.some((outer) => isInside(key, outer.key)))
    .sort((a, b) => a.place - b.place)

  return Effect.fnUntraced(function* (key) {
    if (due.length === 0) return
    const index = due.findIndex((step) => step.key === key)
    const [own, before] = index === -1 ? [undefined, due] : [due[index], due.slice(0, index)]
    for (const { hasEnded } of before) {
      const isInTime = yield* Effect.isSuccess(Effect.timeout(hasEnded.await, patience))
      if (!isInTime) break
    }
    // The branch that was let go before this one, or that has yet to start, gets to its next step first.
    yield* Effect.yieldNow()
    due = due.filter((step) => step !== own && !before.includes(step))
    own?.hasEnded.unsafeOpen()
  })
}
