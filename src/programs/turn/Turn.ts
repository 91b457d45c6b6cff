import * as Effect from "effect/Effect"
import type { TaskStep } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import { answerId, type InboxRecord } from "../../schema/Inbox.js"
import { newIntent } from "../../schema/Intent.js"
import type { AgentService } from "../../services/Agent.js"
import type { AlarmsService } from "../../services/Alarms.js"
import type { ChannelIdentityService } from "../../services/ChannelIdentity.js"
import type { Crew } from "../../services/Crew.js"
import * as Eager from "../../services/Eager.js"
import type { Lane } from "../../services/Lane.js"
import type { LifecycleService } from "../../services/Lifecycle.js"
import type { LimitValues } from "../../services/Limits.js"
import type { Answer } from "../../services/live/Answer.js"
import type { BeginAnswer } from "../../services/live/Answers.js"
import type { InboxService } from "../../services/receive/Inbox.js"
import { addressOf, type Notice } from "../../services/receive/Notices.js"
import type { Scrubber } from "../../services/Secrets.js"
import type { StateService } from "../../services/State.js"
import type { OutboxService } from "../../services/send/Outbox.js"
import type { Route } from "../../services/send/Route.js"
import type { Transaction } from "../../services/state/Transaction.js"
import type { WithFiles } from "./Attachments.js"
import { TurnEvents } from "./TurnEvents.js"

export interface TurnServices {
  readonly state: StateService
  readonly inbox: InboxService
  readonly outbox: OutboxService
  readonly agent: AgentService
  readonly alarms: AlarmsService
  readonly crew: Crew
  readonly lifecycle: LifecycleService
  readonly identities: ChannelIdentityService
  readonly limits: LimitValues
  readonly scrubber: Scrubber
  readonly beginAnswer: BeginAnswer
  readonly withFiles: WithFiles
  /** Turns that have started and have had no terminal event. */
  readonly open: Set<TurnEvents>
}

export type Members = readonly [InboxRecord, ...Array<InboxRecord>]

/** One run of one turn: its records, its answer so far, and its events. */
export class Turn {
  readonly answer: Answer
  /** The agent's session, once it is open. */
  sessionId: string | undefined
  /** The agent has been handed the prompt. */
  isPrompted = false
  /** The ending of the text so far that no event has carried yet. */
  heldText = ""
  /** Nothing more that the agent says is heard. */
  isOver = false
  /** Its time is up. */
  isLate = false
  /** Why the turn must stop, when the reason is its own. */
  halt: { readonly notice: Notice; readonly reason: string } | undefined
  /** Approvals that wait to hear of any change in the session. */
  listeners: Set<() => void> | undefined
  /** What joins the commit that stores a finished answer. */
  onAnswered: ((tx: Transaction) => void) | undefined
  #events: TurnEvents | undefined

  constructor(
    readonly services: TurnServices,
    readonly lane: Lane,
    readonly route: Route,
    public members: Members
  ) {
    const [head] = members
    const address = addressOf(head)
    const open = newIntent({ id: answerId(head), direction: "outbound", ...address }, services.alarms.now(), {
      turnId: head.id
    })
    // Whoever asked for a hook's or a schedule's turn is not watching, and it may well stay silent.
    const mode = head.answerAs ? "off" : undefined
    this.answer = services.beginAnswer({ route, address, open, commitBlock: (body) => this.act(body) }, mode)
  }

  get head(): InboxRecord {
    return this.members[0]
  }

  /**
   * Commits a change to the turn's records, with whatever `body` adds. False if the turn is no longer running: a
   * cancel and an answer both write these records, so only one of them can win.
   */
  commit(
    body: (tx: Transaction) => Effect.Effect<Partial<InboxRecord>, StoreError>
  ): Effect.Effect<boolean, StoreError> {
    const { state, inbox } = this.services
    const run = (tx: Transaction) => {
      const { members } = this
      if (!this.isRunning) return Effect.succeed(false)
      return Eager.map(body(tx), (change) => {
        const [head, ...rest] = members
        const put = (record: InboxRecord) => inbox.update(tx, { ...record, ...change }, record)
        const next: Members = [put(head), ...(change.status ? rest.map(put) : rest)]
        tx.onSettled((committed) => committed && (this.members = next))
        return true
      })
    }
    return state.transact((tx) => (tx.isRerun ? Effect.flatMap(this.reload(), () => run(tx)) : run(tx)), {
      lease: this.lane.lease,
      insist: true
    })
  }

  /** Commits something that cannot be taken back, after which the turn is never run again. */
  act(
    body: (tx: Transaction) => Effect.Effect<void, StoreError> = () => Effect.void
  ): Effect.Effect<boolean, StoreError> {
    return this.commit((tx) => Effect.as(body(tx), { acted: true }))
  }

  get isRunning(): boolean {
    return this.head.status === "running"
  }

  reload(): Effect.Effect<void, StoreError> {
    const read = (record: InboxRecord) =>
      Effect.map(
        this.services.state.inbox.get(record.id),
        (stored): InboxRecord => stored ?? { ...record, status: "cancelled" }
      )
    const [head, ...rest] = this.members
    return Effect.zipWith(read(head), Effect.forEach(rest, read), (first, others) => {
      if (first.revision >= this.head.revision) this.members = [first, ...others]
    })
  }

  /** The first use publishes `started`. */
  get events(): TurnEvents {
    if (this.#events) return this.#events
    const { lifecycle, identities, open } = this.services
    const { id, channel, message, attempt, sessionKey } = this.head
    const { identity, memoryScope } = identities.of(channel)
    return (this.#events = new TurnEvents(lifecycle, open, {
      channelName: channel,
      chatId: message.target.id,
      target: message.target,
      sessionId: this.sessionId ?? sessionKey,
      messageId: message.id,
      turnId: id,
      attempt,
      identity,
      memoryScope
    }))
  }

  publish(step: TaskStep): void {
    this.events.publish(step)
  }
}
