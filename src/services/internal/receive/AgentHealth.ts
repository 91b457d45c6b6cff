import type { AgentInChannel } from "../../../schema/Events.js"
import type { InboxRecord } from "../../../schema/Inbox.js"

interface LastTurn {
  readonly turnId: string
  readonly health: AgentInChannel
}

/** How each agent has been doing in each channel, in this process. One that works must not hide one that does not. */
export class AgentHealth {
  readonly #byChannel = new Map<string, Map<string, LastTurn>>()

  of(channel: string): ReadonlyArray<AgentInChannel> {
    return Array.from(this.#agentsOf(channel).values(), ({ health }) => health)
  }

  worked(name: string, { channel, id }: InboxRecord, at: number): void {
    const agents = this.#agentsOf(channel)
    if (agents.get(name)?.health.failures !== 0) agents.set(name, { turnId: id, health: { name, failures: 0, at } })
  }

  /** A turn that is tried again counts once, so that one bad message is not taken for a bad agent. */
  failed(name: string, { channel, id }: InboxRecord, at: number, error: string): void {
    const agents = this.#agentsOf(channel)
    const last = agents.get(name)
    const failures = (last?.health.failures ?? 0) + (last?.turnId === id ? 0 : 1)
    agents.set(name, { turnId: id, health: { name, failures, at, error } })
  }

  #agentsOf(channel: string): Map<string, LastTurn> {
    const agents = this.#byChannel.get(channel) ?? new Map<string, LastTurn>()
    this.#byChannel.set(channel, agents)
    return agents
  }
}
