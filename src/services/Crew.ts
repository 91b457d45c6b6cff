import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberRef from "effect/FiberRef"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import * as Scheduler from "effect/Scheduler"
import type * as Scope from "effect/Scope"

/**
 * Runs an effect in the background. `done` is called once, however it ends. Returns the way to interrupt it.
 * The fiber outlives the effect, so the effect's own forks must be scoped.
 */
export type Crew = <A, E>(effect: Effect.Effect<A, E>, done: (exit: Exit.Exit<A, E>) => void) => () => void

interface Hand {
  /** While it has a job, reports that the job was interrupted. */
  job: (() => void) | undefined
  fiber?: Fiber.RuntimeFiber<unknown>
  /** Set while it is idle. */
  give?: (next: Effect.Effect<void>) => void
}

const idleMs = 10_000

const watch = (hand: Hand) => hand.fiber?.addObserver(() => hand.job?.())

/** Making a fiber costs as much as a tenth of a turn, so these stay for the next job. Idle ones leave after a while. */
export const makeCrew: Effect.Effect<Crew, never, Scope.Scope> = Effect.gen(function* () {
  const fork = yield* FiberSet.makeRuntime()
  // What is still running belongs to its caller, who has interrupted it already and need not wait for it.
  const scheduler = yield* FiberRef.get(FiberRef.currentScheduler)
  const maxOps = yield* FiberRef.get(FiberRef.currentMaxOpsBeforeYield)
  // The default scheduler, but with one queue for all of these fibers, and no look-up before every operation.
  const quick: Scheduler.Scheduler = {
    shouldYield: (fiber) => fiber.currentOpCount > maxOps && 0,
    scheduleTask: (task, priority) => scheduler.scheduleTask(task, priority)
  }
  const hire = (yield* Effect.runtime()).pipe(
    Runtime.setFiberRef(FiberRef.currentScheduler, scheduler === Scheduler.defaultScheduler ? quick : scheduler),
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

  const rest = (hand: Hand, give: NonNullable<Hand["give"]>) => {
    hand.give = give
    idle.push(hand)
    if (!isDismissing) fork(Effect.map(Effect.sleep(idleMs), dismiss))
    isDismissing = true
  }

  return <A, E>(effect: Effect.Effect<A, E>, done: (exit: Exit.Exit<A, E>) => void) => {
    const hand: Hand = idle.pop() ?? { job: undefined }
    const end = (exit: Exit.Exit<A, E>) => {
      hand.job = undefined
      done(exit)
      return isClosed ? Effect.void : Effect.async<void>((resume) => rest(hand, resume))
    }
    const run = Effect.matchCauseEffect(effect, {
      onSuccess: (value) => end(Exit.succeed(value)),
      onFailure: (cause) => end(Exit.failCause(cause))
    })
    const job = () => done(Exit.interrupt(FiberId.none))
    hand.job = job
    if (hand.give) hand.give(run)
    else {
      hand.fiber = hire(Effect.interruptible(run), { immediate: false })
      watch(hand)
    }
    return () => {
      if (hand.job === job) hand.fiber?.unsafeInterruptAsFork(FiberId.none)
    }
  }
})
