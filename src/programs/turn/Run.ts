import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../schema/Failure.js"
import { begun, finished, type InboxRecord, withJournal } from "../../schema/Inbox.js"
import { newIntent } from "../../schema/Intent.js"
import type { Beginning } from "../../schema/Journal.js"
import { addressOf, answerId } from "../../schema/Reply.js"
import type { Usage } from "../../schema/Usage.js"
import type { AgentService } from "../../services/Agent.js"
import type { Answer } from "../../services/internal/live/Answer.js"
import type { Lane } from "../../services/internal/queue/Lane.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import type { Transaction } from "../../services/internal/queue/Transaction.js"
import type { Notice } from "../../services/internal/receive/Notices.js"
import type { ComposeNotice, Saying } from "../../services/internal/send/Composer.js"
import type { Transport } from "../../services/internal/send/Transport.js"
import { AgentReports } from "./AgentReports.js"
import type { RunServices } from "./RunServices.js"
import { StepKeys } from "./StepKeys.js"
import type { TurnEvents } from "./TurnEvents.js"

/** The records of the messages that one turn answers. The first one's id is the turn's. */
export type Records = readonly [InboxRecord, ...Array<InboxRecord>]

/** Why a run is over. Whichever of these comes first is the one that counts. */
export type RunEnd =
  | { readonly _tag: "AgentStopped"; readonly exit: Exit.Exit<void, unknown> }
  /** The agent did something that cannot be carried out, such as writing too much. */
  | { readonly _tag: "Failed"; readonly reason: string; readonly notice: Notice }
  | { readonly _tag: "TimedOut" }
  /** A new message takes over, under `dispatchMode: steer`. */
  | { readonly _tag: "Steered" }
  /** The rest of its message has come, and the turn is to begin again with all of it. */
  | { readonly _tag: "CutOff" }
  /** The reader has stopped the answer's stream, on a platform that sends no event for that. */
  | { readonly _tag: "Stopped" }
  /** A command or an operator has already stored the turn as cancelled. */
  | { readonly _tag: "Cancelled" }
  /** The person wants a turn that was interrupted to go on, or does not. */
  | { readonly _tag: "Continued" }
  | { readonly _tag: "Abandoned"; readonly wasAsked: boolean }
  /** The gateway is shutting down, or has lost the session's lease. Nothing is stored, and the turn is recovered later. */
  | { readonly _tag: "Interrupted" }

export type RunState =
  /** The agent's session is being opened, and the prompt put together. */
  | { readonly _tag: "Preparing" }
  | { readonly _tag: "Prompted" }
  /** Nothing more that the agent says is heard. */
  | { readonly _tag: "Over"; readonly end: RunEnd }

/** One run of one turn. A turn has several runs if a crash or a defect cuts one short. */
export class Run {
  state: RunState = { _tag: "Preparing" }
  readonly agent: AgentService
  readonly answer: Answer
  readonly begunAt: number
  /** The agent's session, once it is open. */
  sessionId: string | undefined
  /** What joins the commit that stores a finished answer. */
  readonly onAnswered: Array<(tx: Transaction) => void> = []
  readonly reports: AgentReports
  /** One latch for each question that waits. They open whenever someone else has changed the session. */
  #watchers: ReadonlyArray<Effect.Latch> = []
  #events: TurnEvents | undefined
  #keys: StepKeys | undefined

  constructor(
    readonly services: RunServices,
    readonly lane: Lane,
    readonly transport: Transport,
    public records: Records,
    readonly beginning: Beginning
  ) {
    const [head] = records
    this.reports = new AgentReports(transport.channel)
    const message = { id: answerId(head), direction: "outbound", ...addressOf(head) } as const
    this.agent = services.agentOf(head)
    this.begunAt = services.timers.now()
    this.answer = services.newAnswer({
      transport,
      open: newIntent(message, this.begunAt, { turnId: head.id }),
      commitBlock: (body, isBlockMode) =>
        this.commit((tx) =>
          Effect.as(body(tx), (record) => (isBlockMode ? withJournal(record, { isUnderWay: true }) : record))
        ),
      onStop: () => this.end({ _tag: "Stopped" })
    })
  }

  /** Whether an earlier run of the turn may have left a preview, blocks or questions. */
  get followsAnother(): boolean {
    return this.beginning !== "prompt" || this.head.attempt > 1
  }

