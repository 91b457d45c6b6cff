/** What an intent stores of its preview. */
import * as Schema from "effect/Schema"
import { RenderedMessageUnit } from "./Batch.js"
import { MessageReceipt } from "./Receipt.js"

const time = Schema.optional(Schema.Number)

/** Why a preview is removed. */
export const LiveCancelReason = Schema.Literal(
  // It gives way to a fresh final: it is too old, or the final has a file, or answers another message.
  "stale",
  "media",
  "reply_target",
  // The final is an error notice, or its writer has failed.
  "error",
  // The platform would not turn it into the final.
  "refused",
  // There is no final, or its writer has asked for the removal.
  "cancelled",
  // The final has fewer parts than the preview.
  "surplus"
)
export type LiveCancelReason = typeof LiveCancelReason.Type

export const LiveMessageState = Schema.Struct({
  mode: Schema.Literal("partial", "block", "progress", "native"),
  /** The preview's messages. */
  receipt: Schema.optional(MessageReceipt),
  visibleSince: time,
  canFinalizeInPlace: Schema.Boolean,
  /** Why it cannot. */
  cancelReason: Schema.optional(LiveCancelReason),
  /** One hash for each of the preview's messages, joined by commas. It is empty where the content is not known. */
  lastRenderedHash: Schema.optional(Schema.String),
  staleAfterMs: time,
  /** A preview message that has no receipt yet. With `triedAt`, it may be on screen. */
  draft: Schema.optional(Schema.Struct({ unit: RenderedMessageUnit, triedAt: time })),
  /** Until then, a preview edit of unknown outcome may still land on top of the final. */
  unsettledUntil: time
})
export type LiveMessageState = typeof LiveMessageState.Type
