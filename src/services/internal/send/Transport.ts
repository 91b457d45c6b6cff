import * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import { type Call, callName } from "../../../schema/delivery/Call.js"
import type { DeliveryRules } from "../../../schema/delivery/FailurePolicy.js"
import { reasonToRemove } from "../../../schema/delivery/Finalization.js"
import { ChannelError, describe, type StoreError } from "../../../schema/Failure.js"
import type { DurableSendIntent, OpenIntent } from "../../../schema/Intent.js"
import { type MessageTarget, replyToId } from "../../../schema/Message.js"
import type { MessageReceiptPart, SentPart } from "../../../schema/Receipt.js"
import type { PreviewHooks, UnitContext } from "../../Adapter.js"
import type { LimitValues } from "../../Limits.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannel.js"
import { noteMove, successorOf } from "../conversations/ChatMoves.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import type { TimersService } from "../runtime/Timers.js"
import { Pacer } from "./Pacer.js"
import { type Hold, storeHold } from "./RateLimitHolds.js"
import { Scheduler } from "./Scheduler.js"
import { makeReadFile } from "./SharedFiles.js"
import { Throttle } from "./Throttle.js"
import { type ReadBlob, unitContext } from "./UnitContext.js"

export interface TransportServices {
  readonly state: StateService
  readonly limits: LimitValues
  readonly timers: TimersService
  /** How many nodes share the account's rates. */
  readonly nodes: () => number
  /** Called when an outage of the whole account has ended. */
  readonly onRecovered: () => void
}

const hasChanged = () => new ChannelError({ kind: "transient", message: "The channel was changed before the call" })

const unsupported = (what: string) =>
  new ChannelError({ kind: "invalid_payload", message: `This platform cannot ${what}` })

const cannotEncode = (error: unknown) =>
  new ChannelError({ kind: "invalid_payload", message: `The origin cannot be encoded: ${describe(error)}` })

/** Where every accepted message has an id, an answer without one proves nothing. */
const requireId = (part: SentPart): Effect.Effect<SentPart, ChannelError> =>
  part.platformMessageId
    ? Effect.succeed(part)
    : new ChannelError({ kind: "unknown", message: "The platform's answer has no message id" })

/** Ties a new intent to the bot that a channel has now. */
export const boundTo = (channel: OpenChannel, intent: OpenIntent): OpenIntent => {
  if (intent.accountId !== undefined || intent.storedUnder !== undefined) return intent
  const accountId = channel.knownAccount()?.id
  return accountId === undefined ? { ...intent, storedUnder: channel.fingerprint } : { ...intent, accountId }
}

/**
 * The way out to one channel: it makes the calls of a delivery, and lets the channel's throttle learn from them. It
 * lasts through changes of the channel's settings, so whoever holds it sees the present ones in `channel`.
 */
export class Transport {
  readonly throttle: Throttle
  readonly pacer: Pacer
  readonly now: () => number
  /** No call is made until the channel is added again. */
  isRemoved = false
  private readonly state: StateService
  private readonly readFile: ReadBlob
  private readonly limits: LimitValues

  constructor(
    public channel: OpenChannel,
    { state, limits, timers, nodes, onRecovered }: TransportServices
  ) {
    this.state = state
    this.readFile = makeReadFile(state.store)
    this.limits = limits
    this.now = timers.now
    this.throttle = new Throttle(onRecovered)
    this.pacer = new Pacer(this.throttle, new Scheduler(timers, nodes), timers.now)
  }

  switchTo(channel: OpenChannel): void {
    this.channel = channel
    this.isRemoved = false
    this.throttle.restart()
    this.pacer.scheduler.setRates(channel.settings.pacing ? channel.adapter.capabilities.pacing : undefined)
  }

  /** Whether the adapter has hooks to run once a message is posted. */
  get hasHooks(): boolean {
    const { afterSendSuccess, afterCommit } = this.channel.adapter.send
    return (afterSendSuccess ?? afterCommit) !== undefined
  }

