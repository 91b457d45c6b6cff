import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import { destinationOf } from "../../schema/Destination.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import type { Agent } from "../../services/Agent.js"
import type { Channels } from "../../services/Channels.js"
import { Send } from "../../services/Send.js"
import type { State } from "../../services/State.js"
import { agentLayer } from "../config/Agents.js"
import type { LoadedConfig } from "../config/Load.js"
import * as MessageTool from "../senders/MessageTool.js"

/** The config's agents. If one of them speaks ACP it gets the message tool, which shares the gateway's `Send`. */
export const answeringLayer = (
  config: LoadedConfig
): Layer.Layer<Agent, ConfigError | StoreError, State | Channels> => {
  const { agent, agents, messageTool } = config
  const speaksAcp = [agent, ...Object.values(agents)].some(({ type }) => type === "acp")
  if (!speaksAcp || !messageTool.enabled) return agentLayer(config)
  const tool = MessageTool.make({ destinations: Record.map(messageTool.destinations, destinationOf) })
  return Layer.provide(Layer.unwrapScoped(Effect.map(tool, (options) => agentLayer(config, options))), Send.layer)
}
