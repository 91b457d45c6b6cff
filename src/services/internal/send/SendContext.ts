import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { RenderedMessageBatch } from "../../../schema/Batch.js"
import * as Transitions from "../../../schema/delivery/Transitions.js"
import { ChannelError, type SendFailure, type Sent, type StoreError } from "../../../schema/Failure.js"
import { type DurableSendIntent, isText } from "../../../schema/Intent.js"
import type { LiveMessageState } from "../../../schema/LiveState.js"
import type { ChannelMessage, OutboundMessage } from "../../../schema/Message.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { EnqueueOptions, WaitOptions } from "../../../schema/SendOptions.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { Preview } from "../live/Preview.js"
import type { Background } from "../runtime/Background.js"
import { failureOf, makeHolding } from "./ContextHolding.js"
import type { Operations } from "./Operations.js"
import { Outbox } from "./Outbox.js"
import { refusal } from "./Outcome.js"
import { type Pass, unchanged } from "./Prepare.js"
import { type Rendered, render } from "./Render.js"
import { Sender } from "./Sender.js"
import type { Transport } from "./Transport.js"

/** One durable intent, step by step. It is stored, with its message, before the context is handed over. */
export interface MessageSendContext {
  readonly id: string
  readonly channel: string
  readonly accountId: string | undefined
  readonly message: ChannelMessage
  readonly intent: DurableSendIntent
  readonly attempt: number
  /** The receipt of an earlier run under the same key. */
  readonly previousReceipt: MessageReceipt | undefined
  readonly preview: LiveMessageState | undefined
  /** Renders the message, or other text for the same address. The other steps take only a batch that this has given. */
  readonly render: (text?: string) => Sent<RenderedMessageBatch>
  /** Shows a preview if the platform has edits and the chat's budget has room. It is never retried. */
  readonly previewUpdate: (rendered: RenderedMessageBatch) => Effect.Effect<LiveMessageState | undefined>
  /** Delivers the final, over the preview where it may. */
  readonly send: (rendered: RenderedMessageBatch) => Sent<MessageReceipt>
  /** Delivers the final as an edit of an earlier message, or of the preview. */
  readonly edit: (receipt: MessageReceipt, rendered: RenderedMessageBatch) => Sent<MessageReceipt>
  /** Removes an earlier message. Given the preview, it has that removed when the intent ends, after any final. */
  readonly delete: (receipt: MessageReceipt) => Sent<void>
  /** Records a delivery that the caller made by other means, and runs the adapter's hooks for it. */
  readonly commit: (receipt: MessageReceipt) => Effect.Effect<void, StoreError>
  /** Ends the intent as failed, and removes its preview. */
  readonly fail: (error: unknown) => Effect.Effect<void, StoreError>
}

export type WithSendContext = <A, E, R>(
  message: OutboundMessage,
  use: (ctx: MessageSendContext) => Effect.Effect<A, E, R>,
  options?: EnqueueOptions & WaitOptions
) => Effect.Effect<A, E | SendFailure | StoreError, R>

/** What one call of `withSendContext` works with. */
interface Opened {
  readonly transport: Transport
  readonly preview: Preview
  /** The message as the caller gave it, before the host's code has seen it. */
  readonly given: OutboundMessage
  readonly first: Rendered
  readonly options: EnqueueOptions & WaitOptions
}

/** What a batch was rendered from. */
interface Source {
  readonly given: OutboundMessage
  readonly rendered: Rendered
}

