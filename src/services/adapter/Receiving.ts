/** How an adapter hands over what its platform sends. */
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ReceiveAckPolicy } from "../../schema/Capabilities.js"
import type { MenuCommand } from "../../schema/Command.js"
import type { ChannelError } from "../../schema/Failure.js"
import type { InboundEvent } from "../../schema/InboundEvent.js"
import type { ChannelMessage, MessageAttachment, MessageQuote } from "../../schema/Message.js"

/** The bot, as the platform knows it. */
export interface Account {
  readonly id: string
  /** What people type to mention it. */
  readonly name?: string | undefined
}

export type MessageEventClass =
  | { readonly kind: "message" }
  /** A pressed button. Its text is the button's command. */
  | { readonly kind: "action" }
  | { readonly kind: "ignore" }

export type MessagePreflightResult =
  | { readonly kind: "continue" }
  | { readonly kind: "drop" }
  /** The message cannot be handled. If its sender is allowed in, they are told `notice`. */
  | { readonly kind: "refuse"; readonly notice: string }

/** Where an adapter hands over what the platform sends. */
export interface Inlet<Raw> {
  readonly account: Account
  /** The cursor that was last stored for this account. */
  readonly cursor: Effect.Effect<string | undefined, ChannelError>
  /**
   * Stores events, and then the cursor that covers them. Acknowledge them to the platform once this has
   * succeeded, and never if it failed. An empty batch is fine; like `alive`, it shows that the channel is receiving.
   */
  readonly deliver: (events: ReadonlyArray<Raw>, cursor?: string) => Effect.Effect<void, ChannelError>
  /** Tells the health check that the connection works. */
  readonly alive: Effect.Effect<void>
  /** Fails an intent that the platform accepted, and has now said that it will not deliver. */
  readonly undelivered: (intentId: string, error: ChannelError) => Effect.Effect<void, ChannelError>
}

export interface WebhookRequest {
  readonly method: string
  readonly query: URLSearchParams
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly body: Uint8Array
}

export interface WebhookResponse {
  readonly status: number
  readonly contentType?: string
  readonly body?: string
}

/** A message that another one refers to: the one that it answers, or the first of its thread, whose `id` is the thread's. */
export interface QuoteRequest {
  readonly kind: "reply" | "root"
  readonly id: string
}

export interface MessageReceiveAdapter<Raw> {
  /** Undefined for an event of no interest. An event that makes it throw is logged and skipped. */
  readonly normalize: (raw: Raw, account: Account) => Effect.Effect<InboundEvent | undefined, ChannelError>
  /** This and the next two see messages, edits and presses. By default a press is an `action`. */
  readonly classify?: (message: ChannelMessage) => MessageEventClass
  readonly preflight?: (
    message: ChannelMessage,
    event: MessageEventClass
  ) => Effect.Effect<MessagePreflightResult, ChannelError>
  /** `after-record` if absent. */
  readonly ackPolicy?: (message: ChannelMessage, event: MessageEventClass) => ReceiveAckPolicy
  /**
   * Holds one connection or polling loop. When it ends or fails, the core opens another, with backoff; a failure's
   * `retryAfterMs` sets the least wait. It runs on one node at a time.
   */
  readonly listen?: (inlet: Inlet<Raw>) => Effect.Effect<void, ChannelError, Scope.Scope>
  readonly webhook?: {
    /** Checks the platform's signature. Nothing else sees a request until this is true. */
    readonly verify: (request: WebhookRequest) => Effect.Effect<boolean, ChannelError>
    /** What to tell the operator about a request that `verify` has refused. Anyone may have sent it, so quote none of it. */
    readonly explainRefusal?: (request: WebhookRequest) => string | undefined
    /** An `invalid_payload` failure answers 400, and any other 503, so that the platform tries again. */
    readonly handle: (request: WebhookRequest, inlet: Inlet<Raw>) => Effect.Effect<WebhookResponse, ChannelError>
  }
  /** Fetches an inbound file. It is called only for an admitted message, and must stop at `maxBytes`. */
  readonly download?: (attachment: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
  /**
   * Fetches a message that the event did not carry, from the chat of `message` and no other. It is called only for an
   * admitted message. Undefined if there is no such message.
   */
  readonly fetchQuote?: (
    message: ChannelMessage,
    wanted: QuoteRequest
  ) => Effect.Effect<MessageQuote | undefined, ChannelError>
  /** Replaces the platform's command menu. It is called when the channel starts to listen, and when the list changes. */
  readonly setCommands?: (commands: ReadonlyArray<MenuCommand>) => Effect.Effect<void, ChannelError>
}
