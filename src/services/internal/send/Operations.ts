/** What `Send` does, out of the steps in `Sender.ts`. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { emptyBatch } from "../../../schema/Batch.js"
import * as Interventions from "../../../schema/delivery/Interventions.js"
import { ChannelError, type Sent, type StoreError } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, newIntent } from "../../../schema/Intent.js"
import type { MessageBody, OutboundMessage } from "../../../schema/Message.js"
import { MessageReceipt } from "../../../schema/Receipt.js"
import type { EnqueueOptions, SendOptions } from "../../../schema/SendOptions.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { ours } from "../host/Ours.js"
import { CurrentStaging, type Staging } from "./Composer.js"
import { Outbox } from "./Outbox.js"
import { refusal } from "./Outcome.js"
import type { Pass } from "./Prepare.js"
import { renderBatch } from "./Render.js"
import { Sender } from "./Sender.js"

export interface Operations {
  readonly send: (message: OutboundMessage, options?: SendOptions) => Sent<MessageReceipt>
  readonly enqueue: (message: OutboundMessage, options?: EnqueueOptions) => Sent<Intent>
  /** An edit, or with no body a removal. `pass` takes the place of the filters. */
  readonly replace: (
    receipt: MessageReceipt,
    body: MessageBody | undefined,
    options?: SendOptions,
    pass?: Pass
  ) => Sent<MessageReceipt>
  readonly cancel: (intentId: string) => Effect.Effect<boolean, StoreError>
  readonly retry: (intentId: string) => Effect.Effect<boolean, StoreError>
}

const sentBesideDraft =
  "A wrapper of Send.enqueue cannot call send, which would deliver every preview as a message. Call enqueue."

const isReceipt = Schema.is(MessageReceipt)

export const makeOperations: Effect.Effect<Operations, never, State | Outbox | Sender> = Effect.gen(function* () {
  const state = yield* State
  const outbox = yield* Outbox
  const sender = yield* Sender
  const limits = yield* Limits

  /** Leaves a message of the gateway's own for it to store. `Composer.ts` says why. */
  const stage = Effect.fnUntraced(function* (staging: Staging, given: OutboundMessage) {
    const { isPreview } = staging
    const isUnchanged = given === staging.original
    const message = isUnchanged
      ? yield* sender.filter(given, "", isPreview)
      : (yield* sender.prepare(given, { isPreview })).message
    if (staging.isFor(message)) staging.result = message
    return newIntent(
      { ...message, id: "", direction: "outbound", attachments: undefined },
      yield* Clock.currentTimeMillis
    )
  })

  const store = Effect.fnUntraced(function* (message: OutboundMessage, options?: EnqueueOptions) {
    const prepared = yield* sender.prepare(message, options)
    return yield* sender.store(prepared, yield* sender.render(prepared, options?.atomicity))
  })

  const replace: Operations["replace"] = Effect.fnUntraced(function* (receipt, body, options, pass) {
    if (!isReceipt(receipt)) return yield* refusal("invalid_payload", "", "This is not a receipt")
    const { channel, target, threadId, origin, silent } = receipt
    // Parts that an edit adds must join the others, also where the platform chose their thread.
    const relation = threadId && threadId !== target.threadId ? ({ kind: "reply", threadId } as const) : undefined
    const prepared = yield* sender.prepare(
      { channel, target, body, relation, origin, silent },
      { ...options, replaces: receipt },
      pass
    )
    const { id, message } = prepared.open
    const action = body ? "edit" : "delete"
    if (!prepared.transport.channel.adapter.capabilities.live?.[action])
      return yield* refusal("invalid_payload", id, `${receipt.channel} cannot ${action} messages`)
    if (receipt.parts.some((part) => part.platformMessageId === undefined))
      return yield* refusal("not_found", id, "The platform gave no id for this message")
    const rendered = body ? yield* sender.render(prepared) : { message, batch: emptyBatch(id), blobs: new Map() }
    return yield* sender.send(prepared, rendered, options)
  })

  /** An intent that failed because it did not render is rendered again first. */
  const retry = Effect.fnUntraced(function* (id: string) {
    const stored = yield* state.outbox.get(id)
    const channel = outbox.transports.get(stored?.channel ?? "")?.channel
    const rendered =
      channel && stored?._tag === "Failed" && stored.batch === undefined
        ? yield* renderBatch(channel, stored.message, "all_or_retry_remaining", limits)
        : undefined
    const batch = ChannelError.is(rendered) ? undefined : rendered
    return (
      (yield* outbox.change(id, (intent, now) => Interventions.retried(intent, now, intent.batch ?? batch))) !==
      undefined
    )
  })

  return {
    send: Effect.fnUntraced(function* (message, options) {
      if ((yield* CurrentStaging)?.isDraft) return yield* refusal("invalid_payload", "", sentBesideDraft)
      const prepared = yield* sender.prepare(message, options)
      return yield* sender.send(prepared, yield* sender.render(prepared, options?.atomicity), options)
    }),
    enqueue: ours((message, options) =>
      Effect.flatMap(CurrentStaging, (staging) =>
        staging && (staging.isDraft || staging.isFor(message)) ? stage(staging, message) : store(message, options)
      )
    ),
    replace,
    cancel: (id) => Effect.map(outbox.change(id, Interventions.cancelled), (intent) => intent !== undefined),
    retry
  }
})
