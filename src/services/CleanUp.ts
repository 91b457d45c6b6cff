import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"

/**
 * Runs the effect that `begin` returns, and then its clean-up, in a third of the operations of `Effect.ensuring`.
 * After an interruption the clean-up waits for the fiber's end, so it is for bookkeeping, and not for stopping I/O.
 */
export const ensuring = <A, E>(
  begin: () => readonly [effect: Effect.Effect<A, E>, cleanUp: (hasSucceeded: boolean) => void]
): Effect.Effect<A, E> =>
  Effect.withFiberRuntime((fiber) => {
    const [effect, cleanUp] = begin()
    const interrupted = () => cleanUp(false)
    fiber.addObserver(interrupted)
    const end = (exit: Exit.Exit<A, E>) => {
      fiber.removeObserver(interrupted)
      cleanUp(exit._tag === "Success")
      return exit
    }
    return Effect.matchCauseEffect(effect, {
      onSuccess: (value) => end(Exit.succeed(value)),
      onFailure: (cause) => end(Exit.failCause(cause))
    })
  })
