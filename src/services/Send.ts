import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { ConfigError, SendFailure, Sent, StoreError } from "../schema/Failure.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import type { MessageBody, OutboundMessage } from "../schema/Message.js"
import type { MessageReceipt } from "../schema/Receipt.js"
import type { EnqueueOptions, SendOptions, WaitOptions } from "../schema/SendOptions.js"
import type { Channels } from "./Channels.js"
import { engineLayer } from "./internal/Engine.js"
import { latestProvided, Provided, sharedOr } from "./internal/host/Composition.js"
import { addOutboundFilter, type OutboundFilter } from "./internal/host/Filters.js"
import { makeComposer, makePassThrough } from "./internal/send/Composer.js"
import { makeOperations } from "./internal/send/Operations.js"
import { serveOutbox } from "./internal/send/OutboxWorker.js"
import type { Pass } from "./internal/send/Prepare.js"
import { makeSendAll, type SendAll } from "./internal/send/SendAll.js"
import { type MessageSendContext, makeWithSendContext, type WithSendContext } from "./internal/send/SendContext.js"
import { Sender } from "./internal/send/Sender.js"
import type { State } from "./State.js"

export interface SendService {
  /** Stores the message, delivers it, and returns the receipt. Interrupting the caller does not cancel it. */
  readonly send: (message: OutboundMessage, options?: SendOptions) => Sent<MessageReceipt>
  /**
   * Returns once the intent is durable. All that the gateway itself says comes through here too: answers, previews,
   * notices and schedules. Those are stored by the commit that they belong to, after this has returned.
   */
  readonly enqueue: (message: OutboundMessage, options?: EnqueueOptions) => Sent<DurableSendIntent>
  /**
   * Sends several messages to one address as one intent: apart, in order, and all stored before the first goes. Each
   * passes `enqueue` and the filters by itself.
   */
  readonly sendAll: SendAll
  /** Waits for an intent's receipt, also after a restart. */
  readonly await: (intentId: string, options?: WaitOptions) => Sent<MessageReceipt>
  /** Replaces a message's text, adding or removing parts as needed. Use the new receipt from then on. */
  readonly edit: (receipt: MessageReceipt, body: MessageBody, options?: SendOptions) => Sent<MessageReceipt>
  readonly delete: (receipt: MessageReceipt, options?: SendOptions) => Sent<void>
  /** False if it is too late, or there is no such intent. A call already in flight may still land. */
  readonly cancel: (intentId: string) => Effect.Effect<boolean, StoreError>
  /** Tries a failed, parked or waiting intent again now. False if there is nothing to try. */
  readonly retry: (intentId: string) => Effect.Effect<boolean, StoreError>
  /**
   * Stores the message as an open intent, and hands its steps to `use`. If the process dies, the message is sent as it
   * was stored. If `use` ends and leaves the intent open, it is cancelled, or failed if `use` failed.
   */
  readonly withSendContext: WithSendContext
}

const make = Effect.gen(function* () {
  const sender = yield* Sender
  const { replace, ...operations } = yield* makeOperations
  const hostsSend = yield* latestProvided(Send)
  const passThrough = yield* makePassThrough
  // Where there is no gateway, the only `Send` that can wrap this one is the caller's.
  const pass: Pass = (...args) =>
    Effect.flatMap(Effect.serviceOption(Send), (callers) =>
      passThrough(hostsSend() ?? Option.getOrElse(callers, () => operations), ...args)
    )
  return {
    ...operations,
    sendAll: yield* makeSendAll(pass),
    await: sender.await,
    edit: (receipt, body, options) => replace(receipt, body, options),
    delete: (receipt, options) => Effect.asVoid(replace(receipt, undefined, options)),
    withSendContext: yield* makeWithSendContext(replace, pass)
  } satisfies SendService
})

const makeLayer = () => {
  const service = Layer.scoped(Send, make)
  // The worker's own notices go through the host's `Send`, like everything else that the gateway says.
  const worker = Layer.scopedDiscard(Effect.flatMap(Effect.flatMap(Send, makeComposer), serveOutbox))
  return Layer.merge(service, Layer.provide(worker, sharedOr(Send, service))).pipe(
    Layer.provide(engineLayer),
    Layer.provideMerge(Provided.layer)
  )
}

type Accessor<F> = F extends (...args: infer Args) => Effect.Effect<infer A, infer E>
  ? (...args: Args) => Effect.Effect<A, E, Send>
  : never

/** Every visible output takes this one path: an intent is stored, and then it is delivered. */
export class Send extends Context.Tag("postrider/Send")<Send, SendService>() {
  /** Works alone, with no agent. It delivers and recovers for as long as its scope lasts. */
  static readonly layer: Layer.Layer<Send, ConfigError | StoreError, State | Channels> = Layer.suspend(makeLayer)

  /**
   * Lets you change or stop every outbound message before it is stored or shown, whoever sends it. If the filter
   * fails, the message is not sent. Filters add up, wherever they are provided.
   */
  static readonly filter: <R = never>(filter: OutboundFilter<R>) => Layer.Layer<never, never, R> = addOutboundFilter

  static readonly send: Accessor<SendService["send"]> = (...args) => Effect.flatMap(Send, (send) => send.send(...args))
  static readonly enqueue: Accessor<SendService["enqueue"]> = (...args) =>
    Effect.flatMap(Send, (send) => send.enqueue(...args))
  static readonly sendAll: Accessor<SendService["sendAll"]> = (...args) =>
    Effect.flatMap(Send, (send) => send.sendAll(...args))
  static readonly await: Accessor<SendService["await"]> = (...args) =>
    Effect.flatMap(Send, (send) => send.await(...args))
  static readonly edit: Accessor<SendService["edit"]> = (...args) => Effect.flatMap(Send, (send) => send.edit(...args))
  static readonly delete: Accessor<SendService["delete"]> = (...args) =>
    Effect.flatMap(Send, (send) => send.delete(...args))
  static readonly cancel: Accessor<SendService["cancel"]> = (id) => Effect.flatMap(Send, (send) => send.cancel(id))
  static readonly retry: Accessor<SendService["retry"]> = (id) => Effect.flatMap(Send, (send) => send.retry(id))
  static readonly withSendContext = <A, E, R>(
    message: OutboundMessage,
    use: (ctx: MessageSendContext) => Effect.Effect<A, E, R>,
    options?: EnqueueOptions & WaitOptions
  ): Effect.Effect<A, E | SendFailure | StoreError, R | Send> =>
    Effect.flatMap(Send, (send) => send.withSendContext(message, use, options))
}
