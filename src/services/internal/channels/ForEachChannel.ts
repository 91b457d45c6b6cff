/** Runs something beside each channel, such as its listener, for as long as the channel keeps its settings. */
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"
import type { OpenChannel } from "./OpenChannel.js"

/** Starts an effect in a scope of its own. It gives the effect's result, and the way to close that scope. */
export type StartScoped<R> = <A, E>(
  effect: Effect.Effect<A, E, R | Scope.Scope>
) => Effect.Effect<readonly [A, close: Effect.Effect<void>], E>

/**
 * What is started belongs to whoever made the starter: it has their services, and ends with their scope at the latest.
 * So a channel takes nothing from the request that added it, such as its span or its SQL transaction.
 */
export const makeStarter = <R = never>(): Effect.Effect<StartScoped<R>, never, R | Scope.Scope> =>
  Effect.gen(function* () {
    const fork = Runtime.runFork(yield* Effect.runtime<R>())
    const parent = yield* Effect.scopeWith((scope) => Scope.fork(scope, ExecutionStrategy.parallel))
    return <A, E>(effect: Effect.Effect<A, E, R | Scope.Scope>) =>
      Effect.flatMap(Scope.fork(parent, ExecutionStrategy.sequential), (scope) => {
        const close = Scope.close(scope, Exit.void)
        const started = Effect.flatten(Fiber.await(fork(Scope.extend(effect, scope))))
        return Effect.map(
          Effect.onError(started, () => close),
          (result) => [result, close] as const
        )
      })
  })

export type ChannelTask = (channel: OpenChannel) => Effect.Effect<void, never, Scope.Scope>

export class ChannelTasks {
  readonly #running = new Map<string, { close: Effect.Effect<void> }>()

  constructor(
    private readonly task: ChannelTask,
    private readonly startScoped: StartScoped<never>
  ) {}

  /** Does nothing if the channel has its task already. */
  start(channel: OpenChannel): Effect.Effect<void> {
    return Effect.suspend(() => {
      if (this.#running.has(channel.name)) return Effect.void
      const entry = { close: Effect.void }
      this.#running.set(channel.name, entry)
      return Effect.flatMap(this.startScoped(this.task(channel)), ([, close]) => {
        entry.close = close
        // The channel may have been changed while its task was starting.
        return this.#running.get(channel.name) === entry ? Effect.void : close
      })
    })
  }

  stop(name: string): Effect.Effect<void> {
    return Effect.suspend(() => {
      const entry = this.#running.get(name)
      this.#running.delete(name)
      return entry?.close ?? Effect.void
    })
  }
}
