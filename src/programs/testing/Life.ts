import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { type ConfigError, StoreError } from "../../schema/Failure.js"
import type { Agent } from "../../services/Agent.js"
import type { Channels } from "../../services/Channels.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { Limits } from "../../services/Limits.js"
import { makeState, State } from "../../services/State.js"
import type { Store } from "../../services/state/Store.js"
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

/** Starts a gateway that can be killed. `wrap` sees its store, to count or to break what it does. */
export const startLife = (
  surroundings: Surroundings,
  wrap: (store: Store) => Store
): Effect.Effect<Life, ConfigError | StoreError> =>
  Effect.gen(function* () {
    let isAlive = true
    const store = wrap(Context.get(surroundings, State).store)
    const lifecycle = Context.get(surroundings, Lifecycle)
    const limits = Context.get(surroundings, Limits)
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
        listen: lifecycle.listen,
        task: (event) => isAlive && lifecycle.task(event),
        delivery: (event) => isAlive && lifecycle.delivery(event),
        receive: (event) => isAlive && lifecycle.receive(event)
      }),
      Context.add(Limits, {
        ...limits,
        get drainMs() {
          return isAlive ? limits.drainMs : 0
        }
      })
    )
    const scope = yield* Scope.make()
    const kill = () => void (isAlive = false)
    const stop = Scope.close(scope, Exit.void)
    const end = Effect.zipRight(Effect.sync(kill), stop)
    const services = yield* Effect.onError(
      Effect.provide(Layer.buildWithScope(Postrider.layer, scope), mortal),
      () => end
    )
    return { services, kill, end, stop }
  })
