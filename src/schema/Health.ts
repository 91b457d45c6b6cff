/** When a part of a channel counts as working. */
import type { AgentInChannel, ChannelHealth } from "./Events.js"
import { defaultAgent } from "./Route.js"

/** `unknown` is for a part that this process has not seen at work. */
export type Condition = { readonly _tag: "good" | "unknown" } | { readonly _tag: "bad"; readonly cause: string }

export const good: Condition = { _tag: "good" }
const unknown: Condition = { _tag: "unknown" }
export const bad = (cause: string): Condition => ({ _tag: "bad", cause })

export const causeOf = (condition: Condition): string | undefined =>
  condition._tag === "bad" ? condition.cause : undefined

/** A connection that never comes up has stopped receiving too, though nothing has failed. */
const longestStartMs = 120_000

export const receiving = ({ status, since, error }: ChannelHealth, now: number): Condition => {
  if (status === "failing") return bad(error ?? "Its connection fails")
  if (status === "starting" && now - since >= longestStartMs) return bad("Its connection does not come up")
  return status === "receiving" ? good : unknown
}

export const sending = ({ outage }: ChannelHealth): Condition => (outage ? bad(outage.message) : good)

const failuresInARow = 3

export const answering = ({ failures, error = "" }: AgentInChannel): Condition => {
  if (failures === 0) return good
  return failures >= failuresInARow ? bad(error) : unknown
}

/** How a sentence about an agent begins. */
export const theAgent = ({ name }: AgentInChannel): string =>
  name === defaultAgent ? "The agent" : `The agent ${name}`

/** A load balancer sends an unhealthy gateway no messages, so that no turn could show that its agent works again. */
const failuresCountForMs = 300_000

/** Says which of a channel's agents have lately been failing every turn, and why. Undefined if none has. */
export const agentFailure = ({ agents = [] }: ChannelHealth, now: number): string | undefined =>
  agents
    .filter((agent) => answering(agent)._tag === "bad" && now - agent.at < failuresCountForMs)
    .map((agent) => `${theAgent(agent)} fails every turn: ${agent.error}`)
    .join("\n") || undefined
