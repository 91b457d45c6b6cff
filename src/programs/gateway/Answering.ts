/** The agents and the routes of a config, which a later config can replace. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as EchoAgent from "../../layers/agents/EchoAgent.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import type { ChannelMessage } from "../../schema/Message.js"
import { defaultAgent, type Route, routeBy } from "../../schema/Route.js"
import { Agent, type AgentService } from "../../services/Agent.js"
import { Agents, sharedAgents } from "../../services/Agents.js"
import type { Channels } from "../../services/Channels.js"
import { Routes, routesBy } from "../../services/Routes.js"
import { Send } from "../../services/Send.js"
import type { State } from "../../services/State.js"
import type { AgentConfig } from "../config/Agents.js"
import type { LoadedConfig } from "../config/Load.js"
import { agentsLeftIn } from "./Keepers.js"

export class Answering extends Context.Tag("postrider/Answering")<
  Answering,
  {
    /** Gives the names of the agents that are new, changed or gone. Turns that are running finish on the old ones. */
    readonly replace: (config: LoadedConfig) => Effect.Effect<ReadonlyArray<string>, ConfigError>
  }
>() {}

const layerOf = (config: LoadedConfig, name: string, agent: AgentConfig) =>
  agent.type === "echo"
    ? EchoAgent.layer(agent)
    : Layer.unwrapEffect(Effect.promise(async () => (await import("./AcpLayer.js")).acpLayer(config, name, agent)))

/** The first route that matches, and otherwise the channel's agent. */
const routeOf = (config: LoadedConfig): ((message: ChannelMessage) => Route) => {
  const byTable = routeBy(config)
  const channelAgents = new Map(Object.entries(config.channelAgents))
  return (message) => {
    const route = byTable(message)
    return route.agent === undefined ? { ...route, agent: channelAgents.get(message.channel) } : route
  }
}

/** It stands for an agent whose keeper is still there. No process has these settings, so each ends with its last turn. */
const formerAgent: AgentConfig = { type: "acp", command: "", args: [], env: {}, cwd: "." }

interface Running {
  readonly settings: string
  readonly service: AgentService
  readonly scope: Scope.CloseableScope
}

const make = Effect.fnUntraced(function* (first: LoadedConfig) {
  const named = yield* Agents
  const outer = yield* Effect.scope
  const context = yield* Effect.context<Send | State>()
  let running = new Map<string, Running>()
  let route = routeOf(first)
  let { people } = first

  const start = Effect.fnUntraced(function* (config: LoadedConfig, name: string, agent: AgentConfig) {
    const settings = JSON.stringify([agent, agent.type === "acp" && config.messageTool])
    const known = running.get(name)
    if (known?.settings === settings) return known
    const scope = yield* Scope.fork(outer, ExecutionStrategy.sequential)
    const built = yield* Effect.provide(Layer.buildWithScope(layerOf(config, name, agent), scope), context)
    return { settings, scope, service: Context.get(built, Agent) }
  })

  const retire = ({ service, scope }: Running) =>
    named
      .untilIdle(service)
      .pipe(Effect.zipRight(Scope.close(scope, Exit.void)), Effect.interruptible, Effect.forkIn(outer))

  const replace = Effect.fnUntraced(function* (config: LoadedConfig) {
    const [before, next] = [running, new Map<string, Running>()]
    for (const [name, agent] of Object.entries({ ...config.agents, [defaultAgent]: config.agent }))
      next.set(name, yield* start(config, name, agent))
    // The agents and the routes change in one step, so that no message finds a route without its agent.
    for (const name of before.keys()) named.byName.delete(name)
    for (const [name, { service }] of next) named.byName.set(name, service)
    route = routeOf(config)
    people = config.people
    running = next
    const changed = [...new Set([...before.keys(), ...next.keys()])].filter(
      (name) => before.get(name) !== next.get(name)
    )
    yield* Effect.forEach(
      changed.flatMap((name) => before.get(name) ?? []),
      retire
    )
    return changed
  })

  yield* replace(first)
  for (const name of first.keepersIn === undefined ? [] : yield* agentsLeftIn(first.keepersIn))
    if (running.get(name)?.service.kept === undefined)
      named.former.push((yield* start(first, name, formerAgent)).service)
  return Context.make(Answering, { replace }).pipe(
    Context.add(Agent, (yield* start(first, defaultAgent, first.agent)).service),
    Context.add(
      Routes,
      routesBy(
        (message) => route(message),
        () => ({ people })
      )
    )
  )
})

export const answeringLayer = (
  config: LoadedConfig
): Layer.Layer<Agent | Routes | Answering, ConfigError | StoreError, State | Channels> =>
  Layer.provide(Layer.scopedContext(make(config)), [Send.layer, sharedAgents])
