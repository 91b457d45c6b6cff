/** A config's agent that speaks ACP. This module loads only in a gateway that has one. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as AcpAgent from "../../layers/agents/acp/AcpAgent.js"
import { destinationOf } from "../../schema/Destination.js"
import type { ConfigError } from "../../schema/Failure.js"
import type { Agent } from "../../services/Agent.js"
import type { Send } from "../../services/Send.js"
import type { State } from "../../services/State.js"
import { type AcpConfig, acpOptionsIn } from "../config/Agents.js"
import type { LoadedConfig } from "../config/Load.js"
import * as MessageTool from "../senders/MessageTool.js"

/** Each gets a message tool of its own, which shares the gateway's `Send`. */
export const acpLayer = (
  config: LoadedConfig,
  name: string,
  agent: AcpConfig
): Layer.Layer<Agent, ConfigError, Send | State> => {
  const { enabled, destinations } = config.messageTool
  if (!enabled) return AcpAgent.layer(acpOptionsIn(config, name, agent))
  const tool = MessageTool.make({ destinations: Record.map(destinations, destinationOf) })
  return Layer.unwrapScoped(Effect.map(tool, (options) => AcpAgent.layer(acpOptionsIn(config, name, agent, options))))
}
