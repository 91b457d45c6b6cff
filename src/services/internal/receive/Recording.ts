/** Carries out the decision about an inbound message, inside the transaction that stores it. */

import * as Effect from "effect/Effect"
import { finished, type InboxRecord, inboxLane, postponed } from "../../../schema/Inbox.js"
import { isWaiting, withEdit } from "../../../schema/inbound/Edits.js"
import { withoutContent } from "../../../schema/inbound/Sanitize.js"
import { conversationKey } from "../../../schema/Keys.js"
import { addressOf, answerId } from "../../../schema/Reply.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { RunCommand } from "../commands/Invocation.js"
import { remarkOf, remember, reviseRemark } from "../conversations/Remarks.js"
import { heardInPause, isPaused } from "../conversations/StoredPauses.js"
import type { Transaction } from "../queue/Transaction.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"
import { Outbox } from "../send/Outbox.js"
import { countBotTurn } from "./BotExchange.js"
import { withdrawn } from "./Edits.js"
import { countCommand, countTurn, holdsUpOthers } from "./Floods.js"
import { Inbox } from "./Inbox.js"
import { noticeFor, postFor, tellOperators } from "./Notices.js"
import type { Decision, Refusal } from "./Screening.js"

export interface Recording {
  readonly tx: Transaction
  readonly compose: ComposeNotice
  readonly channel: OpenChannel
}

/** Adds the decision's writes, and returns the record as it is to be stored. An ignored message has no record. */
export type CarryOut = (
  recording: Recording,
  record: InboxRecord,
  decision: Decision
) => Saying<InboxRecord | undefined>

export const notAddressed = "it is not addressed to the agent"

const queueIsFull = (wording: Wording): Refusal => ({
  reason: "the session's queue is full",
  notice: phrase(wording, "queueIsFull")
})

const tooManyMessages = (wording: Wording): Refusal => ({
  reason: "too many of its sender's messages are waiting for their answers",
  notice: phrase(wording, "queueIsFull")
})

const tooManyCommands = (wording: Wording): Refusal => ({
  reason: "too many of its sender's commands are waiting for their replies",
  notice: phrase(wording, "tooManyCommands")
})

const botsHadTheirTurns: Refusal = { reason: "bots have had their turns, and no person has spoken since" }

