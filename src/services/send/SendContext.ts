import * as Effect from "effect/Effect"
import type { RenderedMessageBatch } from "../../schema/Batch.js"
import { ChannelError, describe, type SendFailure, type StoreError } from "../../schema/Failure.js"
import { type DurableSendIntent, isOpen, isText, type LiveMessageState } from "../../schema/Intent.js"
import type { ChannelMessage } from "../../schema/Message.js"
import type { MessageReceipt } from "../../schema/Receipt.js"
import * as Transitions from "../../schema/Transitions.js"
import type { StateService } from "../State.js"
import type { Composed } from "./Compose.js"
import type { Draft } from "./Draft.js"
import type { OutboxService } from "./Outbox.js"
import { refusal } from "./Outcome.js"

type Sent<A> = Effect.Effect<A, SendFailure | StoreError>

/** One durable intent, step by step. It is stored before the context is handed over. */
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
  /** Renders the message, or other text for the same address. */
  readonly render: (text?: string) => Sent<RenderedMessageBatch>
  /** Shows a preview if the platform has edits and the chat's budget has room. It is never retried. */
  readonly previewUpdate: (rendered: RenderedMessageBatch) => Effect.Effect<LiveMessageState | undefined>
  /** Delivers the final, over the preview where it may. */
  readonly send: (rendered: RenderedMessageBatch) => Sent<MessageReceipt>
  /** Delivers the final as an edit of an earlier message, or of the preview. */
  readonly edit: (receipt: MessageReceipt, rendered: RenderedMessageBatch) => Sent<MessageReceipt>
  /** Removes an earlier message. Given the preview, it has that removed when the intent ends, after any final. */
  readonly delete: (receipt: MessageReceipt) => Sent<void>
  /** Records a delivery that the caller made by other means. */
  readonly commit: (receipt: MessageReceipt) => Effect.Effect<void, StoreError>
  /** Ends the intent as failed, and removes its preview. */
  readonly fail: (error: unknown) => Effect.Effect<void, StoreError>
}

export interface SendContextParts {
  readonly state: StateService
  readonly outbox: OutboxService
  readonly draft: Draft
  readonly compose: (text: string | undefined) => Effect.Effect<Composed>
  readonly scrub: (text: string) => string
  readonly await: (id: string) => Sent<MessageReceipt>
  /** An edit, or with no units a removal, as an intent of its own. */
  readonly replace: (receipt: MessageReceipt, composed: Composed) => Sent<MessageReceipt>
}

export const makeSendContext = (parts: SendContextParts, first: Composed): MessageSendContext => {
  const { state, outbox, draft } = parts
  const { id, channel, accountId } = draft.intent
  const canPreview = outbox.routes.get(channel)?.channel.adapter.capabilities.live?.edit
  const sources = new WeakMap<RenderedMessageBatch, Composed>()
  const composedOf = (batch: RenderedMessageBatch): Composed => ({ ...(sources.get(batch) ?? first), batch })
  const isPreview = (receipt: MessageReceipt) =>
    receipt.intentId === id && receipt.parts.every((part) => part.kind === "preview")
  const endPreview = (transition: (intent: DurableSendIntent, now: number) => DurableSendIntent | undefined) =>
    Effect.suspend(() => {
      draft.release()
      return Effect.asVoid(outbox.change(id, (intent, now) => (isOpen(intent) ? transition(intent, now) : undefined)))
    })
  const send = (batch: RenderedMessageBatch) =>
    Effect.zipRight(
      state.transact((tx) => draft.close(tx, composedOf(batch))),
      parts.await(id)
    )

  return {
    id,
    channel,
    accountId,
    message: first.message,
    previousReceipt: draft.intent.receipt,
    get intent() {
      return draft.intent
    },
    get attempt() {
      return draft.intent.attempt
    },
    get preview() {
      return draft.intent.liveState
    },
    render: (text) =>
      Effect.flatMap(text === undefined ? Effect.succeed(first) : parts.compose(text), (composed) => {
        const { batch } = composed
        if (ChannelError.is(batch)) return refusal(batch.kind, id, batch.message)
        sources.set(batch, composed)
        return Effect.succeed(batch)
      }),
    previewUpdate: (batch) =>
      Effect.map(canPreview ? draft.show(batch.units.filter(isText)) : Effect.void, () => draft.intent.liveState),
    send,
    edit: (receipt, batch) => (isPreview(receipt) ? send(batch) : parts.replace(receipt, composedOf(batch))),
    delete: (receipt) =>
      isPreview(receipt)
        ? endPreview(Transitions.givenWay)
        : Effect.asVoid(
            parts.replace(receipt, composedOf({ units: [], atomicity: "all_or_retry_remaining", idempotencyKey: id }))
          ),
    commit: (receipt) => endPreview((intent) => Transitions.committed(intent, receipt)),
    fail: (error) =>
      endPreview((intent, at) =>
        Transitions.cancelled(intent, at, {
          kind: ChannelError.is(error) ? error.kind : "unknown",
          message: parts.scrub(describe(error)),
          at
        })
      )
  }
}
