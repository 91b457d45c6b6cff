/** When a platform may be told that we have its events, for the policies under which that is not simply "once stored". */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { ReceiveAckPolicy } from "../../../schema/Capabilities.js"
import type { StoreError } from "../../../schema/Failure.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import { waitAtShutdown } from "../runtime/Background.js"
import { Sender } from "../send/Sender.js"
import type { AcceptResult } from "./Accept.js"
import { Inbox } from "./Inbox.js"

export interface Acknowledgements {
  /** Accepts a message. The effect that it gives then waits until the policy lets the platform be told. */
  readonly acceptUnder: (
    policy: ReceiveAckPolicy,
    id: string,
    accept: Effect.Effect<AcceptResult, StoreError>
  ) => Effect.Effect<Effect.Effect<unknown, StoreError>, StoreError, Scope.Scope>
  /** For the `immediate` policy: stores in the background, in order. It waits only if too much is waiting already. */
  readonly storeLater: (store: Effect.Effect<unknown, StoreError>) => Effect.Effect<void>
  /** Releases the transports that wait, under the `manual` policy, for this inbox record. */
  readonly ack: (id: string) => Effect.Effect<void>
}

/** How many batches may be acknowledged and not yet stored, under the `immediate` policy. */
const unstoredBatches = 1000

export const makeAcknowledgements: Effect.Effect<Acknowledgements, never, Inbox | Sender | Scope.Scope> = Effect.gen(
  function* () {
    const inbox = yield* Inbox
    const sender = yield* Sender
    /** One latch for each transport that waits for the host's `ack`, with the record that it waits for. */
    const waiting = new Map<Effect.Latch, string>()

    const unstored = yield* FiberSet.make()
    yield* Effect.addFinalizer(() => waitAtShutdown(FiberSet.awaitEmpty(unstored), 5000))
    const room = yield* Effect.makeSemaphore(unstoredBatches)
    const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)

    // An answer that cannot be sent yet is still durable, so it does not hold the transport for long.
    const answered = (id: string) =>
      Effect.flatMap(inbox.finished(id), (record) =>
        record?.intentId ? Effect.ignore(sender.await(record.intentId)) : Effect.void
      )

    const acceptManually = Effect.fnUntraced(function* (id: string, accept: Effect.Effect<AcceptResult, StoreError>) {
      // The host can hear of the record, and acknowledge it, before `accept` has returned.
      const acknowledged = yield* Effect.acquireRelease(
        Effect.tap(Effect.makeLatch(), (latch) => waiting.set(latch, id)),
        (latch) => Effect.sync(() => waiting.delete(latch))
      )
      const { status } = yield* accept
      if (status === "refused") return Effect.void
      // The host is not told of a redelivery, and may have given its word before a crash.
      return status === "duplicate" ? Effect.raceFirst(acknowledged.await, answered(id)) : acknowledged.await
    })

    return {
      acceptUnder: (policy, id, accept) => {
        if (policy.kind === "manual") return acceptManually(id, accept)
        return Effect.map(accept, ({ status }) =>
          policy.kind === "after-durable-send" && status !== "refused" ? answered(id) : Effect.void
        )
      },
      storeLater: (store) => {
        const stored = Effect.ensuring(Effect.ignoreLogged(inOrder(retryWhileUnavailable(store))), room.release(1))
        return Effect.asVoid(Effect.zipRight(room.take(1), FiberSet.run(unstored, stored)))
      },
      ack: (id) => Effect.sync(() => waiting.forEach((awaited, latch) => awaited === id && latch.unsafeOpen()))
    }
  }
)
