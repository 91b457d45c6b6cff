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

export interface Crew {
  /**
   * Runs an effect in the background. `done`, which no other job shares, is called once, however it ends.
   * Returns the way to interrupt it.
   * The fiber outlives the effect, so the effect's own forks must be scoped.
   */
  readonly run: <A, E>(effect: Effect.Effect<A, E>, done: (exit: Exit.Exit<A, E>) => void) => () => void
  /** Starts an effect at once on a new fiber, which takes the effect's forks and `FiberRef`s with it when it ends. */
  readonly fork: <A, E>(effect: Effect.Effect<A, E>) => Fiber.RuntimeFiber<A, E>
}

interface Hand {
  /** While it has a job, the job's own `done`. */
  job: ((exit: Exit.Exit<never>) => void) | undefined
  fiber: Fiber.RuntimeFiber<unknown> | undefined
  /** Set once it has been idle. */
  give: ((next: Effect.Effect<void>) => void) | undefined
  /** Waits for the next job, and does it. */
  readonly rest: Effect.Effect<void>
}

const idleMs = 10_000

const watch = (hand: Hand) => hand.fiber?.addObserver(() => hand.job?.(Exit.interrupt(FiberId.none)))

/** Making a fiber costs as much as a tenth of a turn, so these stay for the next job. Idle ones leave after a while. */
export const makeCrew: Effect.Effect<Crew, never, Scope.Scope> = Effect.gen(function* () {
  const fork = yield* FiberSet.makeRuntime()

  const scheduler = yield* FiberRef.get(FiberRef.currentScheduler)
  const maxOps = yield* FiberRef.get(FiberRef.currentMaxOpsBeforeYield)
  // The default scheduler, but with one queue for all of these fibers, and no look-up before every operation.
  const quick: Scheduler.Scheduler = {
    shouldYield: (fiber) => fiber.currentOpCount > maxOps && 0,
    scheduleTask: (task, priority) => scheduler.scheduleTask(task, priority)
  }
  // What is still running at the end belongs to its caller, who has interrupted it and need not wait for it.
  const hire = (yield* Effect.runtime()).pipe(
    Runtime.setFiberRef(FiberRef.currentScheduler, scheduler === Scheduler.defaultScheduler ? quick : scheduler),
    Runtime.disableRuntimeFlag(RuntimeFlags.RuntimeMetrics),
    Runtime.enableRuntimeFlag(RuntimeFlags.Interruption),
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

  const newHand = (): Hand => {
    const rest = Effect.async<void>((give) => {
      hand.give = give
      idle.push(hand)
      if (!isDismissing) fork(Effect.map(Effect.sleep(idleMs), dismiss))
      isDismissing = true
    })
    const hand: Hand = { job: undefined, fiber: undefined, give: undefined, rest }
    return hand
  }

  const run = <A, E>(effect: Effect.Effect<A, E>, done: (exit: Exit.Exit<A, E>) => void) => {
    const hand = idle.pop() ?? newHand()
    const end = (exit: Exit.Exit<A, E>) => {
      hand.job = undefined
      done(exit)
      return isClosed ? Effect.void : hand.rest
    }
    const work = Effect.matchCauseEffect(effect, {
      onSuccess: (value) => end(Exit.succeed(value)),
      onFailure: (cause) => end(Exit.failCause(cause))
    })
    hand.job = done
    if (hand.give) hand.give(work)
    else {
      hand.fiber = hire(work, { immediate: false })
      watch(hand)
    }
    return () => {
      if (hand.job === done) hand.fiber?.unsafeInterruptAsFork(FiberId.none)
    }
  }

  return { run, fork: (effect) => hire(effect) }
})
