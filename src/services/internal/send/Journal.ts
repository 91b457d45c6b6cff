/** Where a delivery keeps its progress: in the store, or for a send that is not durable, nowhere. */
import * as Effect from "effect/Effect"
import { concluded, dropped } from "../../../schema/delivery/Transitions.js"
import type { StoreError } from "../../../schema/Failure.js"
import type { DurableSendIntent as Intent, SendingIntent } from "../../../schema/Intent.js"
import { conversationKey } from "../../../schema/Keys.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { withFormerIds } from "../conversations/ChatMoves.js"
import { pausedKept, postsKept, remember } from "../conversations/Remarks.js"
import { isPaused, withFileNames } from "../conversations/StoredPauses.js"
import type { Lane } from "../queue/Lane.js"
import { outboxQueue } from "../queue/Queue.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import type { Transaction } from "../queue/Transaction.js"
import { noteOrigin } from "./Origins.js"
import type { Rendered } from "./Render.js"
import type { Delay } from "./Throttle.js"
import type { Transport } from "./Transport.js"
import type { ReadBlob } from "./UnitContext.js"
import type { Watchers } from "./Watchers.js"

/** One step of a delivery. It gives the intent as it stands afterwards. */
export type Step = Effect.Effect<Intent, StoreError>

type Change<I> = (intent: I, now: number) => Intent

export interface Journal {
  /** Stores a decision. If someone has changed the intent meanwhile, it stores nothing and returns their version. */
  readonly decide: <I extends Intent>(intent: I, change: Change<I>) => Step
  /** Stores what the platform did with a call, on top of any change made meanwhile, such as a request to cancel. */
  readonly record: (intent: SendingIntent, change: Change<SendingIntent>) => Step
  /**
   * Waits, though perhaps not all the way, and returns the intent as it then is. With `latest`, the delay is only the
   * least that it will be, and the wait lasts until `wake`.
   */
  readonly wait: (intent: Intent, delay: Delay, latest?: number) => Step
  /** Ends the current wait, or else the next one. */
  readonly wake: () => void
  readonly readBlob?: ReadBlob | undefined
}

/** The intent as the store has it. One that was purged counts as cancelled. */
export const reload = (state: StateService, intent: Intent): Step =>
  Effect.map(state.outbox.get(intent.id), (stored) => stored ?? dropped(intent, intent.updatedAt))

const withinTurn: ReadonlyArray<string> = ["error", "approval", "message_tool"]

/** Whether people may answer this without the agent having seen it. */
const isUnprompted = ({ message: { relation }, replaces, turnId }: Intent) =>
  replaces === undefined &&
  relation?.kind !== "reply" &&
  !(relation?.kind === "followup" && turnId !== undefined) &&
  !(relation?.kind === "system" && withinTurn.includes(relation.reason))

/** A new message that no turn has made, which may be a human's. */
const isFromOutside = ({ turnId, replaces }: Intent) => turnId === undefined && replaces === undefined

/** Keeps what the agent has not said itself for its next prompt. During a pause, that is how a human answers. */
const rememberPost = Effect.fnUntraced(function* (tx: Transaction, channel: OpenChannel, intent: Intent) {
  const { id, message } = intent
  const text = message.body?.text ?? ""
  // A host or an operator names a chat by its present id, and its keys are made from its first.
  const target = channel.adapter.capabilities.events?.chatMoved
    ? yield* withFormerIds(tx, channel.name, message.target)
    : message.target
  const conversation = conversationKey(channel.name, target)
  if (isFromOutside(intent) && (yield* isPaused(tx, { ...message, target })))
    yield* remember(tx, conversation, { id, text: withFileNames(text, message), paused: true }, pausedKept)
  else if (text && isUnprompted(intent)) yield* remember(tx, conversation, { id, text }, postsKept)
})

/** Adds what is committed together with an intent's progress: its origin, the end of its files, and a remark. */
const addSideWrites = (tx: Transaction, channel: OpenChannel, before: Intent, after: Intent) => {
  const { id, message } = after
  if (after.unit > before.unit) noteOrigin(tx, channel.type, after)
  const hasEnded = after._tag !== before._tag && (after._tag === "Sent" || after._tag === "Cancelled")
  if (hasEnded && message.attachments) tx.add({ op: "dropBlobs", owner: id })
  const isNews = hasEnded && after._tag === "Sent" && (isFromOutside(after) || isUnprompted(after))
  return isNews ? rememberPost(tx, channel, after) : Effect.void
}

/** Keeps a delivery's progress in the store, under its lane's lease. It waits for a store that is away. */
export const storedJournal = (state: StateService, watchers: Watchers, transport: Transport, lane: Lane): Journal => {
  /** `change` returns undefined if it does not apply to the intent as it is stored. */
  const save = (held: Intent, change: (current: Intent, now: number) => Intent | undefined): Step =>
    state.transact(
      (tx) =>
        Effect.flatMap(tx.latest(state.outbox, held.id, held), (current = dropped(held, tx.now)) => {
          const changed = change(current, tx.now)
          if (changed === undefined) return Effect.succeed(current)
          const next = tx.put(outboxQueue, concluded(changed, tx.now, transport.hasHooks), current)
          tx.onCommit(() => watchers.changed(current, next))
          return Effect.as(addSideWrites(tx, transport.channel, current, next), next)
        }),
      { lease: lane.lease, waitForStore: true }
    )

  return {
    decide: (intent, change) =>
      save(intent, (current, now) =>
        current.revision === intent.revision && current._tag === intent._tag ? change(intent, now) : undefined
      ),
    // Only its outcome ends `Sending`, so any other state means that this outcome is stored already.
    record: (intent, change) =>
      save(intent, (current, now) => (current._tag === "Sending" ? change(current, now) : undefined)),
    wake: () => lane.signal(),
    wait: (intent, delay, latest = delay.until) =>
      Effect.suspend(() => {
        watchers.delayed(lane.key, delay)
        return lane.rest(Math.max(1, latest - transport.now()))
      }).pipe(
        Effect.ensuring(Effect.sync(() => watchers.delayed(lane.key, undefined))),
        Effect.flatMap(() => (lane.isStale ? retryWhileUnavailable(reload(state, intent)) : Effect.succeed(intent)))
      )
  }
}

/** For a caller that chose to do without durability: the same delivery, remembered nowhere. */
export const memoryJournal = (watchers: Watchers, transport: Transport, blobs: Rendered["blobs"]): Journal => {
  const save: Journal["decide"] = (intent, change) =>
    Effect.sync(() => {
      const now = transport.now()
      const next = { ...concluded(change(intent, now), now, transport.hasHooks), revision: intent.revision + 1 }
      watchers.changed(intent, next)
      return next
    })
  const woken = Effect.unsafeMakeLatch()
  return {
    decide: save,
    record: save,
    wake: () => woken.unsafeOpen(),
    wait: (intent, delay, latest = delay.until) =>
      Effect.suspend(() => {
        watchers.delayedAlone(intent, delay)
        return Effect.zipRight(Effect.timeoutOption(woken.await, Math.max(1, latest - transport.now())), woken.close)
      }).pipe(Effect.ensuring(Effect.sync(() => watchers.delayedAlone(intent, undefined))), Effect.as(intent)),
    readBlob: (id) => Effect.succeed(blobs.get(id))
  }
}
