/** The ways in which a run ends. Each stores the outcome and what the chat is to see in one commit. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import type { CancelReason } from "../../schema/Events.js"
import { type AgentError, describe, StoreError } from "../../schema/Failure.js"
import { finished, type InboxRecord, isFromPerson, postponed, regrouped } from "../../schema/Inbox.js"
import { type DurableSendIntent, isSettled } from "../../schema/Intent.js"
import { mayHaveActed, withoutDoubts } from "../../schema/Journal.js"
import { updateSession, withoutAgentSession } from "../../services/internal/conversations/StoredSessions.js"
import { outboxQueue } from "../../services/internal/queue/Queue.js"
import { isFenced, retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { isCommitted, type Transaction } from "../../services/internal/queue/Transaction.js"
import {
  agentFailures,
  composeNoticeFor,
  type Notice,
  noticeFor,
  notices,
  worded
} from "../../services/internal/receive/Notices.js"
import type { Watchers } from "../../services/internal/send/Watchers.js"
import { withdrawLeftQuestions } from "./questions/Ask.js"
import type { RecordChange, Run, RunEnd } from "./Run.js"
import type { TurnEvents } from "./TurnEvents.js"

type Ending = Effect.Effect<void, StoreError>

/** The session is free already. Only the terminal event waits for the delivery. */
const completeOnDelivery = (events: TurnEvents, watchers: Watchers, intent: DurableSendIntent): void => {
  const changed = (current: DurableSendIntent) => {
    if (!isSettled(current)) return
    stopWatching()
    const { status, failure } = current
    events.publish(
      status === "sent"
        ? { type: "completed" }
        : { type: "failed", error: `Delivery failed: ${failure?.message ?? status}` }
    )
  }
  const stopWatching = watchers.watch(intent, { changed })
  changed(intent)
}

const removePreview = ({ services, answer }: Run): Ending =>
  Effect.suspend(() => {
    answer.stop()
    return Effect.asVoid(services.state.transact((tx) => answer.preview.close(tx, undefined), { waitForStore: true }))
  })

/** A command has stored the turn as cancelled. What is left to do is to say so, and to take its preview away. */
const acceptCancel = (run: Run): Ending => {
  const { reason } = run.head
  const isKnown = reason === "clear" || reason === "steer" || reason === "timeout"
  run.events.publish({ type: "cancelled", reason: isKnown ? reason : "cancel_command" })
  return removePreview(run)
}

/** The next turn of this session starts a new agent session. */
export const retireSession = (tx: Transaction, { head: { sessionKey } }: Run): Ending =>
  updateSession(tx, sessionKey, withoutAgentSession)

interface NoAnswer {
  readonly status: "failed" | "cancelled"
  readonly reason: string
  readonly notice?: Notice | undefined
  readonly sessionDied?: boolean
}

/** Ends the turn with a notice in place of its answer, or with nothing. False if a command had cancelled it first. */
const storeNoAnswer = Effect.fnUntraced(function* (run: Run, { status, reason, notice, sessionDied }: NoAnswer) {
  const close = yield* run.answer.prepareToClose()
  return yield* run.commit(
    Effect.fnUntraced(function* (tx, compose) {
      const { head } = run
      // A person is answered every time. Hooks, schedules and bots can fail at any rate, and are told once a minute.
      const text = notice && worded(run.transport.channel.settings, notice)
      const said =
        text && (yield* isFromPerson(head) ? composeNoticeFor(compose, head, text) : noticeFor(tx, compose, head, text))
      const closed = yield* close(tx, said)
      if (sessionDied) yield* retireSession(tx, run)
      return (record: InboxRecord) => finished(record, { status, reason, intentId: said && closed?.id })
    })
  )
})

const fail = Effect.fnUntraced(function* (run: Run, reason: string, notice: Notice, sessionDied = false) {
  if (!(yield* storeNoAnswer(run, { status: "failed", reason, notice, sessionDied }))) return yield* acceptCancel(run)
  yield* Effect.logError(`The turn ${run.head.id} failed: ${reason}`)
  run.events.publish({ type: "failed", error: reason })
})

