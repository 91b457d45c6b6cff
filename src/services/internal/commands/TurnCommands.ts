/** The built-in commands that stop a session's turns or start one: `/cancel`, `/clear` and `/retry`. */

import * as Effect from "effect/Effect"
import { sessionCommandIn } from "../../../schema/Command.js"
import { hasContent, type InboxRecord, inboxId, isFromPerson, isUnfinished, newRecord } from "../../../schema/Inbox.js"
import { conversationKey, isSameConversation, triggerSessionKey } from "../../../schema/Keys.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { idsOf } from "../../../schema/Message.js"
import { phrase } from "../../../schema/Words.js"
import type { Access } from "../../Access.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { isPaused } from "../conversations/StoredPauses.js"
import { makeApprovalRefusal } from "../questions/Approvers.js"
import { stopExchange } from "../receive/BotExchange.js"
import { wasDeleted } from "../receive/HeardEvents.js"
import { Inbox } from "../receive/Inbox.js"
import { makeSessionControl } from "../receive/SessionControl.js"
import type { Timers } from "../runtime/Timers.js"
import type { BuiltInCommand, Invocation, RunCommand } from "./Invocation.js"

/** How many of a session's latest records `/retry` looks through, which is as many as one turn can take. */
const retriedRecords = 64

const isInFrontTurn = (record: InboxRecord, front: InboxRecord) =>
  record === front || (record.turnId !== undefined && record.turnId === front.turnId)

/** Whether a record is a message that a command's sender has written in that conversation. */
const isSendersHere = (record: InboxRecord, command: ChannelMessage) =>
  isFromPerson(record) &&
  record.message.sender?.id === command.sender?.id &&
  isSameConversation(record.message, command)

export const makeTurnCommands: Effect.Effect<
  Readonly<Record<"cancel" | "clear" | "retry", BuiltInCommand>>,
  never,
  State | Inbox | Timers | Access
> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const limits = yield* Limits
  const control = yield* makeSessionControl
  const approvalRefusal = yield* makeApprovalRefusal

  /** The sessions of the hooks and schedules that are at work in this conversation, if the sender may stop them. */
  const triggeredSessions = Effect.fnUntraced(function* ({ channel, message }: Invocation) {
    // A hook or a schedule may name a chat that has moved by any of its ids.
    const prefixes = idsOf(message.target).map((id) =>
      triggerSessionKey({ ...message, target: { ...message.target, id, formerIds: undefined } }, "")
    )
    const keys = (yield* Effect.forEach(prefixes, (prefix) =>
      state.store.lanes("inbox", prefix, undefined, 100)
    )).flat()
    return keys.length > 0 && (yield* approvalRefusal(channel, message, undefined)) === undefined ? keys : []
  })

  /** The sessions in which the sender has a turn running here. A route that has changed no longer leads to them. */
  const earlierSessions = ({ channel, message }: Invocation) =>
    Effect.map(
      state.inbox.list({ channel: channel.name, status: "running", limit: 2 * limits.concurrentTurns }),
      ({ items }) =>
        items.flatMap((record) =>
          record.kind === "message" && isSendersHere(record, message) ? record.sessionKey : []
        )
    )

  const cancel: BuiltInCommand = (invocation) => {
    const { channel, message, sessionKey } = invocation
    return Effect.map(triggeredSessions(invocation), (triggered) =>
      Effect.fnUntraced(function* (tx) {
        const botSessions = channel.settings.allowBots ? yield* stopExchange(tx, message) : []
        let count = 0
        for (const key of new Set([sessionKey, ...botSessions])) {
          const pick = (record: InboxRecord, front: InboxRecord) =>
            record.message.sender?.isBot === true || (key === sessionKey && isInFrontTurn(record, front))
          count += yield* control.cancelIn(tx, key, "cancel_command", pick)
        }
        for (const key of new Set(count === 0 ? yield* earlierSessions(invocation) : []))
          count += yield* control.cancelIn(tx, key, "cancel_command", isInFrontTurn)
        // Someone with no turn of their own to stop means the one that they can see at work here.
        for (const key of count === 0 ? triggered : [])
          count += yield* control.cancelIn(tx, key, "cancel_command", isInFrontTurn)
        return count > 0 || botSessions.length > 0
          ? phrase(channel.settings, "cancelled")
          : phrase(channel.settings, "nothingToCancel")
      })
    )
  }

  const clear =
    ({ channel, message, sessionKey }: Invocation): RunCommand =>
    (tx) =>
      Effect.as(
        control.clear(tx, sessionKey, conversationKey(channel.name, message.target)),
        phrase(channel.settings, "cleared")
      )

  /** Queues the messages of the sender's last turn again, as new records. */
  const retry = ({ channel, message: command, sessionKey }: Invocation): RunCommand =>
    Effect.fnUntraced(function* (tx) {
      if (yield* isPaused(tx, command)) return phrase(channel.settings, "retryWhilePaused")
      const { items } = yield* state.inbox.list({ lane: sessionKey, limit: retriedRecords })
      const theirs = items.filter(
        (record) => hasContent(record) && !sessionCommandIn(record, channel.settings) && isSendersHere(record, command)
      )
      const [last] = theirs
      if (last === undefined) return phrase(channel.settings, "nothingToRetry")
      if (theirs.some(isUnfinished)) return phrase(channel.settings, "stillWorking")
      const asked = theirs.filter((record) => isInFrontTurn(record, last)).toReversed()
      const turn = yield* Effect.filter(asked, ({ message }) => wasDeleted(state, message), { negate: true })
      if (turn.length === 0) return phrase(channel.settings, "nothingToRetry")
      for (const [index, { message, route }] of turn.entries()) {
        const eventId = `retry:${inboxId(command)}:${index}`
        const again = newRecord({ ...message, accountId: command.accountId, eventId }, tx.now, { sessionKey })
        inbox.put(tx, { ...again, route, admittedUnder: channel.fingerprint })
      }
      return undefined
    })

  return {
    cancel,
    clear: (invocation) => Effect.succeed(clear(invocation)),
    retry: (invocation) => Effect.succeed(retry(invocation))
  }
})
