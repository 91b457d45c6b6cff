/** The agents that routes can name. One can be replaced while turns run, and they finish on the old one. */
import * as Effect from "effect/Effect"
import { AgentError } from "../../../schema/Failure.js"
import { agentIn, agentOfChannel, defaultAgent } from "../../../schema/Route.js"
import type { AgentService } from "../../Agent.js"

/** A message for an agent that is gone must not reach another, which may have other rights. */
const missing = (name: string): AgentService => {
  const error = new AgentError({ reason: "misconfigured", message: `No agent is named ${name}` })
  return { open: () => error, prompt: () => error }
}

export class NamedAgents {
  readonly byName: Map<string, AgentService>
  /** Agents that an earlier gateway had and this one does not. They only finish the turns that they have kept. */
  readonly former: Array<AgentService> = []
  readonly #inUse = new Map<AgentService, { turns: number; readonly isIdle: Effect.Latch }>()

  constructor(outer?: NamedAgents) {
    this.byName = new Map(outer?.byName)
  }

  /** The agent of a session. `usual` is the one that has no name. */
  of(
    { channel, sessionKey }: { readonly channel: string; readonly sessionKey: string },
    usual: AgentService
  ): AgentService {
    if (this.byName.size === 0 && agentIn(sessionKey) === undefined) return usual
    const name = this.nameOf({ channel, sessionKey })
    return this.byName.get(name) ?? (name === defaultAgent ? usual : missing(name))
  }

  nameOf({ channel, sessionKey }: { readonly channel: string; readonly sessionKey: string }): string {
    return agentIn(sessionKey) ?? (this.isChannelsOwn(channel) ? agentOfChannel(channel) : defaultAgent)
  }

  isChannelsOwn(channel: string): boolean {
    return this.byName.has(agentOfChannel(channel))
  }

  /** Counts a turn as this agent's, until the function that it gives is called. */
  hold(agent: AgentService): () => void {
    const use = this.#inUse.get(agent) ?? { turns: 0, isIdle: Effect.unsafeMakeLatch() }
    this.#inUse.set(agent, use)
    use.turns++
    return () => {
      if (--use.turns === 0 && this.#inUse.delete(agent)) use.isIdle.unsafeOpen()
    }
  }

  untilIdle(agent: AgentService): Effect.Effect<void> {
    return Effect.suspend(() => this.#inUse.get(agent)?.isIdle.await ?? Effect.void)
  }
}
