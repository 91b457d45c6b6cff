/** What a message in a room does not say of itself: that its chat has moved, or that it is meant for the agent. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, isUnfinished } from "../../../schema/Inbox.js"
import { continues } from "../../../schema/inbound/Bursts.js"
import { isWaiting } from "../../../schema/inbound/Edits.js"
import { conversationKey, segment } from "../../../schema/Keys.js"
import { type ChannelMessage, isRoomish, replyToId } from "../../../schema/Message.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { withFormerIds } from "../conversations/ChatMoves.js"
import { days, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { Timers } from "../runtime/Timers.js"
import { versionsOf, wasWithdrawn } from "./Edits.js"

/** By conversation and sender: the record of the last message in which they addressed the agent. */
const lastAddressed = keyspace("addressed", Schema.String, { ttlMs: days(1) })

const keyOf = ({ channel, target, sender }: ChannelMessage) =>
  `${conversationKey(channel, target)} ${segment(sender?.id ?? "")}`

export const noteAddressed = (tx: Transaction, { id, message, kind, status }: InboxRecord): void => {
  if (message.mentioned && isRoomish(message.target) && kind !== "command" && status !== "refused")
    tx.write(lastAddressed, keyOf(message), id)
}

/** Whether a message in a thread turns to somebody: it opens with a name, or answers a message other than the first. */
const turnsToAnother = (message: ChannelMessage) =>
  message.body?.text.startsWith("@") || (replyToId(message) ?? message.target.threadId) !== message.target.threadId

export type Address = (channel: OpenChannel, message: ChannelMessage) => Effect.Effect<ChannelMessage, StoreError>

export const makeAddress: Effect.Effect<Address, never, State | Timers> = Effect.gen(function* () {
  const state = yield* State
  const limits = yield* Limits
  const { now } = yield* Timers

  const lastRecord = (message: ChannelMessage) =>
    Effect.flatMap(state.read(lastAddressed, keyOf(message)), (id) =>
      id === undefined ? Effect.succeed(undefined) : state.inbox.get(id)
    )

  /** On some platforms the answer is what begins the thread, under a question that was asked outside it. */
  const threadsQuestion = ({ target, ...message }: ChannelMessage) =>
    Effect.map(lastRecord({ ...message, target: { ...target, threadId: undefined } }), (record) =>
      record?.message.id === target.threadId ? record : undefined
    )

  /** Only one part of a burst has the mention, and nobody names the agent again in a thread where it has just answered. */
  const isMeantForAgent = Effect.fnUntraced(function* ({ adapter }: OpenChannel, message: ChannelMessage) {
    const last = yield* lastRecord(message)
    if (last && continues(last, { message, createdAt: now() }, adapter.capabilities.text.maxLength)) return true
    // An edit replaces a message that waits, whether or not the new words name the agent.
    if (last && message.edited && (yield* versionsOf(state, message, last.sessionKey)).some(isWaiting)) return true
    const mayFollowUp = message.target.threadId !== undefined && !message.sender?.isBot && limits.threadFollowUpMs > 0
    if (!mayFollowUp || turnsToAnother(message)) return false
    const asked = last ?? (yield* threadsQuestion(message))
    if (asked?.kind !== "message") return false
    // A message that was passed over leaves no record, so it may be delivered again after a later one has asked.
    if ((message.timestamp ?? Number.POSITIVE_INFINITY) < (asked.message.timestamp ?? 0)) return false
    // Taking one message back does not end the exchange that it was part of.
    const goesOn = asked.status === "answered" || wasWithdrawn(asked)
    return isUnfinished(asked) || (goesOn && now() < asked.updatedAt + limits.threadFollowUpMs)
  })

  return Effect.fnUntraced(function* (channel, given) {
    const canMove = channel.adapter.capabilities.events?.chatMoved
    const message = canMove ? { ...given, target: yield* withFormerIds(state, channel.name, given.target) } : given
    return !message.mentioned && (yield* isMeantForAgent(channel, message)) ? { ...message, mentioned: true } : message
  })
})
