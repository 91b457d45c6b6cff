import type { RenderedMessageBatch } from "../Batch.js"
import type { MessageCapabilities } from "../Capabilities.js"
import { type DurableSendIntent, isText, type OpenIntent, type PendingIntent } from "../Intent.js"
import type { LiveCancelReason, LiveMessageState } from "../LiveState.js"
import { type ChannelMessage, replyToId } from "../Message.js"

/** Undefined when the preview may become the final. */
const reasonToGiveWay = (
  live: LiveMessageState,
  preview: ChannelMessage,
  final: ChannelMessage,
  batch: RenderedMessageBatch,
  now: number
): LiveCancelReason | undefined => {
  if (final.relation?.kind === "system" && final.relation.reason === "error") return "error"
  if (!batch.units.every(isText)) return "media"
  if (replyToId(final) !== replyToId(preview)) return "reply_target"
  const age = now - (live.visibleSince ?? now)
  return live.mode !== "progress" && age > (live.staleAfterMs ?? Number.POSITIVE_INFINITY) ? "stale" : undefined
}

/** Gives an open intent its final content, and with it a place in the conversation's queue. */
export const sealed = (
  open: OpenIntent,
  final: ChannelMessage,
  batch: RenderedMessageBatch,
  capabilities: MessageCapabilities,
  now: number
): PendingIntent => {
  const intent: PendingIntent = { ...open, _tag: "Pending", message: final, batch, queuedAt: now }
  const live = open.liveState
  if (live === undefined) return intent
  // A preview that cannot be removed is written over whatever the reason, or its text would show twice.
  const reason = capabilities.live?.delete ? reasonToGiveWay(live, open.message, final, batch, now) : undefined
  const canFinalizeInPlace = live.canFinalizeInPlace && reason === undefined
  const draft = canFinalizeInPlace || live.draft?.triedAt !== undefined ? live.draft : undefined
  return { ...intent, liveState: { ...live, canFinalizeInPlace, cancelReason: live.cancelReason ?? reason, draft } }
}

/** Why an intent is removing a message of its preview. */
export const reasonToRemove = ({ liveState, cancelRequested, givenUp }: DurableSendIntent): LiveCancelReason => {
  if (cancelRequested) return givenUp ? "error" : "cancelled"
  return liveState?.cancelReason ?? (liveState?.canFinalizeInPlace ? "surplus" : "cancelled")
}
