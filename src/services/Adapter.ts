/** The contract between the core and a platform. An adapter translates, and does nothing else. */
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RenderedMessageUnit } from "../schema/Batch.js"
import type { MessageCapabilities, ReceiveAckPolicy } from "../schema/Capabilities.js"
import type { MenuCommand } from "../schema/Command.js"
import type { ChannelSettings } from "../schema/Config.js"
import type { ChannelTaskLifecycleEvent } from "../schema/Events.js"
import type { ChannelError, DeliveryFailureKind } from "../schema/Failure.js"
import type { InboundEvent } from "../schema/InboundEvent.js"
import type { LiveCancelReason, LiveMessageState } from "../schema/Intent.js"
import type { ChannelMessage, MessageAttachment, MessageQuote, MessageTarget } from "../schema/Message.js"
import type { MessageOrigin } from "../schema/Origin.js"
import type { MessageReceipt, MessageReceiptPart, SentPart } from "../schema/Receipt.js"
import type { HttpService } from "./Http.js"

/** The bot, as the platform knows it. */
export interface Account {
  readonly id: string
  /** What people type to mention it. */
  readonly name?: string | undefined
}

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

/** For platforms whose messages carry metadata. Elsewhere the core looks origins up in its stored receipts. */
export interface MessageOriginAdapter<Raw> {
  /** The origin as the platform is to carry it. The core hands the result to each call as `ctx.encodedOrigin`. */
  readonly encode?: (origin: MessageOrigin) => unknown
  readonly decode?: (raw: Raw) => MessageOrigin | undefined
}

/**
 * Hears what the turns of its own channel are doing, so that it can draw their state. Events come one at a time and in
 * order. Nothing waits for it, and a failure is only logged.
 */
export type TaskLifecycleHook = (event: ChannelTaskLifecycleEvent) => Effect.Effect<void, ChannelError>

export interface Renderer {
  /** The whole message, split into units that fit, each with room for `markRepeat`. They count from `firstIndex`, or 0. */
  readonly units: (
    message: ChannelMessage,
    firstIndex?: number
  ) => Effect.Effect<ReadonlyArray<RenderedMessageUnit>, ChannelError>
  /** The unit with a visible note that it may be a repeat. */
  readonly markRepeat: (unit: RenderedMessageUnit) => RenderedMessageUnit
}

/** A step of a platform's set-up that is missing or wrong, although the credentials work. */
export interface SetupFinding {
  /** `failed` if the channel cannot work like this. */
  readonly result: "warning" | "failed"
  readonly detail: string
  /** What the operator should do. */
  readonly mend: string
}

/** An adapter as the core sees it, with its raw event type hidden. */
export interface ChannelMessageAdapter {
  readonly capabilities: MessageCapabilities
  /** Who the credentials belong to. The core remembers the first answer. */
  readonly account: Effect.Effect<Account, ChannelError>
  /** A harmless call that shows the platform answering and the credentials working. */
  readonly probe: Effect.Effect<unknown, ChannelError>
  readonly checkSetup?: Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> | undefined
  readonly send: MessageSendAdapter
  readonly render: Renderer
  readonly live?: MessageLiveAdapter | undefined
  readonly encodeOrigin?: MessageOriginAdapter<never>["encode"]
  readonly onTaskLifecycle?: TaskLifecycleHook | undefined
  readonly receive?:
    | (<A>(use: <Raw>(receive: MessageReceiveAdapter<Raw>, origin?: MessageOriginAdapter<Raw>) => A) => A)
    | undefined
}

/**
 * Text that an adapter keeps across restarts. An entry expires after its `ttlMs`: 30 days if absent, never if `Infinity`.
 * One that expires is erased with a chat or a person whose id is a step of its key, as in `seen/<id>`, or is the `chatId`
 * of its JSON value.
 */
export interface ChannelStore {
  readonly get: (key: string) => Effect.Effect<string | undefined, ChannelError>
  readonly set: (key: string, value: string, ttlMs?: number) => Effect.Effect<void, ChannelError>
  readonly remove: (key: string) => Effect.Effect<void, ChannelError>
  /** The entries whose keys start with `prefix`, in key order, up to `limit` or else 1,000. */
  readonly list: (
    prefix: string,
    limit?: number
  ) => Effect.Effect<ReadonlyArray<readonly [key: string, value: string]>, ChannelError>
  /**
   * Makes all of the `changes` in one commit, or none: undefined removes an entry. It also moves the entry `version.key`
   * on, and gives false if that no longer has the value `version.from`, because another process has written first.
   */
  readonly setAll: (
    changes: ReadonlyMap<string, string | undefined>,
    version: { readonly key: string; readonly from: string | undefined; readonly to: string },
    ttlMs?: number
  ) => Effect.Effect<boolean, ChannelError>
}

/** What the gateway lends to an adapter. */
export interface ChannelHost {
  /** The channel's key in the config. */
  readonly name: string
  readonly settings: ChannelSettings
  readonly http: HttpService
  readonly store: ChannelStore
  /** For tokens that the platform issues. They live in a table of their own, which no API or command prints. */
  readonly secrets: ChannelStore
  /** Whether a user is let in, for what is not a message (an invitation). Asking opens no pairing request. */
  readonly isAllowed: (userId: string) => Effect.Effect<boolean, ChannelError>
  /**
   * For a platform that takes no uploads. It serves a unit's stored file for a while, at an unguessable address below
   * `webhookUrl`, which is where the platform reaches this channel's webhook. A repeat of the unit gets the same address.
   */
  readonly linkTo: (
    ctx: UnitContext,
    attachment: MessageAttachment,
    webhookUrl: string
  ) => Effect.Effect<string, ChannelError>
}
