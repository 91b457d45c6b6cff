/**
 * Erases all that is stored of some subjects. Their inbox records go last, since everything else is found through them.
 * So an erasure that was cut short is completed by the next one.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { erasedIntent, erasedRecord, isErased } from "../../../schema/forgetting/Erasure.js"
import type { ChannelSubject, Erased } from "../../../schema/forgetting/Subject.js"
import { type InboxRecord, inboxLane, isUnfinished } from "../../../schema/Inbox.js"
import { type DurableSendIntent, isSettled } from "../../../schema/Intent.js"
import { Agent } from "../../Agent.js"
import { Agents } from "../../Agents.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { makeCancelWork } from "../channels/CancelWork.js"
import { outboxQueue } from "../queue/Queue.js"
import type { Transaction } from "../queue/Transaction.js"
import { Inbox } from "../receive/Inbox.js"
import { Timers } from "../runtime/Timers.js"
import { Outbox } from "../send/Outbox.js"
import { agentSessionsOf, deleteAgentSession } from "./AgentSessions.js"
import { findEntries } from "./EntryRules.js"
import { Footprint, survey } from "./Footprint.js"

const pageSize = 100
const lookEveryMs = 50

export type Erase = (subjects: ReadonlyArray<ChannelSubject>) => Effect.Effect<Erased, StoreError>

export const makeErase: Effect.Effect<Erase, never, State | Inbox | Outbox | Timers | Agent> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const agent = yield* Agent
  const named = yield* Agents
  const limits = yield* Limits
  const { now } = yield* Timers
  const cancel = yield* makeCancelWork

  const inCommits = <A>(items: Iterable<A>, write: (tx: Transaction, item: A) => Effect.Effect<unknown, StoreError>) =>
    Effect.forEach(
      Arr.chunksOf(items, pageSize),
      (page) => state.transact((tx) => Effect.forEach(page, (item) => write(tx, item), { concurrency: pageSize })),
      { discard: true }
    )

  /**
   * Cancels what is under way, and gives it time to end. A turn still writes as it stops, and its preview has to be
   * taken off the screen. A turn in another process cannot be watched, so it is given all of the time.
   */
  const stopWork = Effect.fnUntraced(function* (footprint: Footprint) {
    const records: Array<InboxRecord> = []
    const intents: Array<DurableSendIntent> = []
    yield* survey(state, footprint, {
      record: (record) => isUnfinished(record) && records.push(record),
      intent: (intent) => !isSettled(intent) && intents.push(intent)
    })
    if (records.length === 0 && intents.length === 0) return
    yield* Effect.forEach(Arr.chunksOf(records, pageSize), cancel.records)
    yield* cancel.intents(intents)

    const lanes = records.filter(({ status }) => status === "running").map(inboxLane)
    const isQueued = ({ id }: DurableSendIntent) => Effect.map(state.outbox.get(id), (it) => !!it && !isSettled(it))
    for (const until = now() + limits.cancelGraceMs + 1000; now() < until; yield* Effect.sleep(lookEveryMs))
      if (lanes.every(inbox.lanes.isIdle) && !(yield* Effect.exists(intents, isQueued))) break
    yield* survey(state, footprint, { record: () => {}, intent: () => {} })
  })

  const eraseRecord = (channel: string) => (tx: Transaction, id: string) =>
    Effect.map(state.inbox.get(id), (record) => {
      if (record && isErased(record)) return
      if (record && isUnfinished(record)) inbox.lanes.wake(tx, inboxLane(record))
      inbox.put(tx, erasedRecord(record ?? { id, channel, revision: 0 }, tx.now), record)
    })

  const eraseIntent = (tx: Transaction, id: string) =>
    Effect.map(state.outbox.get(id), (intent) => {
      if (intent === undefined || isErased(intent)) return
      const erased = tx.put(outboxQueue, erasedIntent(intent, tx.now), intent)
      if (intent.message.attachments) tx.add({ op: "dropBlobs", owner: id })
      if (isSettled(intent)) return
      outbox.lanes.wake(tx, outboxQueue.lane(intent))
      // Whoever waits for its receipt is found by its conversation.
      tx.onCommit(() => outbox.watchers.changed(intent, { ...erased, message: intent.message }))
    })

  const unquote = (footprint: Footprint) => (tx: Transaction, id: string) =>
    Effect.map(
      state.inbox.get(id),
      (record) => record && inbox.put(tx, { ...record, message: footprint.unquoted(record.message) }, record)
    )

  const eraseOne = Effect.fnUntraced(function* (footprint: Footprint): Effect.fn.Return<Erased, StoreError> {
    const { subject } = footprint
    const sessions = yield* agentSessionsOf(state, footprint)
    const agentSessions = yield* Effect.forEach(
      sessions,
      ({ sessionKey, ...session }) => deleteAgentSession(named.of({ ...session, sessionKey }, agent), session),
      { concurrency: 4 }
    )

    const isChannelGone = subject.all === true && !outbox.transports.has(subject.channel)
    const entries = yield* findEntries({ state, footprint, isChannelGone })
    // A remark that is delivered again would be remembered again, unless it has a record.
    const unrecorded = new Set(
      entries.flatMap((entry) => entry.unrecorded ?? []).filter((id) => !footprint.records.has(id))
    )
    yield* inCommits(footprint.quoting, unquote(footprint))
    yield* inCommits(new Set([...footprint.intents, ...footprint.repeating]), eraseIntent)
    yield* inCommits(unrecorded, eraseRecord(subject.channel))
    yield* inCommits(entries, (tx, entry) => entry.erase(tx))
    yield* inCommits(footprint.records, eraseRecord(subject.channel))
    return { inbox: footprint.records.size, outbox: footprint.intents.size, entries: entries.length, agentSessions }
  })

  const eraseAll: Erase = Effect.fnUntraced(function* (subjects) {
    // Subjects may share a session, whose turn must have stopped before either is erased.
    const footprints = subjects.map((subject) => new Footprint(subject))
    yield* Effect.forEach(footprints, stopWork)
    const all = yield* Effect.forEach(footprints, eraseOne)
    // This also takes the subjects' entries that had expired before, which no search finds.
    while ((yield* state.store.expire(now())) > 0) yield* Effect.yieldNow()
    yield* state.store.compact ?? Effect.void
    const sum = (key: "inbox" | "outbox" | "entries") => all.reduce((total, erased) => total + erased[key], 0)
    const agentSessions = all.flatMap((erased) => erased.agentSessions)
    return { inbox: sum("inbox"), outbox: sum("outbox"), entries: sum("entries"), agentSessions }
  })

  // It waits for turns to see its commits, so those cannot be part of a host's transaction.
  return (subjects) => state.store.hostDatabase?.outsideTransaction(eraseAll(subjects)) ?? eraseAll(subjects)
})
