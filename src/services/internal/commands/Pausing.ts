/** Hands a conversation to a human and back: for the library, and as the commands `/pause` and `/unpause`. */

import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, type InboxRecord, isCancellable } from "../../../schema/Inbox.js"
import { chatKey } from "../../../schema/Keys.js"
import { type ConversationRef, covers, type Pause } from "../../../schema/Pause.js"
import { phrase } from "../../../schema/Words.js"
import type { Access } from "../../Access.js"
import { State, type StateService } from "../../State.js"
import { withFormerIds } from "../conversations/ChatMoves.js"
import { heardInPause, pauses } from "../conversations/StoredPauses.js"
import { makeApprovalRefusal } from "../questions/Approvers.js"
import { everything, minutes } from "../queue/Keyspace.js"
import { forEachPage } from "../queue/Pages.js"
import type { Transaction } from "../queue/Transaction.js"
import { Inbox } from "../receive/Inbox.js"
import type { Timers } from "../runtime/Timers.js"
import { type BuiltInCommand, onlyReply } from "./Invocation.js"

/** Each gives false if there was nothing to change. */
export type Pausing = Record<
  "pause" | "unpause",
  (tx: Transaction, conversation: ConversationRef) => Effect.Effect<boolean, StoreError>
>

/** The longest pause comes first. */
export const allPauses = (state: StateService): Effect.Effect<ReadonlyArray<Pause>, StoreError> =>
  Effect.map(state.scan(pauses, "", everything), (found) =>
    found.flatMap(([, known]) => known).sort((a, b) => a.since - b.since)
  )

export const makePausing: Effect.Effect<Pausing, never, State | Inbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox

  const keyOf = ({ channel, chat }: ConversationRef) =>
    Effect.map(withFormerIds(state, channel, { kind: "group", id: chat }), (target) => chatKey(channel, target))

  /** Stops the turn that is running. Its messages, and those that wait, are left to the human too. */
  const takeFromAgent = Effect.fnUntraced(function* (tx: Transaction, conversation: ConversationRef) {
    const records: Array<InboxRecord> = []
    const isAffected = (it: InboxRecord) => isCancellable(it) && !it.answerAs && covers(conversation, it.message.target)
    yield* forEachPage(state.inbox, { stage: "queued", channel: conversation.channel }, (page) =>
      Effect.sync(() => records.unshift(...page.filter(isAffected)))
    )
    for (const record of records) {
      const heard = yield* heardInPause(tx, record)
      const wasRunning = record.status === "running"
      inbox.put(tx, wasRunning ? finished(heard, { status: "cancelled", reason: "cancel_command" }) : heard, record)
    }
  })

  return {
    pause: Effect.fnUntraced(function* (tx, conversation) {
      const key = yield* keyOf(conversation)
      const known = (yield* tx.read(pauses, key)) ?? []
      if (known.some(({ thread }) => thread === undefined || thread === conversation.thread)) return false
      tx.write(pauses, key, [...known, { ...conversation, since: tx.now }])
      yield* takeFromAgent(tx, conversation)
      return true
    }),
    unpause: Effect.fnUntraced(function* (tx, conversation) {
      const key = yield* keyOf(conversation)
      const known = (yield* tx.read(pauses, key)) ?? []
      const left = known.filter(({ thread }) => conversation.thread !== undefined && thread !== conversation.thread)
      if (left.length === known.length) return false
      // An empty list is left to expire. A removal has no revision, and could undo a pause made at the same moment.
      tx.write(pauses, key, left, left.length === 0 ? minutes(10) : undefined)
      return true
    })
  }
})

const replies = {
  pause: ["alreadyPausedThere", "pausedThere"],
  unpause: ["notPausedThere", "unpausedThere"]
} as const

const repliesHere = {
  pause: ["alreadyPausedHere", "pausedHere"],
  unpause: ["notPausedHere", "unpausedHere"]
} as const

/** Each acts on the conversation in which it is given, or on the chat and the thread whose ids follow it. */
export const makePauseCommands: Effect.Effect<
  Record<keyof Pausing, BuiltInCommand>,
  never,
  State | Inbox | Timers | Access
> = Effect.gen(function* () {
  const pausing = yield* makePausing
  const approvalRefusal = yield* makeApprovalRefusal

  const command =
    (name: keyof Pausing): BuiltInCommand =>
    ({ channel, message, args }) => {
      const [chat, thread, ...more] = args === "" ? [] : args.split(/\s+/)
      const { id, threadId } = message.target
      const conversation = { channel: channel.name, ...(chat ? { chat, thread } : { chat: id, thread: threadId }) }
      // Where a channel has no operators, people decide only for themselves.
      return Effect.map(approvalRefusal(channel, message, chat ?? message.sender?.id), (refusal) => {
        if (refusal !== undefined) return onlyReply(phrase(channel.settings, "onlyOperator"))
        if (more.length > 0) return onlyReply(phrase(channel.settings, "howToPause", { command: name }))
        const [unchanged, changed] = (chat ? replies : repliesHere)[name]
        return (tx) =>
          Effect.map(pausing[name](tx, conversation), (hasChanged) =>
            phrase(channel.settings, hasChanged ? changed : unchanged)
          )
      })
    }
  return { pause: command("pause"), unpause: command("unpause") }
})
