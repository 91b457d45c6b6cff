import * as Schema from "effect/Schema"
import { MessageAttachment, MessageButton } from "./Message.js"
import { PartKind } from "./Receipt.js"

/** What one platform call carries. It is stored, so a retry sends the very same thing. */
export const UnitPayload = Schema.Struct({
  /** In the platform's dialect. For a media unit, its caption. */
  text: Schema.String,
  /** The same words with no markup. Absent when `text` is the same. */
  plain: Schema.optional(Schema.String),
  /** Formatting that travels beside the text, in dialects that have it (style ranges, a document tree). */
  rich: Schema.optional(Schema.Unknown),
  /** The platform refused the formatted form: `text` is now plain, and goes with no parse mode. */
  unformatted: Schema.optional(Schema.Boolean),
  /** The text tells a stream what the agent is doing, and is no part of the answer. */
  isStatus: Schema.optional(Schema.Boolean),
  /** One file, or an album where the platform has them. */
  attachments: Schema.optional(Schema.Array(MessageAttachment)),
  buttons: Schema.optional(Schema.Array(MessageButton)),
  /** What the adapter's `render.prepare` made, such as a signed event. */
  native: Schema.optional(Schema.Unknown)
})
export type UnitPayload = typeof UnitPayload.Type

export const RenderedMessageUnit = Schema.Struct({
  index: Schema.Number,
  kind: PartKind,
  payload: UnitPayload,
  /** Under `best_effort_parts`, only a required unit can fail the intent. */
  required: Schema.Boolean
})
export type RenderedMessageUnit = typeof RenderedMessageUnit.Type

export const BatchAtomicity = Schema.Literal("all_or_retry_remaining", "best_effort_parts")
export type BatchAtomicity = typeof BatchAtomicity.Type

export const RenderedMessageBatch = Schema.Struct({
  units: Schema.Array(RenderedMessageUnit),
  atomicity: BatchAtomicity,
  idempotencyKey: Schema.String
})
export type RenderedMessageBatch = typeof RenderedMessageBatch.Type

/** The batch of an intent that only removes messages. */
export const emptyBatch = (idempotencyKey: string): RenderedMessageBatch => ({
  units: [],
  atomicity: "all_or_retry_remaining",
  idempotencyKey
})

/** The plain form of a unit, for when the platform refuses its formatting. Undefined if it has no other form. */
export const plainFallback = (unit: RenderedMessageUnit): RenderedMessageUnit | undefined => {
  const { plain, rich, ...payload } = unit.payload
  if (plain === undefined && rich === undefined) return undefined
  return { ...unit, payload: { ...payload, text: plain ?? payload.text, unformatted: true } }
}