/** @internal */
export const makeWithSendContext: (
  replace: Operations["replace"],
  pass: Pass
) => Effect.Effect<WithSendContext, never, State | Outbox | Sender | Background | Scope.Scope> = Effect.fnUntraced(
  function* (replace, pass) {
    const state = yield* State
    const outbox = yield* Outbox
    const sender = yield* Sender
    const limits = yield* Limits
    const { hold, giveUp, changeIfOpen } = yield* makeHolding

    const makeContext = ({ transport, preview, given, first, options }: Opened): MessageSendContext => {
      const { channel } = transport
      const { id, accountId } = preview.intent
      const wait = { maxWait: options.maxWait }
      const sources = new WeakMap<RenderedMessageBatch["units"], Source>()

      const compose = (message: OutboundMessage, isPreview: boolean) =>
        Effect.flatMap(sender.prepare(message, { isPreview }, pass), (prepared) =>
          render(channel, prepared.message, id, limits, options.atomicity)
        )
      /** Units from anywhere else have not passed the host's wrappers and filters. */
      const sourceOf = ({ units }: RenderedMessageBatch): Effect.Effect<Source, SendFailure> => {
        const source = sources.get(units)
        return source
          ? Effect.succeed(source)
          : refusal("invalid_payload", id, "The batch is not one that ctx.render gave")
      }
      const isPreview = (receipt: MessageReceipt) =>
        receipt.intentId === id && receipt.parts.every((part) => part.kind === "preview")
      const endPreview = (transition: Parameters<typeof changeIfOpen>[1]) =>
        Effect.suspend(() => {
          preview.stop()
          return changeIfOpen(id, transition)
        })

      const send = Effect.fnUntraced(function* (batch: RenderedMessageBatch) {
        const { rendered } = yield* sourceOf(batch)
        preview.stop()
        yield* state.transact((tx) => preview.close(tx, { ...rendered, batch }))
        return yield* sender.await(id, options)
      })

      const editOther = Effect.fnUntraced(function* (receipt: MessageReceipt, batch: RenderedMessageBatch) {
        const { rendered } = yield* sourceOf(batch)
        // The message goes out as this edit, so recovery must not post it as a new one too.
        if (rendered === first) yield* changeIfOpen(id, (intent) => ({ ...intent, ifAbandoned: undefined }))
        return yield* replace(receipt, rendered.message.body ?? { text: "" }, wait, unchanged)
      })

      // The host's code sees the text again, now as a preview, which it may treat otherwise than a final.
      const show = Effect.fnUntraced(function* (batch: RenderedMessageBatch) {
        const { body } = (yield* sourceOf(batch)).given
        if (body === undefined || preview.isOver || !channel.adapter.capabilities.live?.edit) return
        const shown = yield* compose({ ...given, body, attachments: undefined }, true)
        if (!ChannelError.is(shown.batch)) yield* preview.show(shown.batch.units.filter(isText))
      })

      return {
        id,
        channel: channel.name,
        accountId,
        message: first.message,
        previousReceipt: preview.intent.receipt,
        get intent() {
          return preview.intent
        },
        get attempt() {
          return preview.intent.attempt
        },
        get preview() {
          return preview.intent.liveState
        },
        render: Effect.fnUntraced(function* (text) {
          const message = text === undefined ? given : { ...given, body: { ...given.body, text } }
          const rendered = text === undefined ? first : yield* compose(message, false)
          const { batch } = rendered
          if (ChannelError.is(batch)) return yield* refusal(batch.kind, id, batch.message)
          sources.set(batch.units, { given: message, rendered })
          return batch
        }),
        previewUpdate: (batch) =>
          show(batch).pipe(
            Effect.catchAll(({ _tag, message }) =>
              _tag === "cancelled"
                ? Effect.void
                : Effect.logError(`A preview of ${id} is left out: ${channel.scrub(message)}`)
            ),
            Effect.map(() => preview.intent.liveState)
          ),
        send,
        edit: (receipt, batch) => (isPreview(receipt) ? send(batch) : editOther(receipt, batch)),
        delete: (receipt) =>
          isPreview(receipt)
            ? Effect.asVoid(endPreview((intent) => Transitions.withPreviewDiscarded(intent, "cancelled")))
            : Effect.asVoid(replace(receipt, undefined, wait)),
        commit: Effect.fnUntraced(function* (receipt) {
          const committed = yield* endPreview((intent) => Transitions.delivered(intent, receipt, transport.hasHooks))
          // The outbox's worker runs the hooks, so they run after a crash too.
          if (committed?._tag === "Committing") yield* Effect.ignore(sender.await(id, wait))
        }),
        fail: (error) => Effect.suspend(() => giveUp(preview, failureOf(transport, error)))
      }
    }

    return (given, use, options = {}) =>
      Effect.gen(function* () {
        const prepared = yield* sender.prepare(given, options, pass)
        const { transport, message, open } = prepared
        const first = yield* render(transport.channel, message, open.id, limits, options.atomicity)
        const preview = new Preview(state, outbox, transport, open, "partial")
        const opened = { transport, preview, given, first, options }
        const hasFinal = Boolean(message.body ?? message.attachments?.length)
        preview.takeUp(yield* sender.earlierRun(prepared, options))
        return yield* Effect.scopedWith((scope) =>
          Effect.gen(function* () {
            yield* Scope.extend(hold(transport, preview), scope)
            yield* preview.begin(first, hasFinal ? { atomicity: options.atomicity } : undefined)
            return yield* use(makeContext(opened))
          })
        )
      })
  }
)
