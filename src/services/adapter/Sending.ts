/** How an adapter posts, edits, deletes and reacts. */
import type * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../../schema/Batch.js"
import type { ChannelError, DeliveryFailureKind } from "../../schema/Failure.js"
import type { LiveMessageState } from "../../schema/LiveState.js"
import type { ChannelMessage, MessageAttachment, MessageTarget } from "../../schema/Message.js"
import type { MessageReceipt, MessageReceiptPart, SentPart } from "../../schema/Receipt.js"

/** What an adapter is told about the one unit that it is to send. */
export interface UnitContext {
  readonly message: ChannelMessage
  readonly intentId: string
  /** 64 hex digits, the same on every try of this unit and different for every other. Cut it to the platform's size. */
  readonly idempotencyKey: string
  /** When this unit was first handed to the adapter, and so the earliest that it can have been posted. */
  readonly firstAttemptAt: number
  /** An earlier try of this unit may have landed. */
  readonly mayHaveSent: boolean
  /** The message to answer. Only the first unit has it. */
  readonly replyToId: string | undefined
  /** The parts of this intent that are already on screen. */
  readonly previousParts: ReadonlyArray<MessageReceiptPart>
  /** The intent's preview, if it has one. */
  readonly preview?: LiveMessageState | undefined
  /** What the adapter's `origin.encode` made of the message's origin. It belongs in the metadata of each send and edit. */
  readonly encodedOrigin?: unknown
  /** The stored bytes of an attachment that has a `blobId`. */
  readonly bytes: (attachment: MessageAttachment) => Effect.Effect<Uint8Array, ChannelError>
}

export type Reconciliation =
  | { readonly status: "sent"; readonly part: SentPart }
  | { readonly status: "not_sent" }
  | { readonly status: "unresolved" }

/** One of the bot's own reactions. */
export interface OwnReaction {
  readonly target: MessageTarget
  readonly messageId: string
  /** One Unicode emoji. */
  readonly emoji: string
  /** Takes it away again. */
  readonly remove?: boolean | undefined
}

export interface MessageSendAdapter {
  /** Posts one unit with one request. It never retries. */
  readonly send: (ctx: UnitContext, unit: RenderedMessageUnit) => Effect.Effect<SentPart, ChannelError>
  /** Replaces a part's content, which must be safe to repeat. It returns the part's own id, not the edit's. */
  readonly edit?: (
    ctx: UnitContext,
    part: MessageReceiptPart,
    unit: RenderedMessageUnit
  ) => Effect.Effect<SentPart, ChannelError>
  readonly delete?: (ctx: UnitContext, part: MessageReceiptPart) => Effect.Effect<void, ChannelError>
  /** Adds or removes a reaction, which must be safe to repeat. An emoji that the platform lacks is `invalid_payload`. */
  readonly react?: (reaction: OwnReaction) => Effect.Effect<void, ChannelError>
  /** Classifies what a vendor's client threw. Without this, anything thrown is `unknown`. */
  readonly classifyError?: (error: unknown) => DeliveryFailureKind
  /** For a platform whose key covers some sends only. The default is `capabilities.delivery.idempotencyKey`. */
  readonly isKeyed?: (ctx: UnitContext, unit: RenderedMessageUnit) => boolean
  /** Looks for a unit whose outcome is unknown. `not_sent` needs a complete search; anything less is `unresolved`. */
  readonly reconcileUnknownSend?: (
    ctx: UnitContext,
    unit: RenderedMessageUnit
  ) => Effect.Effect<Reconciliation, ChannelError>
  /** Runs once every part is posted and before the intent is finished. It runs again after a crash. */
  readonly afterSendSuccess?: (message: ChannelMessage, receipt: MessageReceipt) => Effect.Effect<void, ChannelError>
  /** Runs once the receipt is stored. It runs again after a crash. */
  readonly afterCommit?: (message: ChannelMessage, receipt: MessageReceipt) => Effect.Effect<void, ChannelError>
}
