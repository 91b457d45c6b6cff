import * as Effect from "effect/Effect"
import type { ReceiveAckPolicy } from "../../schema/Capabilities.js"
import type { StoreError } from "../../schema/Failure.js"
import { Alarms } from "../Alarms.js"
import { State } from "../State.js"
import { Outbox } from "../send/Outbox.js"
import { makeSender } from "../send/Sender.js"
import { Inbox } from "./Inbox.js"

/** The two policies under which an acknowledgement waits for more than the record. */
export interface Acks {
  /** Call it before the message is recorded. What it returns waits until the platform may be told. */
  readonly expect: (id: string, policy: ReceiveAckPolicy) => Effect.Effect<void, StoreError> | undefined
  readonly forget: (id: string) => void
  readonly ack: (id: string) => Effect.Effect<void>
}

export const makeAcks: Effect.Effect<Acks, never, State | Inbox | Outbox | Alarms> = Effect.gen(function* () {
  const inbox = yield* Inbox
  const sender = yield* makeSender
  const manual = new Map<string, Effect.Latch>()

  // An answer that cannot be sent yet is still durable, so it does not hold the transport for long.
  const answered = (id: string) =>
    Effect.flatMap(inbox.finished(id), (record) =>
      record?.intentId ? Effect.ignore(sender.await(record.intentId)) : Effect.void
    )

  return {
    expect: (id, policy) => {
      if (policy.kind === "after-durable-send") return answered(id)
      if (policy.kind !== "manual") return undefined
      const latch = manual.get(id) ?? Effect.unsafeMakeLatch()
      manual.set(id, latch)
      return latch.await
    },
    forget: (id) => void manual.delete(id),
    ack: (id) => Effect.suspend(() => manual.get(id)?.open ?? Effect.void)
  }
})
