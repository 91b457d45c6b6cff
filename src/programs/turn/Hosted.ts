/** Turns that a host runs itself. The gateway dedupes, admits and records the message, and the rest is the host's. */

import { isDeepStrictEqual } from "node:util"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type { MessageCapabilities } from "../../schema/Capabilities.js"
import type { ConfigError, SendFailure, StoreError } from "../../schema/Failure.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import type {
  MessageAddress,
  MessageBody,
  MessageContent,
  MessageQuote,
  OutboundAttachment
} from "../../schema/Message.js"
import type { MessageOrigin } from "../../schema/Origin.js"
import type { MessageReceipt } from "../../schema/Receipt.js"
import { addressOf, answerId } from "../../schema/Reply.js"
import { withoutMarker } from "../../schema/text/Silence.js"
import type { IncomingMessage } from "../../services/internal/receive/Accept.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"

export interface ReplyPayload {
  readonly text?: string | undefined
  readonly format?: MessageBody["format"]
  readonly attachments?: ReadonlyArray<OutboundAttachment> | undefined
  readonly silent?: boolean | undefined
  readonly replyToId?: string | undefined
  readonly quote?: MessageQuote | undefined
  /** Marks a failure notice, so that other bots do not answer it. */
  readonly origin?: MessageOrigin | undefined
}

export type DurableDelivery =
  | { readonly status: "handled_visible"; readonly receipt: MessageReceipt }
  | { readonly status: "handled_no_send" | "not_applicable" }
  | { readonly status: "unsupported"; readonly capability: "silent" | "replyTo" | "quote" }
  | { readonly status: "failed"; readonly error: SendFailure | StoreError }

export interface HostedTurn {
  readonly turnId: string
  readonly sessionKey: string
  readonly message: InboxRecord["message"]
  /** Stores all the payloads as one intent, and delivers them apart and in order. `unsupported` comes before any I/O. */
  readonly deliverDurably: (payloads: ReadonlyArray<ReplyPayload>) => Effect.Effect<DurableDelivery>
}

export interface TurnResult {
  readonly status: "dispatched" | "duplicate" | "refused"
  readonly platformMessageIds: ReadonlyArray<string>
  /** How durable delivery went, if it was tried. */
  readonly delivery?: DurableDelivery | undefined
}

type Ids = ReadonlyArray<string> | void

const hasContent = ({ text = "", attachments = [] }: ReplyPayload) =>
  withoutMarker(text).trim() !== "" || attachments.length > 0

const lacking = (payloads: ReadonlyArray<ReplyPayload>, { delivery, threads }: MessageCapabilities) => {
  if (payloads.some(({ silent }) => silent) && !delivery?.silent) return "silent"
  if (payloads.some(({ replyToId }) => replyToId) && !threads?.reply) return "replyTo"
  return payloads.some(({ quote }) => quote) && !threads?.quote ? "quote" : undefined
}

/** One intent has one sound and one origin, and only its first part can answer a message. */
const fitOneIntent = (first: ReplyPayload, rest: ReadonlyArray<ReplyPayload>) =>
  rest.every(
    ({ silent = false, origin, replyToId = first.replyToId, quote = first.quote }) =>
      silent === (first.silent ?? false) &&
      isDeepStrictEqual([origin, replyToId, quote], [first.origin, first.replyToId, first.quote])
  )

const addressFor = (record: InboxRecord, { replyToId, quote, silent, origin }: ReplyPayload): MessageAddress => {
  const address = addressOf(record)
  const { relation } = address
  return {
    ...address,
    relation:
      relation?.kind === "reply" && (replyToId ?? quote)
        ? { ...relation, replyToId: replyToId ?? record.message.id, quote }
        : relation,
    origin,
    silent: silent || undefined
  }
}

const contentOf = ({ text = "", format, attachments }: ReplyPayload): MessageContent => {
  const said = withoutMarker(text)
  return { body: said ? { text: said, format } : undefined, attachments }
}

