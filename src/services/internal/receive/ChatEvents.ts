/** What the gateway does when a message is deleted, somebody reacts, a chat moves, or the bot is removed from one. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { describe, type StoreError } from "../../../schema/Failure.js"
import type { BotRemoved, ChatEvent, ChatMoved, Deletion, Press, Reaction } from "../../../schema/InboundEvent.js"
import { finished, type InboxRecord, isCancellable } from "../../../schema/Inbox.js"
import { isRecordOf, isWaiting } from "../../../schema/inbound/Edits.js"
import { chatKey, conversationKey } from "../../../schema/Keys.js"
import { type ChannelMessage, isRoomish } from "../../../schema/Message.js"
import { commandForReaction, postsIn } from "../../../schema/Question.js"
import type { Access } from "../../Access.js"
import type { Account } from "../../Adapter.js"
import { Lifecycle } from "../../Lifecycle.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { noteMove, successorOf, withFormerIds } from "../conversations/ChatMoves.js"
import { forgetRemark } from "../conversations/Remarks.js"
import { waitedFor } from "../questions/Settle.js"
import { forEachPage } from "../queue/Pages.js"
import type { Transaction } from "../queue/Transaction.js"
import type { Timers } from "../runtime/Timers.js"
import { withdrawn } from "./Edits.js"
import { eventKey, heardEvents } from "./HeardEvents.js"
import { Inbox } from "./Inbox.js"
import { makeRecheck } from "./Recheck.js"

/** Carries an event out, and tells the listeners. A reaction that answers a question gives the press that it stands for. */
export type HearChatEvent = (
  channel: OpenChannel,
  account: Account,
  event: ChatEvent
) => Effect.Effect<Press | undefined | void, StoreError>

/** How long after a post has begun a reaction may wait for its receipt. The channel's later events wait with it. */
const receiptWaitMs = 5000

