/** Calls one listener's handlers, one at a time and in order, on a fiber that nothing else waits for. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { Limits } from "../../Limits.js"
import { runOnDemand } from "../runtime/Background.js"
import { ListenerQueue } from "./ListenerQueue.js"

type HandlerCall<R> = () => Effect.Effect<unknown, unknown, R> | Promise<unknown> | void

interface Job<R> {
  readonly call: HandlerCall<R>
  /** It is among the first to be lost when the listener falls behind. */
  readonly isCheap: boolean
}

/** Gives the way to queue a call. That never waits: a listener that is too far behind loses events instead. */
export const startListenerFiber = <R>(
  name: string
): Effect.Effect<(call: HandlerCall<R>, isCheap: boolean) => void, never, R | Scope.Scope> =>
  Effect.gen(function* () {
    const limits = yield* Limits
    const queue = new ListenerQueue<Job<R>>(
      () => limits.listenerBacklog,
      ({ isCheap }) => isCheap
    )
    const hasJobs = yield* Effect.makeLatch()

    /** Calls handlers until one has something to wait for. */
    const next = Effect.suspend((): Effect.Effect<unknown, unknown, R> => {
      for (let job = queue.take(); job; job = queue.take()) {
        const result = job.call()
        if (result instanceof Promise) return Effect.promise(() => result)
        if (result && Effect.EffectTypeId in Object(result)) return result
      }
      hasJobs.unsafeClose()
      return hasJobs.await
    })
    const step = Effect.catchAllCause(next, (cause) =>
      Cause.isInterruptedOnly(cause) ? Effect.void : Effect.logError(`${name} failed`, cause)
    )
    // `Effect.forever` would yield after every event.
    const drain: Effect.Effect<never, never, R> = Effect.flatMap(step, () => drain)
    const fiber = yield* Effect.forkDaemon(Effect.interruptible(drain))

    // On a fiber of its own, since the one that calls a hung listener can report nothing.
    const warning = Effect.suspend(() =>
      Effect.logWarning(`${name} has fallen behind, and has lost ${queue.lost} events`)
    )
    const reportLoss = yield* runOnDemand(Effect.zipRight(warning, Effect.sleep("1 minute")))

    yield* Effect.addFinalizer(() =>
      Effect.gen(function* () {
        // The last events get a moment to be heard, and a hung listener gets no more than that.
        for (let turn = 0; turn < 100 && queue.size > 0; turn++) yield* Effect.yieldNow()
        yield* Fiber.interruptFork(fiber)
      })
    )

    return (call, isCheap) => {
      const { lost } = queue
      queue.offer({ call, isCheap })
      if (queue.lost > lost) reportLoss()
      hasJobs.unsafeOpen()
    }
  })
