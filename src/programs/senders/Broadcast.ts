import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Destination } from "../../schema/Destination.js"
import { InvalidPayloadFailure, type SendFailure, type StoreError } from "../../schema/Failure.js"
import { conversationKey } from "../../schema/Keys.js"
import type { OutboundMessage } from "../../schema/Message.js"
import type { MessageReceipt } from "../../schema/Receipt.js"
import type { WaitOptions } from "../../schema/SendOptions.js"
import { shared } from "../../services/internal/send/SharedFiles.js"
import { Send } from "../../services/Send.js"

/** What a message says, apart from where it goes and why. */
export type Content = Pick<OutboundMessage, "body" | "attachments" | "silent">

export interface BroadcastOptions extends WaitOptions {
  /** A repeat joins the first broadcast, and sends only to the destinations that it did not store. */
  readonly idempotencyKey?: string | undefined
  readonly reason?: string | undefined
}

/** `queued` is stored and will be sent without the caller's help. `failed` will not. */
export type Outcome =
  | { readonly status: "sent"; readonly intentId: string; readonly receipt: MessageReceipt }
  | {
      readonly status: "queued" | "failed"
      /** Absent if nothing was stored. */
      readonly intentId?: string | undefined
      readonly failure: { readonly kind: SendFailure["_tag"] | "store"; readonly message: string }
    }

export type BroadcastOutcome = Destination & Outcome

const maxDestinations = 10_000

const failureOf = (error: SendFailure | StoreError) =>
  ({ kind: error._tag === "StoreError" ? "store" : error._tag, message: error.message }) as const

/** Waits for a stored intent, and says how it stands. */
export const outcomeOf = (intentId: string, options?: WaitOptions): Effect.Effect<Outcome, never, Send> =>
  Effect.match(Send.await(intentId, options), {
    onSuccess: (receipt): Outcome => ({ status: "sent", intentId, receipt }),
    onFailure: (error): Outcome => ({
      status: error._tag === "StoreError" || error.willRetry ? "queued" : "failed",
      intentId,
      failure: failureOf(error)
    })
  })

const conversationOf = ({ channel, target }: Destination) => conversationKey(channel, target)

/** The key of one destination's share in work that has `key`. It stays within the longest that a key may be. */
const keyFor = (key: string, destination: Destination): string => {
  const hash = createHash("sha256").update(JSON.stringify([key, conversationOf(destination)]))
  return `${key.slice(0, 200)}#${hash.digest("hex").slice(0, 24)}`
}

/**
 * Sends one message to many chats, and gives an outcome for each, in order. Every copy is stored before any is waited
 * for, and one chat's failure does not touch the others. A chat that is named twice gets one copy and one outcome.
 */
export const broadcast: (
  destinations: ReadonlyArray<Destination>,
  content: Content,
  options?: BroadcastOptions
) => Effect.Effect<ReadonlyArray<BroadcastOutcome>, InvalidPayloadFailure, Send> = Effect.fnUntraced(function* (
  destinations,
  content,
  options = {}
) {
  if (destinations.length > maxDestinations) {
    const message = `A broadcast has at most ${maxDestinations} destinations`
    return yield* new InvalidPayloadFailure({ message, intentId: "", willRetry: false })
  }
  const { idempotencyKey: key, reason } = options
  const distinct = [...new Map(destinations.map((to) => [conversationOf(to), to])).values()]
  const attachments = distinct.length > 1 ? content.attachments?.map(shared) : content.attachments
  const store = ({ channel, target }: Destination) =>
    Send.enqueue(
      { ...content, ...(attachments && { attachments }), channel, target, relation: { kind: "broadcast", reason } },
      { idempotencyKey: key && keyFor(key, { channel, target }) }
    ).pipe(
      Effect.either,
      Effect.map((intent) => ({ channel, target, intent }))
    )
  // Until the first copy is stored, each of them writes the files.
  const stored = yield* Effect.forEach(distinct, store, { concurrency: content.attachments?.length ? 4 : 256 })
  return yield* Effect.forEach(
    stored,
    ({ intent, ...to }): Effect.Effect<BroadcastOutcome, never, Send> =>
      intent._tag === "Left"
        ? Effect.succeed({ ...to, status: "failed", failure: failureOf(intent.left) })
        : Effect.map(outcomeOf(intent.right.id, options), (outcome) => ({ ...to, ...outcome })),
    { concurrency: "unbounded" }
  )
})
