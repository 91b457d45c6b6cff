import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { ConfigError, StoreError } from "../../schema/Failure.js"
import type { Agent } from "../../services/Agent.js"
import { Channels } from "../../services/Channels.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { Limits } from "../../services/Limits.js"
import { makeState, State } from "../../services/State.js"
import type { StoreService } from "../../services/Store.js"
import * as Postrider from "../Postrider.js"

/** What outlives a crash, or is the same after one. */
export type Surroundings = Context.Context<State | Agent | Channels | Lifecycle>

/** One process's worth of gateway. */
export interface Life {
  readonly services: Context.Context<Postrider.Services>
  /** From this instant it stores nothing and is heard by no one. */
  readonly kill: () => void
  /** Kills it, and clears its fibers away. */
  readonly end: Effect.Effect<void>
  /** Shuts it down in order. */
  readonly stop: Effect.Effect<void>
}

/** A host's layers, which each life builds anew on its own state and channels. */
export type HostLayer<E = unknown> = Layer.Layer<never, E, State | Channels>

/** A host's layers that need the gateway itself. */
export type Above<E> = Layer.Layer<never, E, Postrider.Services | State | Channels>

/** `host`, unless it brings a state or channels of its own, which would not outlive a crash. */
export const onGivenFoundation = <E>(host: HostLayer<E>, advice: string): HostLayer<E | ConfigError> =>
  Layer.tap(host, (own) =>
    Effect.flatMap(Effect.all([State, Channels]), ([state, channels]) =>
      Context.getOrElse(own, State, () => state) === state &&
      Context.getOrElse(own, Channels, () => channels) === channels
        ? Effect.void
        : new ConfigError({ message: `The layer option cannot provide State or Channels. ${advice}` })
    )
  )

/**
 * Starts a gateway that can be killed. `wrap` sees its store, to count or to break what it does. `beneath` is provided
 * to the gateway and `above` runs on it. Both die with it.
 */
export const startLife = <E = never>(
  surroundings: Surroundings,
  wrap: (store: StoreService) => StoreService,
  beneath: Layer.Layer<never, E, State | Agent | Channels> = Layer.empty,
  above: Above<E> = Layer.empty
): Effect.Effect<Life, E | ConfigError | StoreError> =>
  Effect.gen(function* () {
    let isAlive = true
    const store = wrap(Context.get(surroundings, State).store)
    const lifecycle = Context.get(surroundings, Lifecycle)
    const mortal = surroundings.pipe(
      Context.add(
        State,
        makeState({
          ...store,
          commit: (commit) =>
            Effect.suspend(() =>
              isAlive ? store.commit(commit) : new StoreError({ reason: "fenced", message: "The process was killed" })
            )
        })
      ),
      Context.add(Lifecycle, {
        ...lifecycle,
        task: (event) => isAlive && lifecycle.task(event),
        delivery: (event) => isAlive && lifecycle.delivery(event),
        receive: (event) => isAlive && lifecycle.receive(event),
        chatActivity: (event) => isAlive && lifecycle.chatActivity(event),
        channel: (event) => isAlive && lifecycle.channel(event)
      })
    )
    const scope = yield* Scope.make()
    // It gets its surroundings and nothing else. The caller's context may hold the services of an earlier life.
    const build = Layer.buildWithScope(Layer.provideMerge(above, Layer.provide(Postrider.layer, beneath)), scope).pipe(
      Effect.mapInputContext<never, State | Agent | Channels>(() => mortal)
    )
    const stop = Scope.close(scope, Exit.void)
    const services = yield* Effect.onError(build, () =>
      Effect.zipRight(
        Effect.sync(() => (isAlive = false)),
        stop
      )
    )
    const kill = () => {
      isAlive = false
      // A process that is killed waits for nothing. Each life has limits of its own.
      Object.assign(Context.get(services, Limits), { drainMs: 0, cancelGraceMs: 0 })
    }
    return { services, kill, end: Effect.zipRight(Effect.sync(kill), stop), stop }
  })