export const makeCarryOut: Effect.Effect<CarryOut, never, State | Inbox | Outbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* Limits

  /** What was said is not kept: only who, where and why. */
  const refuse = Effect.fnUntraced(function* (
    recording: Recording,
    record: InboxRecord,
    { reason, notice, operatorNotice }: Refusal
  ) {
    const { tx, compose } = recording
    if (operatorNotice) yield* tellOperators({ ...recording, state, outbox }, record, operatorNotice)
    const said =
      notice && !record.message.sender?.isBot ? yield* noticeFor(tx, compose, record, { text: notice }) : undefined
    const intentId = postFor(tx, outbox, record, said)
    return finished({ ...record, message: withoutContent(record.message) }, { status: "refused", reason, intentId })
  })

  const queue = (recording: Recording, admitted: InboxRecord): Saying<InboxRecord> => {
    const record = admitted.answerAs ? admitted : { ...admitted, admittedUnder: recording.channel.fingerprint }
    const lane = inboxLane(record)
    if (record.kind === "hosted" || inbox.lanes.isIdle(lane)) return Effect.succeed(record)
    return Effect.flatMap(state.store.depth("inbox", lane), (depth) =>
      depth <= limits.sessionBacklog
        ? Effect.succeed(record)
        : refuse(recording, record, queueIsFull(recording.channel.settings))
    )
  }

  const queueCounted = (recording: Recording, record: InboxRecord): Saying<InboxRecord> => {
    if (!recording.channel.settings.allowBots) return queue(recording, record)
    return Effect.flatMap(countBotTurn(recording.tx, record.message, record.sessionKey, limits.botTurns), (mayStart) =>
      mayStart ? queue(recording, record) : refuse(recording, record, botsHadTheirTurns)
    )
  }

  const queueFairly = (recording: Recording, record: InboxRecord): Saying<InboxRecord> => {
    if (!holdsUpOthers(recording.channel, record)) return queueCounted(recording, record)
    return Effect.flatMap(countTurn({ ...recording, state }, record, limits.senderBacklog), (hasRoom) =>
      hasRoom ? queueCounted(recording, record) : refuse(recording, record, tooManyMessages(recording.channel.settings))
    )
  }

  const queueTurn = (recording: Recording, record: InboxRecord): Saying<InboxRecord> => {
    if (record.answerAs) return queue(recording, record)
    if (record.kind === "hosted") return queueCounted(recording, record)
    return Effect.flatMap(isPaused(recording.tx, record.message), (paused) =>
      paused ? heardInPause(recording.tx, record) : queueFairly(recording, record)
    )
  }

  const queueCommand = (recording: Recording, record: InboxRecord): Saying<InboxRecord> =>
    Effect.flatMap(countCommand(recording.tx, state, record), (hasRoom) =>
      hasRoom ? queue(recording, record) : refuse(recording, record, tooManyCommands(recording.channel.settings))
    )

  /** It takes effect even in a flood, since `/cancel` must always work. */
  const runCommand = Effect.fnUntraced(function* (
    { tx, compose, channel }: Recording,
    record: InboxRecord,
    run: RunCommand
  ) {
    const text = yield* run(tx, compose)
    if (!text) return finished(record, { status: "silent" })
    const reply = (yield* countCommand(tx, state, record))
      ? yield* compose({ ...addressOf(record), body: { text, format: "plain" } }, answerId(record))
      : yield* noticeFor(tx, compose, record, { text: phrase(channel.settings, "repliesLeftOut") })
    return finished(
      record,
      reply ? { status: "answered", intentId: postFor(tx, outbox, record, reply) } : { status: "silent" }
    )
  })

  const overhear = ({ tx, channel }: Recording, record: InboxRecord) => {
    const { message } = record
    const remark = remarkOf(record)
    const conversation = conversationKey(channel.name, message.target)
    if (message.edited) return reviseRemark(tx, conversation, remark)
    return remark.text ? remember(tx, conversation, remark, channel.settings.groupHistoryLimit || 1) : Effect.void
  }

  /** An edit takes the place of a message that still waits. Otherwise it is a correction, if the agent has heard the first. */
  const edit = Effect.fnUntraced(function* (
    recording: Recording,
    record: InboxRecord,
    { versions, asNew }: Extract<Decision, { readonly _tag: "Edit" }>
  ) {
    const { tx } = recording
    const [waiting] = (yield* Effect.forEach(versions.filter(isWaiting), ({ id }) => state.inbox.get(id))).filter(
      (stored) => stored !== undefined && isWaiting(stored)
    )
    if (waiting && asNew._tag === "Turn") {
      inbox.put(tx, { ...waiting, message: withEdit(waiting.message, record.message) }, waiting)
      // The edit's own record is only there so that a redelivery finds it.
      const message = withoutContent(record.message)
      return finished({ ...record, message, kind: "command", sessionKey: asNew.sessionKey }, { status: "silent" })
    }
    if (waiting) inbox.put(tx, withdrawn(waiting, "edited"), waiting)
    // A silent command is a typed answer to one of the agent's questions.
    const wasHeard = versions.some(({ kind, status }) => kind === "message" || status === "silent")
    const message = wasHeard ? record.message : { ...record.message, edited: undefined }
    return yield* carryOut(recording, { ...record, message }, asNew)
  })

  const carryOut: CarryOut = (recording, record, decision) => {
    switch (decision._tag) {
      case "Ignore":
        return Effect.as(decision.overhear ? overhear(recording, record) : Effect.void, undefined)
      case "Paused":
        return heardInPause(recording.tx, record)
      case "Undecided":
        return Effect.succeed(postponed({ ...record, kind: "unscreened" }, decision.reason))
      case "Refuse":
        return refuse(recording, { ...record, sessionKey: decision.sessionKey }, decision)
      case "BuiltInCommand":
        return runCommand(recording, { ...record, kind: "command", sessionKey: decision.sessionKey }, decision.run)
      case "HostCommand":
        return queueCommand(recording, { ...record, kind: "command", sessionKey: decision.sessionKey })
      case "Answer": {
        const routed = { ...record, sessionKey: decision.sessionKey, route: decision.route }
        return Effect.flatMap(decision.take(recording.tx, recording.compose), (isTaken) =>
          isTaken
            ? Effect.succeed(finished({ ...routed, kind: "command" }, { status: "silent" }))
            : queueTurn(recording, routed)
        )
      }
      case "Turn":
        return queueTurn(recording, { ...record, sessionKey: decision.sessionKey, route: decision.route })
      case "Edit":
        return edit(recording, record, decision)
    }
  }
  return carryOut
})
