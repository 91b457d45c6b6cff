/** What `doctor` finds out about an agent. */
import * as Effect from "effect/Effect"
import * as AcpAgent from "../../../layers/agents/acp/AcpAgent.js"
import { knownAgents } from "../../../layers/agents/acp/KnownAgents.js"
import type { AgentError } from "../../../schema/Failure.js"
import { type AgentConfig, acpOptions } from "../../config/Agents.js"
import { type Finding, failed, ok, warning } from "./Checks.js"

const mends: Partial<Record<AgentError["reason"], string>> = {
  missing_api_key: "Log in with the agent's own command, or pass its key in agent.env. It inherits no other variables.",
  model_login_expired: "Log in again with the agent's own command, as the user that runs the gateway.",
  misconfigured: "Choose one that it offers in agent.model or agent.mode, or leave that key out.",
  no_credit: "Add credit to the account that the key belongs to.",
  rate_limited: "Wait a little, and try again.",
  model_unavailable: "Check the key and the network. The agent gets a proxy's variables only through agent.env."
}

const signIns: Record<AcpAgent.AcpAgentInfo["signIn"], string> = {
  tried: "Its model has answered.",
  reported: "It says that it is signed in; --prompt tries that.",
  unknown: ""
}

const tryPrompt = "Try it with one short prompt: postrider doctor --prompt"

/** The names that other agents give to a mode in which they do not ask. */
const unasking = /yolo|bypass|full.?access|auto|dont.?ask/i

/** The warning for an agent that acts without asking, as far as that can be told. */
const asksNobody = (check: string, { name, mode }: AcpAgent.AcpAgentInfo, env: Readonly<Record<string, string>>) => {
  const known = Object.values(knownAgents).find((each) => each.name === name)
  const risk = "edits files or runs commands for anyone who may write to it, and asks nobody"
  if (known?.askingModes.length === 0) {
    if (Object.values(env).some((value) => /"ask"/.test(value))) return []
    const settings = Object.entries(known.env ?? {}).map(([key, value]) => `${key}: '${value}'`)
    return [warning(check, `Unless its own settings say otherwise, it ${risk}`, `Add to agent.env: ${settings.join()}`)]
  }
  if (mode === undefined || (known ? known.askingModes.includes(mode) : !unasking.test(mode))) return []
  const safe = known?.askingModes[0] ?? "one in which it asks"
  return [warning(check, `In the mode ${mode} it ${risk}`, `Set agent.mode to ${safe}.`)]
}

/** Starts an agent, and opens a session as a turn would. */
export const checkAgent = (
  check: string,
  agent: AgentConfig,
  how: AcpAgent.CheckOptions
): Effect.Effect<ReadonlyArray<Finding>> => {
  if (agent.type === "echo")
    return Effect.succeed([warning(check, "The echo agent only repeats what it is told", "Name yours under agent.")])
  const byHand = `Run "${agent.command}" by hand in ${agent.cwd}. With agent.args it has to start in its ACP mode.`
  return Effect.match(AcpAgent.check(acpOptions(agent), how), {
    onFailure: ({ reason, message }) => [failed(check, message, mends[reason] ?? byHand)],
    onSuccess: (info) => {
      const { name, version, model = "not told", mode = "not told" } = info
      const opens = `${[name, version].filter(Boolean).join(" ")} opens a session in ${agent.cwd}`
      return [
        ok(check, `${opens}\nModel: ${model}. Mode: ${mode}. ${signIns[info.signIn]}`.trim()),
        ...(info.signIn === "unknown" ? [warning(check, "It cannot say whether it is signed in", tryPrompt)] : []),
        ...asksNobody(check, info, agent.env),
        ...info.unreachableServers.map((server) =>
          failed(
            check,
            `It has no transport for the MCP server ${server}`,
            "Give the server another type, or a command."
          )
        )
      ]
    }
  })
}
