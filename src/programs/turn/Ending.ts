/** The ways in which a turn ends. Each stores the outcome and what the chat is to see in one commit. */

import * as Effect from "effect/Effect"
import type { CancelReason } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { type DurableSendIntent, isSettled } from "../../schema/Intent.js"
import * as Eager from "../../services/Eager.js"
import { composeNotice, type Notice, notices } from "../../services/receive/Notices.js"
import { retired, storedSessions } from "../../services/Sessions.js"
import { outbox } from "../../services/state/Queue.js"
import { insist } from "../../services/state/Retries.js"
import type { Transaction } from "../../services/state/Transaction.js"
import type { Turn } from "./Turn.js"

type Ending = Effect.Effect<void, StoreError>

/** The session is free already. Only the terminal event waits for the delivery. */
const completeOnDelivery = ({ events, services }: Turn, intent: DurableSendIntent): void => {
  const changed = (current: DurableSendIntent) => {
    if (!isSettled(current)) return
    stop()
    const { status, failure } = current
    events.publish(
      status === "sent"
        ? { type: "completed" }
        : { type: "failed", error: `Delivery failed: ${failure?.message ?? status}` }
    )
  }
  const stop = services.outbox.watchers.watch(intent, { changed })
  changed(intent)
}

export const withdrawPreview = ({ services, answer }: Turn): Ending =>
  Effect.asVoid(services.state.transact((tx) => answer.close(tx, undefined), { insist: true }))

/** A command has cancelled the turn's records. What is left to do is to take its preview away. */
export const acceptCancel = (turn: Turn): Ending => {
  const { reason } = turn.head
  turn.publish({
    type: "cancelled",
    reason: reason === "clear" || reason === "steer" || reason === "timeout" ? reason : "cancel_command"
  })
  return withdrawPreview(turn)
}

export const answered: (turn: Turn) => Ending = Effect.fnUntraced(function* (turn) {
  const { answer } = turn
  const final = yield* answer.final()
  /** The intent whose delivery may have ended before anyone watched it. */
  let missed: DurableSendIntent | undefined
  const isStored = yield* turn.commit((tx) =>
    Eager.map(answer.close(tx, final), (closed): Partial<InboxRecord> => {
      turn.onAnswered?.(tx)
      const last = final ? closed : answer.lastBlock
      tx.onSettled((committed) => {
        if (!committed) return
        if (last === undefined) return turn.publish({ type: "completed" })
        completeOnDelivery(turn, last)
        if (!final || tx.wasInDoubt) missed = last
      })
      return { status: last ? "answered" : "silent", intentId: last?.id }
    })
  )
  if (!isStored) return yield* acceptCancel(turn)
  const current = missed && (yield* insist(turn.services.state.outbox.get(missed.id)))
  if (current) turn.services.outbox.watchers.seen(current)
})

export const retireSession = (tx: Transaction, turn: Turn): Ending =>
  Effect.map(tx.read(storedSessions, turn.head.sessionKey), (session) => {
    if (session?.sessionId !== undefined) tx.write(storedSessions, turn.head.sessionKey, retired(session))
  })

/** Ends the turn without an answer. False if a command had cancelled it first. */
export const abandon = (
  turn: Turn,
  outcome: { readonly status: "failed" | "cancelled"; readonly reason: string },
  notice: Notice | undefined,
  more?: (tx: Transaction) => Ending
): Effect.Effect<boolean, StoreError> =>
  turn.commit(
    Effect.fnUntraced(function* (tx) {
      const final = notice && (yield* composeNotice(tx, turn.services.outbox, turn.head, notice))
      const closed = yield* turn.answer.close(tx, final)
      if (more) yield* more(tx)
      return { ...outcome, intentId: final && closed?.id }
    })
  )

export const failed: (turn: Turn, reason: string, notice: Notice, sessionDied?: boolean) => Ending = Effect.fnUntraced(
  function* (turn, reason, notice, sessionDied) {
    const retire = sessionDied ? (tx: Transaction) => retireSession(tx, turn) : undefined
    if (!(yield* abandon(turn, { status: "failed", reason }, notice, retire))) return yield* acceptCancel(turn)
    yield* Effect.logError(`The turn ${turn.head.id} failed: ${reason}`)
    turn.publish({ type: "failed", error: reason })
  }
)

/** The cancel is committed here, before the agent is interrupted. */
export const cancelled: (turn: Turn, reason: CancelReason, notice?: Notice) => Ending = Effect.fnUntraced(
  function* (turn, reason, notice) {
    if (!(yield* abandon(turn, { status: "cancelled", reason }, notice))) return yield* acceptCancel(turn)
    if (reason === "timeout") yield* Effect.logWarning(`The turn ${turn.head.id} timed out`)
    turn.publish({ type: "cancelled", reason })
  }
)

/** Puts the turn back, to be run again after a wait. Its preview stays for the rerun. */
export const postponed: (turn: Turn, reason: string, waitMs: number) => Ending = Effect.fnUntraced(
  function* (turn, reason, waitMs) {
    turn.answer.stop()
    const isStored = yield* turn.commit((tx) => {
      // If the rerun is cancelled before it begins, only the preview's own lane is left to remove it.
      turn.services.outbox.lanes.wake(tx, outbox.lane(turn.answer.draft.intent))
      return Effect.succeed(
        turn.head.acted ? {} : ({ status: "pending", reason, nextAttemptAt: tx.now + waitMs } as const)
      )
    })
    if (!isStored) return yield* acceptCancel(turn)
    // A block can be committed just as the agent fails, and then the turn must not run again.
    if (turn.head.acted) return yield* failed(turn, reason, notices.interrupted)
    yield* Effect.logError(`The turn ${turn.head.id} failed, and will be tried again: ${reason}`)
    turn.publish({ type: "failed", error: reason })
  }
)