export const makeHearChatEvent: Effect.Effect<HearChatEvent, never, State | Inbox | Access | Lifecycle | Timers> =
  Effect.gen(function* () {
    const state = yield* State
    const inbox = yield* Inbox
    const recheck = yield* makeRecheck
    const lifecycle = yield* Lifecycle
    const limits = yield* Limits

    /** Commits what `body` writes, and tells the listeners, unless the event has been heard before. */
    const once = (
      { name }: OpenChannel,
      event: ChatEvent,
      key: string,
      body: (tx: Transaction) => Effect.Effect<unknown, StoreError> = () => Effect.void
    ) =>
      state.transact(
        Effect.fnUntraced(function* (tx) {
          if ((yield* tx.read(heardEvents, key)) !== undefined) return false
          tx.write(heardEvents, key, null, limits.retentionMs)
          yield* body(tx)
          tx.onCommit(() => lifecycle.chatActivity({ ...event, channelName: name }))
          return true
        })
      )

    /** Ends those of a channel's unfinished records that `end` gives an outcome for. Each has `search` in it. */
    const endQueued = (
      tx: Transaction,
      { name }: OpenChannel,
      search: string,
      end: (record: InboxRecord) => InboxRecord | false
    ) =>
      forEachPage(state.inbox, { stage: "queued", channel: name, search }, (records) =>
        Effect.sync(() => {
          for (const record of records) {
            const ended = end(record)
            if (ended) inbox.put(tx, ended, record)
          }
        })
      )

    const deletion = (channel: OpenChannel, event: Deletion, key: string) =>
      once(channel, event, key, (tx) => {
        const { id, target } = event
        const where = { chat: chatKey(channel.name, target), conversation: conversationKey(channel.name, target) }
        return Effect.zipRight(
          endQueued(
            tx,
            channel,
            id,
            (record) => isRecordOf(record, event) && isWaiting(record) && withdrawn(record, "deleted")
          ),
          forgetRemark(tx, state, where, id)
        )
      })

    /** A message is on screen, and can get a reaction, before its receipt is stored. */
    const awaitReceipt = Effect.fnUntraced(function* (intentId: string) {
      while (true) {
        const intent = yield* state.outbox.get(intentId)
        const isDue = intent?._tag === "Sending" && (yield* Clock.currentTimeMillis) < intent.updatedAt + receiptWaitMs
        if (!isDue) return intent?.receipt
        yield* Effect.sleep(50)
      }
    })

    /** The press that a reaction stands for, if it is on a message that shows an open question. */
    const asPress = Effect.fnUntraced(function* (message: ChannelMessage, event: Reaction) {
      const { id, eventId, target, sender, added = [] } = event
      for (const question of added.length > 0 && !sender.isBot ? yield* waitedFor(state, message) : []) {
        const command = added.map((emoji) => commandForReaction(emoji, question)).find(Boolean)
        for (const post of command ? postsIn(message, question).filter(({ isNotice }) => !isNotice) : []) {
          const receipt = yield* awaitReceipt(post.intentId)
          // The ids of messages from before a chat's move may be in use again after it.
          const isHere = receipt && (receipt.target.id === target.id || !isRoomish(target))
          if (!isHere || !receipt.platformMessageIds.includes(id)) continue
          const inThread = { ...target, threadId: target.threadId ?? receipt.target.threadId }
          return { _tag: "Press", id, eventId, target: inThread, sender, command } satisfies Press
        }
      }
      return undefined
    })

    const reaction = Effect.fnUntraced(function* (
      channel: OpenChannel,
      account: Account,
      event: Reaction,
      key: string
    ) {
      const { id, target, sender } = event
      if (sender.isSelf || sender.id === account.id) return undefined
      const { name, settings } = channel
      const message = { id, channel: name, direction: "inbound", target, sender } as const
      const isLetIn = yield* Effect.matchEffect(recheck(settings, message), {
        onSuccess: ({ kind }) => Effect.succeed(kind === "admit"),
        onFailure: (error) =>
          Effect.as(Effect.logError(`No listener hears a reaction: ${channel.scrub(describe(error))}`), false)
      })
      if (isLetIn) yield* once(channel, event, key)
      // A press is screened like any other, and has a record of its own.
      return yield* asPress(message, event)
    })

    const chatMoved = (channel: OpenChannel, event: ChatMoved, key: string) =>
      Effect.if(
        once(channel, event, key, (tx) => noteMove(tx, channel.name, event.target, event.to.id)),
        {
          onTrue: () => Effect.logInfo(`The chat ${event.target.id} of ${channel.name} goes on as ${event.to.id}`),
          onFalse: () => Effect.void
        }
      )

    /** Nobody could read an answer, so the chat's turns are cancelled. Leaving a chat that has moved cancels nothing. */
    const botRemoved = Effect.fnUntraced(function* (channel: OpenChannel, event: BotRemoved, key: string) {
      const { target } = event
      if (yield* successorOf(state, channel.name, target)) return
      const cancelled = (record: InboxRecord) =>
        record.message.target.id === target.id &&
        isCancellable(record) &&
        finished(record, { status: "cancelled", reason: "the bot was removed from the chat" })
      if (yield* once(channel, event, key, (tx) => endQueued(tx, channel, target.id, cancelled)))
        yield* Effect.logInfo(`The bot of ${channel.name} can no longer write in ${target.id}`)
    })

    return Effect.fnUntraced(function* (channel, account, given) {
      const event = { ...given, target: yield* withFormerIds(state, channel.name, given.target) }
      const key = eventKey(channel.name, account.id, event)
      switch (event._tag) {
        case "Deletion":
          return yield* Effect.asVoid(deletion(channel, event, key))
        case "Reaction":
          return yield* reaction(channel, account, event, key)
        case "ChatMoved":
          return yield* chatMoved(channel, event, key)
        case "BotRemoved":
          return yield* botRemoved(channel, event, key)
      }
    })
  })
