/** The steps of a send that `Send` and `Live` share: render, store, and wait for the receipt. */

import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { BatchAtomicity } from "../../../schema/Batch.js"
import { reopened } from "../../../schema/delivery/Interventions.js"
import { ChannelError, type SendFailure, type Sent } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, isWithdrawn } from "../../../schema/Intent.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { SendOptions, WaitOptions } from "../../../schema/SendOptions.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import type { OpenChannels } from "../channels/OpenChannels.js"
import { OutboundFilters } from "../host/Filters.js"
import { inHostTransaction } from "../queue/Transact.js"
import type { Background } from "../runtime/Background.js"
import { Timers } from "../runtime/Timers.js"
import { Outbox } from "./Outbox.js"
import { Outcome, refusal } from "./Outcome.js"
import { makePreparer, type Prepared, type Preparer } from "./Prepare.js"
import { type Rendered, render } from "./Render.js"
import { makeSendUnstored } from "./Unstored.js"

export interface SenderService extends Preparer {
  /** Refuses what does not render. */
  readonly render: (prepared: Prepared, atomicity?: BatchAtomicity) => Sent<Rendered>
  /** Returns the intent once it is durable. A repeat of its key returns the first one. */
  readonly store: (prepared: Prepared, rendered: Rendered) => Sent<Intent>
  /** Stores the message as far as `options.durability` asks, and waits for its receipt. */
  readonly send: (prepared: Prepared, rendered: Rendered, options?: SendOptions) => Sent<MessageReceipt>
  readonly await: (intentId: string, options?: WaitOptions) => Sent<MessageReceipt>
  /** Refuses a call that would wait for a delivery inside the host's transaction. */
  readonly refuseInTransaction: (intentId: string) => Effect.Effect<void, SendFailure>
  /** The intent that an earlier run left under the same key, if any. One that ended with no final is opened afresh. */
  readonly earlierRun: (prepared: Prepared, options?: WaitOptions) => Sent<Intent | undefined>
}

/** Fails if an intent that has this key already was made from other content. */
const checkRepeat = (stored: Intent, { open }: Prepared): Effect.Effect<Intent, SendFailure> =>
  stored.contentHash === open.contentHash
    ? Effect.succeed(stored)
    : refusal("conflict", open.id, `The key ${open.idempotencyKey} was already used for other content`)

const cannotWait = "Nothing is sent until this transaction commits, so waiting inside it cannot end. Use Send.enqueue."

const make = Effect.gen(function* () {
  const state = yield* State
  const outbox = yield* Outbox
  const timers = yield* Timers
  const limits = yield* Limits
  const preparer = yield* makePreparer
  const sendUnstored = yield* makeSendUnstored

  const store: SenderService["store"] = (prepared, rendered) =>
    state.transact((tx) =>
      Effect.flatMap(tx.latest(state.outbox, prepared.open.id, undefined), (stored) =>
        stored ? checkRepeat(stored, prepared) : Effect.succeed(outbox.add(tx, rendered, prepared.open))
      )
    )

  const refuseInTransaction: SenderService["refuseInTransaction"] = (id) =>
    Effect.flatMap(inHostTransaction(state.store), (isInside) =>
      isInside ? refusal("invalid_payload", id, cannotWait) : Effect.void
    )

  /** Watches the intent from before `start` reads or stores it, so that no change is missed. */
  const waitFor = Effect.fnUntraced(function* (intent: Intent, start: Sent<Intent | undefined>, options?: WaitOptions) {
    yield* refuseInTransaction(intent.id)
    const maxWaitMs = options?.maxWait === undefined ? 30_000 : Duration.toMillis(options.maxWait)
    return yield* Effect.acquireUseRelease(
      Effect.sync(() => new Outcome(outbox.watchers, timers, intent)),
      (outcome) => Effect.flatMap(start, (current) => outcome.wait(current ?? intent, maxWaitMs)),
      (outcome) => Effect.sync(() => outcome.stop())
    )
  })

  const send: SenderService["send"] = (prepared, rendered, options) => {
    const { open } = prepared
    if (options?.durability === "disabled") return waitFor(open, sendUnstored(prepared, rendered, false), options)
    const stored = store(prepared, rendered)
    if (options?.durability !== "best_effort") return waitFor(open, stored, options)
    const storedOrNot = Effect.catchTag(stored, "StoreError", () => sendUnstored(prepared, rendered, true))
    return waitFor(open, storedOrNot, options)
  }

  const earlierRun: SenderService["earlierRun"] = Effect.fnUntraced(function* (prepared, options) {
    const { id, contentHash } = prepared.open
    const stored = contentHash === undefined ? undefined : yield* state.outbox.get(id)
    if (stored === undefined) return undefined
    yield* checkRepeat(stored, prepared)
    if (!isWithdrawn(stored)) return stored
    // Its preview may still be on the way out.
    yield* Effect.catchIf(
      waitFor(stored, state.outbox.get(id), options),
      (error) => error._tag !== "StoreError" && !error.willRetry,
      () => Effect.void
    )
    return (yield* outbox.change(id, reopened)) ?? (yield* state.outbox.get(id))
  })

  return {
    ...preparer,
    store,
    send,
    earlierRun,
    refuseInTransaction,
    render: ({ transport, message, open }, atomicity) =>
      Effect.flatMap(render(transport.channel, message, open.id, limits, atomicity), (rendered) =>
        ChannelError.is(rendered.batch)
          ? refusal(rendered.batch.kind, open.id, rendered.batch.message)
          : Effect.succeed(rendered)
      ),
    await: (id, options) =>
      Effect.flatMap(state.outbox.get(id), (intent) =>
        intent ? waitFor(intent, state.outbox.get(id), options) : refusal("not_found", id, `No intent has the id ${id}`)
      )
  } satisfies SenderService
})

export class Sender extends Context.Tag("postrider/Sender")<Sender, SenderService>() {
  static readonly layer: Layer.Layer<Sender, never, State | Outbox | OpenChannels | Timers | Background> =
    Layer.provide(Layer.scoped(Sender, make), OutboundFilters.shared)
}