  get keys(): StepKeys {
    return (this.#keys ??= new StepKeys())
  }

  get head(): InboxRecord {
    return this.records[0]
  }

  /** Whether the store still has the turn as running, as far as this process knows. */
  get isRunning(): boolean {
    return this.head.status === "running"
  }

  get isOver(): boolean {
    return this.state._tag === "Over"
  }

  /** Whether the gateway has left the run, with no outcome stored. */
  get isInterrupted(): boolean {
    return this.state._tag === "Over" && this.state.end._tag === "Interrupted"
  }

  /** Gives an effect that waits for the next change that someone else makes to the session. None is missed. */
  get watchChanges(): Effect.Effect<Effect.Effect<void>, never, Scope.Scope> {
    return Effect.acquireRelease(
      Effect.tap(Effect.makeLatch(), (latch) => void (this.#watchers = [...this.#watchers, latch])),
      (latch) => Effect.sync(() => (this.#watchers = this.#watchers.filter((other) => other !== latch)))
    ).pipe(Effect.map((latch) => Effect.zipRight(latch.await, latch.close)))
  }

  announceChange(): void {
    for (const latch of this.#watchers) latch.unsafeOpen()
  }

  /** Ends the run, unless something has already. Its supervisor then stores the outcome. */
  end(end: RunEnd): void {
    if (this.isOver) return
    this.state = { _tag: "Over", end }
    this.lane.signal()
  }

  /**
   * Commits whatever `body` writes, together with the change to the turn's records that it returns. False if the turn is
   * no longer running. A cancel and an answer both write these records, so only one of them can win.
   */
  commit(body: (tx: Transaction, compose: ComposeNotice) => Saying<RecordChange>): Effect.Effect<boolean, StoreError> {
    const { composer, inbox } = this.services
    const write = (tx: Transaction, records: Records, change: RecordChange, usage?: Usage) => {
      const [head, ...rest] = records
      const next = inbox.update(tx, usage ? { ...change(head), usage } : change(head), head)
      // The first record speaks for the turn. The others are written only when their status changes.
      const others = next.status === head.status ? rest : rest.map((record) => inbox.update(tx, change(record), record))
      tx.onCommit(() => this.#keep([next, ...others]))
      return true
    }
    return composer.transact(
      (tx, compose) =>
        Effect.flatMap(
          this.#read((record) => tx.latest(this.services.state.inbox, record.id, record)),
          (records) => {
            if (records[0].status === "running")
              return Effect.flatMap(body(tx, compose), (change) =>
                this.reports.hasNews
                  ? Effect.map(this.reports.write(tx, records[0]), (usage) => write(tx, records, change, usage))
                  : Effect.succeed(write(tx, records, change))
              )
            tx.onCommit(() => this.#keep(records))
            return Effect.succeed(false)
          }
        ),
      { lease: this.lane.lease, waitForStore: true }
    )
  }

  /** Commits nothing but a change to the turn's records. */
  update(change: RecordChange): Effect.Effect<boolean, StoreError> {
    return this.commit(() => Effect.succeed(change))
  }

  /** Makes waiting messages part of the turn. False if it has ended, or one of them has changed since it was read. */
  adopt(waiting: ReadonlyArray<InboxRecord>): Effect.Effect<boolean, StoreError> {
    const { state, inbox } = this.services
    let isAdopted = false
    const adopted = this.commit((tx) =>
      Effect.map(
        Effect.every(waiting, ({ id, revision }) =>
          Effect.map(state.inbox.get(id), (now) => now?.revision === revision)
        ),
        (areUnchanged) => {
          const added = areUnchanged
            ? waiting.map((each) => inbox.update(tx, begun(each, this.head.id, tx.now), each))
            : []
          tx.onCommit(() => {
            this.records = [...this.records, ...added]
            isAdopted = areUnchanged
          })
          return (record) => record
        }
      )
    )
    return Effect.map(adopted, () => isAdopted)
  }

  /** Reads the turn's records again, after someone else has changed the session. */
  reload(): Effect.Effect<void, StoreError> {
    const read = this.#read((record) => this.services.state.inbox.get(record.id))
    return Effect.map(retryWhileUnavailable(read), (records) => this.#keep(records))
  }

  /** The first use publishes `started`. */
  get events(): TurnEvents {
    return (this.#events ??= this.services.beginEvents(this.head, this.sessionId))
  }

  /** A record that has been purged counts as cancelled. */
  #read(
    read: (record: InboxRecord) => Effect.Effect<InboxRecord | undefined, StoreError>
  ): Effect.Effect<Records, StoreError> {
    const readOne = (record: InboxRecord) =>
      Effect.map(
        read(record),
        (stored) => stored ?? finished(record, { status: "cancelled", reason: "cancel_command" })
      )
    const [head, ...rest] = this.records
    if (rest.length === 0) return Effect.map(readOne(head), (record) => [record])
    return Effect.zipWith(readOne(head), Effect.forEach(rest, readOne), (first, others) => [first, ...others])
  }

  #keep(records: Records): void {
    if (records[0].revision < this.head.revision) return
    // The turn may have adopted more since these were read.
    this.records = records.length < this.records.length ? [...records, ...this.records.slice(records.length)] : records
  }
}

/** What a commit makes of each of a turn's records. */
export type RecordChange = (record: InboxRecord) => InboxRecord