  /** What the adapter is told when it is asked about a call. */
  context(intent: DurableSendIntent, call: Call): UnitContext {
    return unitContext(intent, callName(intent, call), this.#replyTo(intent, call), this.readFile)
  }

  /** The adapter's own ways to write an intent's preview, where it has any. */
  previewHooks({ liveState }: DurableSendIntent): PreviewHooks | undefined {
    const { live } = this.channel.adapter
    return liveState && (liveState.mode === "native" ? live?.stream : live)
  }

  rules(intent: DurableSendIntent, call: Call): DeliveryRules {
    const { adapter, settings, fingerprint } = this.channel
    const { delivery, live } = adapter.capabilities
    const isKeyed =
      call.op !== "delete" &&
      (adapter.send.isKeyed?.(this.context(intent, call), call.unit) ?? delivery?.idempotencyKey)
    return {
      keyWindowMs: isKeyed ? (delivery?.idempotencyWindowMs ?? Number.POSITIVE_INFINITY) : 0,
      canReconcile: adapter.send.reconcileUnknownSend !== undefined,
      freshSendFallback: live?.freshSendFallback ?? true,
      onUnknown: settings.onUnknown,
      settleMs: delivery?.settleMs,
      fingerprint,
      sendAttempts: this.limits.sendAttempts,
      resends: this.limits.resends,
      reconciliations: this.limits.reconciliations
    }
  }

  /** The bot that an intent was stored for, if that is known. */
  intendedAccount({ accountId, storedUnder }: DurableSendIntent): Effect.Effect<string | undefined, StoreError> {
    const isOlder = accountId === undefined && storedUnder !== undefined && storedUnder !== this.channel.fingerprint
    return isOlder ? retryWhileUnavailable(this.channel.accountUnder(storedUnder)) : Effect.succeed(accountId)
  }

  /** False if the channel now has another bot than the intent's, or may have. */
  isForOurAccount(intent: DurableSendIntent): Effect.Effect<boolean> {
    return Effect.zipWith(
      this.intendedAccount(intent),
      this.channel.account,
      (intended, { id }) => (intended ?? id) === id
    ).pipe(Effect.orElseSucceed(() => false))
  }

  /** Where a chat that has refused a message has gone, if this refusal or an earlier event has told of a move. */
  successor(target: MessageTarget, { movedTo }: ChannelError): Effect.Effect<MessageTarget | undefined> {
    const { name } = this.channel
    const found = this.state.transact((tx) =>
      Effect.flatMap(movedTo ? noteMove(tx, name, target, movedTo) : Effect.void, () => successorOf(tx, name, target))
    )
    return Effect.orElseSucceed(found, () => undefined)
  }

  /** Makes one step of a delivery. */
  perform(intent: DurableSendIntent, call: Call, readBlob?: ReadBlob): Effect.Effect<SentPart, ChannelError> {
    return this.#write(intent, call, callName(intent, call), readBlob, (ctx) => {
      const { send, render, capabilities } = this.channel.adapter
      const hooks = this.previewHooks(intent)
      if (call.op === "delete") {
        const removal = hooks?.cancel?.(ctx, call.part, reasonToRemove(intent)) ?? send.delete?.(ctx, call.part)
        return removal ? Effect.as(removal, {}) : unsupported("delete messages")
      }
      if ("part" in call) {
        const unit = intent.wasRepeated ? render.markRepeat(call.unit) : call.unit
        return (hooks?.finalize ?? send.edit)?.(ctx, call.part, unit) ?? unsupported("edit messages")
      }
      const posted =
        call.op === "draft"
          ? (hooks?.begin ?? send.send)(ctx, call.unit)
          : send.send(ctx, intent.call?.marked ? render.markRepeat(call.unit) : call.unit)
      return capabilities.delivery?.receiptRequired ? Effect.flatMap(posted, requireId) : posted
    })
  }

  /** Shows newer text in a message of a preview. `name` tells this call from the preview's others. */
  updatePreview(
    intent: DurableSendIntent,
    part: MessageReceiptPart,
    unit: RenderedMessageUnit,
    name: string
  ): Effect.Effect<SentPart, ChannelError> {
    return this.#write(intent, { op: "edit", unit, part }, name, undefined, (ctx) => {
      const update = this.previewHooks(intent)?.update ?? this.channel.adapter.send.edit
      return update?.(ctx, part, unit) ?? unsupported("edit messages")
    })
  }

  /** Calls the platform, and lets the throttle learn from the outcome. */
  attempt<A>(target: MessageTarget, call: () => Effect.Effect<A, ChannelError>): Effect.Effect<A, ChannelError> {
    const { channel } = this
    // What the platform says of credentials that have been replaced is no news of the present ones.
    const observe = (error?: ChannelError) =>
      this.#has(channel) || error?.kind === "rate_limit" ? this.observe(target, error) : Effect.void
    return Effect.matchEffect(this.#call(channel, call), {
      onSuccess: (value) => Effect.as(observe(), value),
      onFailure: (error) => Effect.zipRight(observe(error), error)
    })
  }

  /** Makes a call that nothing depends on, such as typing. It can meet a rate limit, but says nothing of whether sends work. */
  attemptOptional(target: MessageTarget, call: () => Effect.Effect<void, ChannelError>): Effect.Effect<void> {
    return Effect.catchAll(this.#call(this.channel, call), (error) =>
      error.kind === "rate_limit" ? this.observe(target, error) : Effect.void
    )
  }

  /** Takes up a wait that an earlier process, or another node, was told to keep. */
  keep({ chat, until }: Hold): void {
    this.throttle.hold(chat, until, { kind: "rate_limit", message: "The platform has told us to wait", at: this.now() })
  }

  /** Learns from a call's outcome. A wait that the platform asks for is stored before anyone acts on it. */
  observe(target: MessageTarget, error: ChannelError | undefined): Effect.Effect<void> {
    const { name, condition } = this.channel
    const hold = this.throttle.observe(target, error, this.now())
    condition.report("sending", this.throttle.outage)
    return hold ? Effect.ignore(storeHold(this.state, { ...hold, channel: name })) : Effect.void
  }

  #has(channel: OpenChannel): boolean {
    return this.channel === channel && !this.isRemoved
  }

  /** Makes the call only if the channel is still the one that its caller has checked. */
  #call<A>(channel: OpenChannel, call: () => Effect.Effect<A, ChannelError>): Effect.Effect<A, ChannelError> {
    return channel.call(() => (this.#has(channel) ? call() : hasChanged()))
  }

  #replyTo({ message }: DurableSendIntent, call: Call): string | undefined {
    const answers = call.op !== "delete" && call.unit.index === 0 && this.channel.adapter.capabilities.threads?.reply
    return answers ? replyToId(message) : undefined
  }

  /** Makes a call that changes what is on screen, and so has to carry the message's origin. */
  #write(
    intent: DurableSendIntent,
    call: Call,
    name: string,
    readBlob: ReadBlob | undefined,
    make: (ctx: UnitContext) => Effect.Effect<SentPart, ChannelError>
  ): Effect.Effect<SentPart, ChannelError> {
    const { target, origin } = intent.message
    const { channel } = this
    const { encodeOrigin } = channel.adapter
    const makeWith = (encodedOrigin?: unknown) =>
      make(unitContext(intent, name, this.#replyTo(intent, call), readBlob ?? this.readFile, encodedOrigin))
    const write = this.attempt(target, () =>
      origin && encodeOrigin && call.op !== "delete"
        ? Effect.flatMap(Effect.try({ try: () => encodeOrigin(origin), catch: cannotEncode }), makeWith)
        : makeWith()
    )
    if (intent.accountId !== undefined && intent.accountId === channel.knownAccount()?.id) return write
    // The channel may have been given another bot since the intent was last checked.
    const mayWrite = Effect.flatMap(this.intendedAccount(intent), (intended) =>
      intended === undefined ? Effect.succeed(true) : Effect.map(channel.account, ({ id }) => id === intended)
    )
    return Effect.flatMap(
      Effect.orElseSucceed(mayWrite, () => false),
      (may) => (may ? write : hasChanged())
    )
  }
}
