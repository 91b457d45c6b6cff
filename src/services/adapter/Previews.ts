/** How an adapter shows an answer that is still being written. */
import type * as Effect from "effect/Effect"
import type { ChannelError } from "../../schema/Failure.js"
import type { LiveCancelReason } from "../../schema/LiveState.js"
import type { ChannelMessage, MessageTarget } from "../../schema/Message.js"
import type { MessageReceiptPart } from "../../schema/Receipt.js"
import type { MessageSendAdapter, UnitContext } from "./Sending.js"

/** The life of one preview message. Each unit holds all of its text so far, and a hook keeps its place in the part's `raw`. */
export interface PreviewHooks {
  /** Posts it. The default is `send.send`. */
  readonly begin?: MessageSendAdapter["send"]
  /** Shows newer text. The default is `send.edit`. */
  readonly update?: MessageSendAdapter["edit"]
  /** Turns it into the final, also if the text is the same. It must be safe to repeat. The default is `send.edit`. */
  readonly finalize?: MessageSendAdapter["edit"]
  /** Removes it. It must be safe to repeat. The default is `send.delete`. */
  readonly cancel?: (
    ctx: UnitContext,
    part: MessageReceiptPart,
    reason: LiveCancelReason
  ) => Effect.Effect<void, ChannelError>
}

/** A platform's own stream, which is the preview in `native` mode. */
export interface NativeStream extends PreviewHooks {
  /** Where this is false, the preview is an edited message instead. */
  readonly supports?: (message: ChannelMessage) => boolean
  /** Until the answer has text, `begin` and `update` get one line on the work in hand, in a unit with `isStatus`. */
  readonly showsStatus?: boolean
  /**
   * For a stream that is no message, and that the platform takes away this long after its last write. The core writes it
   * again in time, and posts the final with `send.send`.
   */
  readonly vanishesAfterMs?: number
  readonly begin: MessageSendAdapter["send"]
  /**
   * After one failure that is no rate limit, the core sends no further update. Fail with `cancelled` if the platform
   * says that the reader has stopped the stream: the core then cancels the turn.
   */
  readonly update: NonNullable<MessageSendAdapter["edit"]>
  /**
   * Ends the stream so that it shows `unit`. It must be safe to repeat, and `part.raw` may be as old as `begin`.
   * If it is refused, the core sends a fresh final and cancels the stream. Only a stream that vanishes does without it.
   */
  readonly finalize?: MessageSendAdapter["edit"]
}

/** Its own hooks serve the previews of `partial` and `progress` mode. */
export interface MessageLiveAdapter extends PreviewHooks {
  readonly stream?: NativeStream
  readonly typing?: {
    /** How long one call keeps the indicator on. */
    readonly lastsMs: number
    /** `messageId` is the message that is being answered, if the turn began with one. */
    readonly show: (target: MessageTarget, messageId?: string) => Effect.Effect<void, ChannelError>
    /** For an indicator that stays on after the answer. It is called when a turn that has shown it stops working. */
    readonly hide?: (target: MessageTarget) => Effect.Effect<void, ChannelError>
  }
}
