import type { ChannelHealth } from "../../../schema/Events.js"
import type { InboxRecord } from "../../../schema/Inbox.js"

/** How the agent has been doing in each channel, in this process. */
export class AgentHealth {
  readonly #byChannel = new Map<string, { readonly turnId: string; readonly health: ChannelHealth["agent"] }>()

  of(channel: string): ChannelHealth["agent"] {
    return this.#byChannel.get(channel)?.health
  }

  worked({ channel, id }: InboxRecord, at: number): void {
    if (this.of(channel)?.failures !== 0) this.#byChannel.set(channel, { turnId: id, health: { failures: 0, at } })
  }

  /** A turn that is tried again counts once, so that one bad message is not taken for a bad agent. */
  failed({ channel, id }: InboxRecord, at: number, error: string): void {
    const last = this.#byChannel.get(channel)
    const failures = (last?.health?.failures ?? 0) + (last?.turnId === id ? 0 : 1)
    this.#byChannel.set(channel, { turnId: id, health: { failures, at, error } })
  }
}
