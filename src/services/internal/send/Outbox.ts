import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { sealed } from "../../../schema/delivery/Finalization.js"
import * as Transitions from "../../../schema/delivery/Transitions.js"
import { ChannelError, type StoreError } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, isOpen, isWithdrawn, type OpenIntent } from "../../../schema/Intent.js"
import { Lifecycle } from "../../Lifecycle.js"
import { Ownership, type OwnershipService } from "../../Ownership.js"
import { State } from "../../State.js"
import { OpenChannels, type OpenChannelsService } from "../channels/OpenChannels.js"
import { type Lanes, makeLanes } from "../queue/Lanes.js"
import { outboxQueue } from "../queue/Queue.js"
import type { Transaction } from "../queue/Transaction.js"
import { followOtherProcesses } from "./OtherProcesses.js"
import { Precedence } from "./Precedence.js"
import { storedHolds } from "./RateLimitHolds.js"
import type { Rendered } from "./Render.js"
import { storeIfShared } from "./SharedFiles.js"
import { boundTo, type Transport } from "./Transport.js"
import { Watchers } from "./Watchers.js"

export interface OutboxService {
  readonly channels: OpenChannelsService
  /** The same as `channels.transports`. */
  readonly transports: ReadonlyMap<string, Transport>
  readonly lanes: Lanes<Intent>
  readonly precedence: Precedence
  readonly watchers: Watchers
  /**
   * The intents that something in this process is handling outside their lanes: a preview, or a send that could not be
   * stored. While a call for one is in flight, its entry is what the lane must wait for.
   */
  readonly heldOutside: Map<string, Effect.Effect<void> | undefined>
  /** The previews that this process is writing for turns, by the turns' ids. */
  readonly previews: Map<string, { readonly isShowing: boolean }>
  /** The send contexts that are open in this process, by their intents' ids. */
  readonly contexts: Map<string, object>
  /** The intents with an origin that are being delivered. An echo of one can come before its receipt. */
  readonly posting: Set<Intent>
  /** The ownership that the outbox works under. */
  readonly ownership: OwnershipService
  /** Queues a message as part of a transaction. `open` is the intent that it seals, and `stored` its version in the store. */
  readonly add: (tx: Transaction, rendered: Rendered, open: OpenIntent, stored?: Intent) => Intent
  /** Stores a change that did not come from the intent's own delivery, and tells its owner. */
  readonly put: (tx: Transaction, next: Intent, previous: Intent | undefined) => Intent
  /** Applies a transition to a stored intent. Undefined if there is none, or the transition does not apply. */
  readonly change: (
    id: string,
    transition: (intent: Intent, now: number) => Intent | undefined
  ) => Effect.Effect<Intent | undefined, StoreError>
  /** Gives an open intent its final content. If that did not render, the intent fails. */
  readonly seal: (open: OpenIntent, rendered: Rendered, now: number) => Intent
  /** Closes after the outbox's worker has delivered all that it will. */
  readonly scope: Scope.Scope
}

/** Stores a message's files, in place of any that its intent has. */
export const storeFiles = (tx: Transaction, intent: Intent, { message, blobs }: Rendered): void => {
  if (intent.revision > 0 && intent.message.attachments) {
    if (intent.message === message) return
    tx.add({ op: "dropBlobs", owner: intent.id })
  }
  for (const [id, bytes] of blobs) if (!storeIfShared(tx, bytes)) tx.add({ op: "blob", id, owner: intent.id, bytes })
}

const make = Effect.gen(function* () {
  const state = yield* State
  const ownership = yield* Ownership
  const channels = yield* OpenChannels
  const { transports } = channels
  const watchers = new Watchers(yield* Lifecycle)
  const lanes = yield* makeLanes(outboxQueue, state.outbox)
  const precedence = new Precedence(lanes)

  const loadHolds = Effect.map(storedHolds(state), (holds) => {
    for (const hold of holds) transports.get(hold.channel)?.keep(hold)
  })
  yield* followOtherProcesses(watchers, loadHolds)

  const put: OutboxService["put"] = (tx, next, previous) => {
    // Registered first, so that listeners hear of the intent before its lane starts on it.
    if (!tx.joined) tx.onCommit(() => watchers.changed(previous, stored))
    const stored = lanes.put(tx, next, previous)
    if (stored._tag === "Pending" && !tx.joined) tx.onCommit(() => precedence.hurry(stored))
    if (next.message.attachments && (next._tag === "Cancelled" || next._tag === "Sent" || isWithdrawn(next)))
      tx.add({ op: "dropBlobs", owner: next.id })
    if (previous && isOpen(previous)) tx.onSettled(() => lanes.active().get(outboxQueue.lane(previous))?.signal())
    return stored
  }

  const seal: OutboxService["seal"] = (open, { message, batch }, at) => {
    const channel = channels.lastKnown(open.channel)
    const bound = channel ? boundTo(channel, open) : open
    return ChannelError.is(batch)
      ? Transitions.failed({ ...bound, message }, { kind: batch.kind, message: batch.message, at })
      : sealed(bound, message, batch, channel?.adapter.capabilities ?? { text: {} }, at)
  }

  const add: OutboxService["add"] = (tx, rendered, open, stored = open) => {
    storeFiles(tx, stored, rendered)
    const traced = tx.trace ? { ...open, trace: tx.trace } : open
    return put(tx, seal(traced, rendered, tx.now), stored.revision === 0 ? undefined : stored)
  }

  const change: OutboxService["change"] = (id, transition) =>
    state.transact((tx) =>
      Effect.map(state.outbox.get(id), (current) => {
        const next = current && transition(current, tx.now)
        return next && put(tx, next, current)
      })
    )

  const scope = yield* Effect.scope
  const [heldOutside, contexts, posting] = [new Map(), new Map(), new Set<Intent>()]
  return {
    channels,
    transports,
    lanes,
    precedence,
    previews: new Map(),
    watchers,
    heldOutside,
    contexts,
    posting,
    ownership,
    add,
    put,
    change,
    seal,
    scope
  }
})

/** The queue of intents. Everything that is said goes into it, and `OutboxWorker.ts` works it. */
export class Outbox extends Context.Tag("postrider/Outbox")<Outbox, OutboxService>() {
  static readonly layer: Layer.Layer<Outbox, never, State | Ownership | OpenChannels | Lifecycle> = Layer.scoped(
    Outbox,
    make
  )
}
