/** How the engine starts work that no caller waits for. */

import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"

export interface BackgroundService {
  /** Starts an ordinary fiber. Whoever calls this puts it into a `FiberSet` or `FiberMap`, which ends it with its scope. */
  readonly fork: <A, E>(effect: Effect.Effect<A, E>) => Fiber.RuntimeFiber<A, E>
}

/** Fibers start from the runtime that built this layer, and so take nothing from the caller who happened to cause them. */
export class Background extends Context.Tag("postrider/Background")<Background, BackgroundService>() {
  static readonly layer: Layer.Layer<Background> = Layer.effect(
    Background,
    Effect.map(Effect.interruptible(Effect.runtime()), (runtime) => {
      // A record names the span that its work goes on under.
      const fork = Runtime.runFork(Runtime.updateContext(runtime, Context.omit(Tracer.ParentSpan)))
      return { fork: (effect) => fork(effect, { immediate: false }) }
    })
  )
}

/** Returns a function that starts effects in the background, for as long as the scope lasts. */
export const makeFork: Effect.Effect<(effect: Effect.Effect<unknown>) => void, never, Background | Scope.Scope> =
  Effect.zipWith(Background, FiberSet.make(), (background, fibers) => (effect) => {
    FiberSet.unsafeAdd(fibers, background.fork(effect))
  })

/** Returns a function that asks for `task` to be run. Requests that come while it runs lead to one more run. */
export const runOnDemand = (task: Effect.Effect<unknown>): Effect.Effect<() => void, never, Scope.Scope> =>
  Effect.gen(function* () {
    const requested = yield* Effect.makeLatch()
    yield* Effect.all([requested.await, requested.close, task]).pipe(
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped
    )
    return () => requested.unsafeOpen()
  })

/**
 * Waits for `done`, for `ms` at most, also inside a finalizer. The time is up when either Effect's clock or the real one
 * says so, because a test whose clock stands still must be able to close its scope. True if `done` ended in time.
 */
export const waitAtShutdown: (done: Effect.Effect<unknown>, ms: number) => Effect.Effect<boolean> = Effect.fnUntraced(
  function* (done, ms) {
    const result = yield* Deferred.make<boolean>()
    const timeUp = Effect.as(Effect.sleep(ms), false)
    const waits = [Effect.as(done, true), timeUp, Effect.withClock(timeUp, Clock.make())]
    const fibers = yield* Effect.forEach(waits, (wait) =>
      Effect.forkDaemon(Effect.interruptible(Effect.flatMap(wait, (isDone) => Deferred.succeed(result, isDone))))
    )
    return yield* Effect.ensuring(Deferred.await(result), Fiber.interruptAll(fibers))
  }
)

/** Interrupts a fiber that runs a host's code, and gives its finalizers `graceMs` to finish. */
export const stopFiber = (fiber: Fiber.RuntimeFiber<unknown, unknown>, graceMs: number): Effect.Effect<boolean> =>
  Effect.zipRight(Fiber.interruptFork(fiber), waitAtShutdown(Fiber.await(fiber), graceMs))

/** Keeps `listener` among `listeners` for as long as the scope lasts. */
export const subscribe = <A>(listeners: Set<A>, listener: A): Effect.Effect<void, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => void listeners.add(listener)),
    () => Effect.sync(() => listeners.delete(listener))
  )
