/** Stopping a session's turns and clearing it, for the commands in a chat and for an operator alike. */
import * as Effect from "effect/Effect"
import type { CancelReason } from "../../../schema/Events.js"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, type InboxRecord } from "../../../schema/Inbox.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { markSeen, unseenRemarks } from "../conversations/Remarks.js"
import { clearSession } from "../conversations/StoredSessions.js"
import type { Transaction } from "../queue/Transaction.js"
import { Inbox } from "./Inbox.js"

export interface SessionControl {
  /** Cancels some of a session's records, and counts them. The turn is interrupted when its owner sees this commit. */
  readonly cancelIn: (
    tx: Transaction,
    sessionKey: string,
    reason: CancelReason,
    pick: (record: InboxRecord, front: InboxRecord) => boolean
  ) => Effect.Effect<number, StoreError>
  /** Cancels all of its work. The next message starts a new session, which is told nothing of `conversation` so far. */
  readonly clear: (tx: Transaction, sessionKey: string, conversation: string) => Effect.Effect<void, StoreError>
}

export const makeSessionControl: Effect.Effect<SessionControl, never, State | Inbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const limits = yield* Limits

  const cancelIn: SessionControl["cancelIn"] = (tx, sessionKey, reason, pick) =>
    Effect.map(state.inbox.lane(sessionKey, 2 * limits.sessionBacklog), (records) => {
      const [front] = records
      const picked = front ? records.filter((record) => pick(record, front)) : []
      for (const record of picked) inbox.put(tx, finished(record, { status: "cancelled", reason }), record)
      return picked.length
    })

  return {
    cancelIn,
    clear: Effect.fnUntraced(function* (tx, sessionKey, conversation) {
      yield* cancelIn(tx, sessionKey, "clear", () => true)
      yield* clearSession(tx, sessionKey)
      markSeen(tx, conversation, sessionKey, yield* unseenRemarks(state, conversation, sessionKey))
    })
  }
})