/** Records the message and runs the host's dispatcher. Nothing that it sends is durable unless it calls `deliverDurably`. */
export const runPrepared = <E, R>(
  message: IncomingMessage,
  dispatch: (turn: HostedTurn) => Effect.Effect<Ids, E, R>
): Effect.Effect<TurnResult, E | StoreError | ConfigError, R | Receive | Send> =>
  Effect.gen(function* () {
    const send = yield* Send
    const ctx = yield* (yield* Receive).begin(message)
    const { status } = yield* ctx.record
    if (status !== "recorded") return { status, platformMessageIds: [] }
    const record = yield* Effect.flatMap(ctx.resolve, (stored) =>
      stored ? Effect.succeed(stored) : Effect.dieMessage("The record is gone")
    )

    let delivery: DurableDelivery | undefined
    const receipts: Array<MessageReceipt> = []
    let deliveries = 0
    const deliver = (all: ReadonlyArray<ReplyPayload>): Effect.Effect<DurableDelivery> => {
      const payloads = all.filter(hasContent)
      const [first, ...rest] = payloads
      if (first === undefined) return Effect.succeed({ status: "handled_no_send" })
      if (!fitOneIntent(first, rest)) return Effect.succeed({ status: "not_applicable" })
      const capability = lacking(payloads, ctx.capabilities)
      if (capability) return Effect.succeed({ status: "unsupported", capability })
      return Effect.match(
        send.sendAll(addressFor(record, first), payloads.map(contentOf), {
          idempotencyKey: `${answerId(record).slice(-240)}/${deliveries++}`
        }),
        {
          onFailure: (error) => ({ status: "failed", error }),
          onSuccess: (receipt) => {
            receipts.push(receipt)
            return { status: "handled_visible", receipt }
          }
        }
      )
    }
    const deliverDurably: HostedTurn["deliverDurably"] = (payloads) =>
      Effect.map(
        Effect.suspend(() => deliver(payloads)),
        (result) => (delivery = result)
      )

    // An answer that is stored and will be tried again is not lost, though its sender has stopped waiting.
    const failed = (error: unknown) =>
      delivery?.status === "failed" && "willRetry" in delivery.error && delivery.error.willRetry
        ? ctx.commit("answered", delivery.error.intentId)
        : ctx.fail(error)

    const own = yield* Effect.onError(
      Effect.suspend(() =>
        dispatch({ turnId: record.id, sessionKey: record.sessionKey, message: record.message, deliverDurably })
      ),
      (cause) => Effect.ignore(failed(Cause.squash(cause)))
    )
    const platformMessageIds = [
      ...new Set([...receipts.flatMap((receipt) => receipt.platformMessageIds), ...(own ?? [])])
    ]
    const isVisible = own !== undefined || receipts.length > 0
    yield* !isVisible && delivery?.status === "failed"
      ? failed(delivery.error)
      : ctx.commit(isVisible ? "answered" : "silent", receipts.at(-1)?.intentId)
    return { status: "dispatched", platformMessageIds, delivery }
  })

export interface RunOptions<E, R, E2, R2> {
  readonly reply: (turn: Omit<HostedTurn, "deliverDurably">) => Effect.Effect<ReadonlyArray<ReplyPayload>, E, R>
  /** The host's own delivery of one payload. It returns the platform's ids, if it has any. */
  readonly deliver: (payload: ReplyPayload) => Effect.Effect<Ids, E2, R2>
  /** Delivers through `Send`, and falls back to `deliver` only for `unsupported` and `not_applicable`. */
  readonly durable?: boolean | undefined
}

/** Records the message, gets the host's reply, and delivers every payload of it. */
export const run = <E, R, E2, R2>(
  message: IncomingMessage,
  options: RunOptions<E, R, E2, R2>
): Effect.Effect<TurnResult, E | E2 | SendFailure | StoreError | ConfigError, R | R2 | Receive | Send> =>
  runPrepared(
    message,
    Effect.fnUntraced(function* (turn) {
      const payloads = yield* options.reply(turn)
      const delivery = options.durable ? yield* turn.deliverDurably(payloads) : undefined
      if (delivery?.status === "failed") return yield* Effect.fail(delivery.error)
      if (delivery?.status === "handled_visible" || !payloads.some(hasContent)) return undefined
      const ids = yield* Effect.forEach(payloads.filter(hasContent), (payload) =>
        options.deliver(payload.text ? { ...payload, text: withoutMarker(payload.text) } : payload)
      )
      return ids.flatMap((each) => each ?? [])
    })
  )
