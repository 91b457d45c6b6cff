/** Puts a reaction on a message that has to wait for another's turn, so that its sender knows that it has arrived. */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { type InboxRecord, isFromPerson } from "../../../schema/Inbox.js"
import type { OwnReaction } from "../../Adapter.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { Transaction } from "../queue/Transaction.js"
import { Outbox } from "../send/Outbox.js"
import { withoutParentSpan } from "../telemetry/Spans.js"
import { Inbox } from "./Inbox.js"

/** A message that waits less than this gets no sign. */
const delayMs = 500

/** Someone who sends more than this many messages to a busy session has seen the sign. */
const mostInSession = 5

/** How long a sign waits for room in the platform's rate, before it is left out. */
const patienceMs = 60_000

/** Call it before the record is put into its lane. */
export type ShowIfWaiting = (tx: Transaction, channel: OpenChannel, record: InboxRecord) => void

export const makeWaitingSigns: Effect.Effect<ShowIfWaiting, never, State | Inbox | Outbox | Scope.Scope> = Effect.gen(
  function* () {
    const state = yield* State
    const inbox = yield* Inbox
    const { transports } = yield* Outbox
    const fork = yield* withoutParentSpan(FiberSet.makeRuntime())
    /** How many signs each session has. */
    const counts = new Map<string, number>()

    const count = (sessionKey: string, change: number) => {
      const total = (counts.get(sessionKey) ?? 0) + change
      if (total > 0) counts.set(sessionKey, total)
      else counts.delete(sessionKey)
    }

    const isWaiting = ({ id, sessionKey }: InboxRecord) =>
      Effect.zipWith(
        state.inbox.get(id),
        state.inbox.lane(sessionKey, 1),
        (record, [front]) => record?.status === "pending" && front?.turnId !== undefined
      )

    /** It uses only what the platform's rate has to spare. False if it made no call. */
    const react = Effect.fnUntraced(function* (record: InboxRecord, reaction: OwnReaction) {
      const { target } = reaction
      const transport = transports.get(record.channel)
      const isNeeded = reaction.remove ? Effect.succeed(true) : isWaiting(record)
      if (transport === undefined || !(yield* isNeeded)) return false
      const call = () => transport.channel.adapter.send.react?.(reaction) ?? Effect.void
      const giveUpAt = transport.now() + patienceMs
      // The message's turn may have come while the sign waited for its own.
      const ifNeeded = Effect.tap(isNeeded, (is) => (is ? transport.attemptOptional(target, call) : Effect.void))
      return (
        (yield* transport.pacer.inTurn({ target, priority: "extra" }, () => transport.now() < giveUpAt, ifNeeded)) ===
        true
      )
    })

    const show = Effect.fnUntraced(function* (record: InboxRecord, emoji: string) {
      const reaction = { target: record.message.target, messageId: record.message.id, emoji }
      yield* Effect.sleep(delayMs)
      if (!(yield* react(record, reaction))) return
      yield* inbox.finished(record.id)
      yield* react(record, { ...reaction, remove: true })
    })

    return (tx, { settings: { waitingReaction }, adapter }, record) => {
      const { sessionKey, kind, status } = record
      const mayWait = kind === "message" && status === "pending" && !inbox.lanes.isIdle(sessionKey)
      if (!mayWait || !waitingReaction || !adapter.capabilities.reactions || !isFromPerson(record)) return
      tx.onCommit(() => {
        if ((counts.get(sessionKey) ?? 0) >= mostInSession) return
        count(sessionKey, 1)
        fork(Effect.ignore(show(record, waitingReaction))).addObserver(() => count(sessionKey, -1))
      })
    }
  }
)