const cancel = Effect.fnUntraced(function* (run: Run, reason: CancelReason, notice?: Notice) {
  if (!(yield* storeNoAnswer(run, { status: "cancelled", reason, notice }))) return yield* acceptCancel(run)
  if (reason === "timeout") yield* Effect.logWarning(`The turn ${run.head.id} timed out`)
  run.events.publish({ type: "cancelled", reason })
})

/** Puts the turn back in its queue. Its preview stays for the rerun. */
const putBack = (run: Run, change: RecordChange) => {
  run.answer.stop()
  return run.commit((tx) => {
    // If the rerun is cancelled before it begins, only the preview's own lane is left to remove it.
    run.services.outbox.lanes.wake(tx, outboxQueue.lane(run.answer.preview.intent))
    return Effect.succeed(change)
  })
}

/** After a fault that may pass, has the turn run again, if that is safe. */
const tryAgainLater = Effect.fnUntraced(function* (run: Run, reason: string) {
  const { timers, limits } = run.services
  const { id, attempt } = run.head
  if (mayHaveActed(run.head)) return yield* fail(run, reason, notices.interrupted)
  if (attempt >= limits.turnAttempts) return yield* fail(run, reason, notices.setAside)
  const dueAt = timers.now() + 1000 * 2 ** (attempt - 1)
  const isStored = yield* putBack(run, (record) => (mayHaveActed(record) ? record : postponed(record, reason, dueAt)))
  if (!isStored) return yield* acceptCancel(run)
  // A block can be committed just as the agent fails, and then the turn must not run again.
  if (run.isRunning) return yield* fail(run, reason, notices.interrupted)
  yield* Effect.logError(`The turn ${id} failed, and will be tried again: ${reason}`)
  run.events.publish({ type: "failed", error: reason })
})

const isAgentError = (error: unknown): error is AgentError => Predicate.isTagged(error, "AgentError")

const countAgainstAgent = ({ head, services: { inbox, timers, agentNameOf } }: Run, reason: string) =>
  inbox.agentHealth.failed(agentNameOf(head), head, timers.now(), reason)

const afterError = (run: Run, error: unknown): Ending => {
  if (isFenced(error)) return error
  const reason = run.transport.channel.scrub(describe(error)).slice(0, 2000)
  if (!(error instanceof StoreError)) countAgainstAgent(run, reason)
  if (isAgentError(error))
    return fail(run, reason, agentFailures[error.reason] ?? notices.failed, error.reason === "session_died")
  if (error instanceof StoreError && error.reason === "rejected") return fail(run, reason, notices.notStored)
  return tryAgainLater(run, reason)
}

/** Idle time counts from the end of a turn. */
const touchSession = (tx: Transaction, { transport, head }: Run) =>
  transport.channel.settings.sessionIdleTimeout
    ? updateSession(tx, head.sessionKey, (session) => ({ ...session, at: tx.now }))
    : Effect.void

/** The second commit of a message's life: the turn's outcome, its answer's intent, and whatever the agent has added. */
const storeAnswer = Effect.fnUntraced(function* (run: Run) {
  const { answer, events } = run
  const { state, outbox } = run.services
  const final = yield* answer.final()
  const close = yield* answer.prepareToClose()
  /** An intent whose delivery may have ended before anyone watched it. */
  let unwatched: DurableSendIntent | undefined
  const isStored = yield* run.commit((tx) =>
    Effect.map(Effect.zipRight(touchSession(tx, run), close(tx, final)), (closed): RecordChange => {
      for (const add of run.onAnswered) add(tx)
      const last = final ? closed : answer.lastBlock
      tx.onSettled((outcome) => {
        if (!isCommitted(outcome)) return
        if (last === undefined) return events.publish({ type: "completed" })
        completeOnDelivery(events, outbox.watchers, last)
        if (!final || outcome === "committed_late") unwatched = last
      })
      return (record) => finished(record, last ? { status: "answered", intentId: last.id } : { status: "silent" })
    })
  )
  if (!isStored) return yield* acceptCancel(run)
  const current = unwatched && (yield* retryWhileUnavailable(state.outbox.get(unwatched.id)))
  if (current) outbox.watchers.seen(current)
})

