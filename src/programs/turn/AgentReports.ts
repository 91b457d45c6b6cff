/** What a run has learned about its agent and has not stored yet. It goes with the run's next commit. */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../schema/Failure.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import type { SessionInfo } from "../../schema/SessionInfo.js"
import { oneLine, shortened } from "../../schema/text/Plain.js"
import { addUsage, Usage } from "../../schema/Usage.js"
import type { OpenChannel } from "../../services/internal/channels/OpenChannels.js"
import {
  agentCommands,
  commandsKey,
  countSessionUsage,
  writeSessionStatus
} from "../../services/internal/conversations/StoredSessions.js"
import { countUsage } from "../../services/internal/conversations/StoredUsage.js"
import type { Transaction } from "../../services/internal/queue/Transaction.js"
import { scrubAll } from "../../services/internal/secrets/Scrubber.js"

const mostCommands = 200

/** The commands that were last stored for each channel, so that an unchanged list is not written again. */
const storedCommands = new WeakMap<OpenChannel, string>()

const isUsage = Schema.is(Usage)

export class AgentReports {
  #usage: ReadonlyArray<{ readonly agent: string; readonly usage: Usage }> = []
  #session: (SessionInfo & { readonly sessionId: string }) | undefined

  constructor(private readonly channel: OpenChannel) {}

  get hasNews(): boolean {
    return this.#usage.length > 0 || this.#session !== undefined
  }

  /** Figures that are no amounts would spoil every sum, and are left out. */
  used(agent: string, usage: Usage): void {
    if (isUsage(usage)) this.#usage = [...this.#usage, { agent, usage }]
  }

  described(sessionId: string, info: SessionInfo | undefined): void {
    this.#session = info && { ...scrubAll(info, this.channel.scrub), sessionId }
  }

  /** Adds the news to a transaction, and returns the turn's usage as its record is to have it. */
  write(tx: Transaction, head: InboxRecord): Effect.Effect<Usage | undefined, StoreError> {
    const [session, reports] = [this.#session, this.#usage]
    if (session) this.#writeSession(tx, head.sessionKey, session)
    tx.onCommit(() => {
      if (this.#session === session) this.#session = undefined
      this.#usage = this.#usage.slice(reports.length)
    })
    const [first] = reports
    if (first === undefined) return Effect.succeed(head.usage)
    const usage = reports.map((report) => report.usage).reduce(addUsage)
    const whose = { channel: head.channel, person: head.message.sender?.id ?? "", agent: first.agent }
    return countUsage(tx, { ...whose, usage, turns: head.usage ? 0 : 1 }).pipe(
      Effect.zipRight(countSessionUsage(tx, head.sessionKey, usage)),
      Effect.as(addUsage(head.usage ?? {}, usage))
    )
  }

  #writeSession(tx: Transaction, sessionKey: string, session: SessionInfo & { readonly sessionId: string }): void {
    writeSessionStatus(tx, sessionKey, session.sessionId, session)
    const commands = session.commands
      ?.slice(0, mostCommands)
      .map(({ name, description }) => ({ name: oneLine(name), description: shortened(oneLine(description), 80) }))
    const key = commandsKey(this.channel.name, sessionKey)
    const text = JSON.stringify([key, commands])
    if (commands === undefined || text === storedCommands.get(this.channel)) return
    tx.write(agentCommands, key, commands)
    tx.onCommit(() => storedCommands.set(this.channel, text))
  }
}
