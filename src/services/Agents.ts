import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Agent } from "./Agent.js"
import { addTo, oncePerGraph } from "./internal/host/Composition.js"
import { NamedAgents } from "./internal/host/NamedAgents.js"

/** The agents that a route can name, beside the default one, which is `Agent`. */
export class Agents extends Context.Reference<Agents>()("postrider/Agents", {
  defaultValue: (): NamedAgents => new NamedAgents()
}) {
  /** Gives an agent a name. Several of these add up, wherever they are provided. */
  static readonly layer = <E, R>(name: string, agent: Layer.Layer<Agent, E, R>): Layer.Layer<never, E, R> =>
    Layer.provide(
      addTo(
        "Agents.layer",
        Agents,
        sharedAgents,
        (known) => Effect.map(Agent, (service) => known.byName.set(name, service)),
        {
          beforeStart: true
        }
      ),
      agent
    )
}

/**
 * The one set of named agents that a graph of layers shares.
 * @internal
 */
export const sharedAgents: Layer.Layer<Agents> = oncePerGraph(Agents, (outer) => new NamedAgents(outer))