const goOn = (run: Run): Ending =>
  Effect.flatMap(
    putBack(run, (record) => ({
      ...postponed(record, "It was interrupted, and is to go on"),
      ...withoutDoubts(record)
    })),
    (isStored) => (isStored ? Effect.void : acceptCancel(run))
  )

/** A tool call can be stored just as the run is cut off. The turn is then not run again, and the rest goes on from it. */
const beginAgain = Effect.fnUntraced(function* (run: Run) {
  const isStored = yield* putBack(run, (record) => (record.acted || record.journal ? record : regrouped(record)))
  if (!isStored) return yield* acceptCancel(run)
  if (run.isRunning) return yield* cancel(run, "steer")
  run.events.publish({ type: "cancelled", reason: "steer" })
})

const storeOutcome = (run: Run, end: RunEnd): Ending => {
  if (!run.isRunning) return acceptCancel(run)
  const { inbox, timers, agentNameOf } = run.services
  switch (end._tag) {
    case "AgentStopped":
      if (Exit.isFailure(end.exit)) return afterError(run, Cause.squash(end.exit.cause))
      inbox.agentHealth.worked(agentNameOf(run.head), run.head, timers.now())
      return Effect.catchAll(storeAnswer(run), (error) => (run.isRunning ? afterError(run, error) : Effect.die(error)))
    case "Failed":
      return fail(run, end.reason, end.notice)
    case "TimedOut":
      countAgainstAgent(run, "The turn timed out")
      return cancel(run, "timeout", notices.timeout)
    case "Steered":
      return cancel(run, "steer")
    case "CutOff":
      return beginAgain(run)
    case "Stopped":
      return cancel(run, "cancel_command", notices.stopped)
    case "Cancelled":
      return acceptCancel(run)
    case "Continued":
      return goOn(run)
    case "Abandoned":
      return setAside(run, end.wasAsked)
    case "Interrupted":
      return Effect.void
  }
}

export const storeEnd = (run: Run, end: RunEnd): Ending =>
  run.followsAnother
    ? Effect.zipRight(
        withdrawLeftQuestions(run),
        Effect.suspend(() => storeOutcome(run, end))
      )
    : storeOutcome(run, end)

/** An agent that is cancelled tells what it has used only as it stops, when its turn's outcome is stored already. */
export const storeLateReports = ({ reports, head, lane, services: { state, inbox } }: Run): Ending =>
  state.transact(
    Effect.fnUntraced(function* (tx) {
      const record = yield* state.inbox.get(head.id)
      const usage = yield* reports.write(tx, record ?? head)
      if (record && usage !== record.usage) inbox.update(tx, { ...record, usage }, record)
    }),
    { lease: lane.lease, waitForStore: true }
  )

/** Ends a turn that was cut short, and that is not to go on. Someone who was asked about that needs no notice. */
const setAside: (run: Run, wasAsked: boolean) => Ending = Effect.fnUntraced(function* (run, wasAsked) {
  const { id, attempt } = run.head
  const hasActed = mayHaveActed(run.head)
  const reason = hasActed
    ? "The turn was interrupted after it had acted"
    : `The process ended in each of ${attempt} runs`
  const notice = wasAsked ? undefined : hasActed ? notices.interrupted : notices.setAside
  const isStored = yield* storeNoAnswer(run, { status: "failed", reason, notice })
  yield* isStored ? Effect.logWarning(`The turn ${id} is not run again: ${reason}`) : removePreview(run)
})
