/** What an operator can do to a stored message. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, isCancellable, newRecord, requeued } from "../../../schema/Inbox.js"
import { conversationKey } from "../../../schema/Keys.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { storedSessions } from "../conversations/StoredSessions.js"
import { Inbox } from "./Inbox.js"
import { type PairingEntry, pairingOf } from "./Pairing.js"
import { makeSessionControl } from "./SessionControl.js"

export interface OperatorActions {
  /** Runs a failed or cancelled message again. False if there is none. */
  readonly retry: (id: string) => Effect.Effect<boolean, StoreError>
  /** Withdraws a waiting message, or stops the turn that has taken it, as `/cancel` does. False if it is too late. */
  readonly cancel: (id: string) => Effect.Effect<boolean, StoreError>
  /**
   * Lets in the stranger who has this pairing code, and has the gateway tell them so. Undefined if nobody has it.
   * @internal
   */
  readonly approvePairing: (code: string) => Effect.Effect<PairingEntry | undefined, StoreError>
  /**
   * Does to a session what `/clear` does. False if there is no such session.
   * @internal
   */
  readonly clearSession: (sessionKey: string) => Effect.Effect<boolean, StoreError>
}

/** @internal */
export const makeOperatorActions: Effect.Effect<OperatorActions, never, State | Inbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const limits = yield* Limits
  const control = yield* makeSessionControl
  return {
    clearSession: (sessionKey) =>
      state.transact((tx) =>
        Effect.flatMap(tx.read(storedSessions, sessionKey), (session) =>
          session
            ? Effect.as(control.clear(tx, sessionKey, conversationKey(session.channel, session.target)), true)
            : Effect.succeed(false)
        )
      ),
    // It is stored unscreened, since this process may have no channels and so cannot write the welcome itself.
    approvePairing: (code) =>
      pairingOf(state).approve(code, (tx, start) => inbox.put(tx, newRecord(start, tx.now, { kind: "unscreened" }))),
    retry: (id) =>
      state.transact((tx) =>
        Effect.map(state.inbox.get(id), (record) => {
          const next = record && requeued(record)
          return next !== undefined && inbox.put(tx, next, record) !== undefined
        })
      ),
    cancel: (id) =>
      state.transact(
        Effect.fnUntraced(function* (tx) {
          const record = yield* state.inbox.get(id)
          if (record === undefined || !isCancellable(record)) return false
          const { turnId, sessionKey } = record
          const lane = turnId === undefined ? [] : yield* state.inbox.lane(sessionKey, 2 * limits.sessionBacklog)
          for (const each of [record, ...lane.filter((other) => other.turnId === turnId && other.id !== id)])
            inbox.put(tx, finished(each, { status: "cancelled", reason: "operator" }), each)
          return true
        })
      )
  }
})
