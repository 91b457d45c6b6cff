/**
 * Clean-ups that are plain functions. Effect's own take ten operations to set up, and a turn needs several. After an
 * interruption these run as the fiber ends, and so after its finalizers.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"

/** As `Effect.async`. `begin` returns the way to give up. */
export const callback = <A, E = never>(
  begin: (resume: (result: Effect.Effect<A, E>) => void) => () => void
): Effect.Effect<A, E> =>
  Effect.withFiberRuntime((fiber) =>
    Effect.async((resume) => {
      let giveUp: (() => void) | undefined
      const interrupted = () => giveUp?.()
      fiber.addObserver(interrupted)
      giveUp = begin((result) => {
        fiber.removeObserver(interrupted)
        resume(result)
      })
    })
  )

/** Runs the effect that `begin` returns, and then its clean-up, however it ends. */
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
