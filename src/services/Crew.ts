import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberRef from "effect/FiberRef"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import type * as Scope from "effect/Scope"

/**
 * Runs an effect in the background. `done` is called once, however it ends. Returns the way to interrupt it.
 * The fiber outlives the effect, so the effect's own forks must be scoped.
 */
export type Crew = <A, E>(effect: Effect.Effect<A, E>, done: (exit: Exit.Exit<A, E>) => void) => () => void

interface Job {
  /** Ends with the call of `done` that is due. */
  readonly run: Effect.Effect<() => void>
  readonly interrupted: () => void
}

interface Hand {
  job: Job | undefined
  fiber?: Fiber.RuntimeFiber<unknown>
  /** Set while it is idle. */
  give?: (next: Effect.Effect<void>) => void
}

const idleMs = 10_000

/** Making a fiber costs as much as a tenth of a turn, so these stay for the next job. Idle ones leave after a while. */
export const makeCrew: Effect.Effect<Crew, never, Scope.Scope> = Effect.gen(function* () {
  const fork = yield* FiberSet.makeRuntime()
  // What is still running belongs to its caller, who has interrupted it already and need not wait for it.
  const hire = (yield* Effect.runtime()).pipe(
    Runtime.disableRuntimeFlag(RuntimeFlags.RuntimeMetrics),
    // Effect would log an agent's failed fiber at debug level, with the secrets still in its error.
    Runtime.setFiberRef(FiberRef.unhandledErrorLogLevel, Option.none()),
    (runtime) => Runtime.runFork(runtime)
  )
  const idle: Array<Hand> = []
  let isDismissing = false
  let isClosed = false

  const dismiss = () => {
    isDismissing = false
    for (const hand of idle.splice(0)) hand.give?.(Effect.void)
  }
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      isClosed = true
      dismiss()
    })
  )

  const work = (hand: Hand, job: Job): Effect.Effect<void> =>
    Effect.flatMap(job.run, (report) => {
      hand.job = undefined
      report()
      return isClosed ? Effect.void : Effect.async<void>((resume) => rest(hand, resume))
    })

  const rest = (hand: Hand, give: NonNullable<Hand["give"]>) => {
    hand.give = give
    idle.push(hand)
    if (!isDismissing) fork(Effect.map(Effect.sleep(idleMs), dismiss))
    isDismissing = true
  }

  return (effect, done) => {
    const job: Job = {
      run: Effect.matchCauseEffect(effect, {
        onSuccess: (value) => Effect.succeed(() => done(Exit.succeed(value))),
        onFailure: (cause) => Effect.succeed(() => done(Exit.failCause(cause)))
      }),
      interrupted: () => done(Exit.interrupt(FiberId.none))
    }
    const hand = idle.pop() ?? { job }
    hand.job = job
    if (hand.give) hand.give(work(hand, job))
    else {
      hand.fiber = hire(Effect.interruptible(work(hand, job)), { immediate: false })
      hand.fiber.addObserver(() => hand.job?.interrupted())
    }
    return () => {
      if (hand.job === job) hand.fiber?.unsafeInterruptAsFork(FiberId.none)
    }
  }
})
