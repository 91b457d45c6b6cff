import * as Effect from "effect/Effect"
import type { ReceiveAckPolicy } from "../../schema/Capabilities.js"
import type { StoreError } from "../../schema/Failure.js"
import { Alarms } from "../Alarms.js"
import { State } from "../State.js"
import { Outbox } from "../send/Outbox.js"
import { makeSender } from "../send/Sender.js"
import { Inbox } from "./Inbox.js"
import type { AcceptResult } from "./Intake.js"

/** The two policies under which an acknowledgement waits for more than the record. */
export interface Acks {
  /** Call it before the message is recorded. What it returns waits until the platform may be told. */
  readonly expect: (id: string, policy: ReceiveAckPolicy) => (result: AcceptResult) => Effect.Effect<void, StoreError>
  readonly forget: (id: string) => void
  readonly ack: (id: string) => Effect.Effect<void>
}

export const makeAcks: Effect.Effect<Acks, never, State | Inbox | Outbox | Alarms> = Effect.gen(function* () {
  const inbox = yield* Inbox
  const sender = yield* makeSender
  const manual = new Map<string, { readonly latch: Effect.Latch; transports: number }>()

  // An answer that cannot be sent yet is still durable, so it does not hold the transport for long.
  const answered = (id: string) =>
    Effect.flatMap(inbox.finished(id), (record) =>
      record?.intentId ? Effect.ignore(sender.await(record.intentId)) : Effect.void
    )

  return {
    expect: (id, policy) => {
      if (policy.kind === "after-durable-send")
        return ({ status }) => (status === "refused" ? Effect.void : answered(id))
      if (policy.kind !== "manual") return () => Effect.void
      const waiting = manual.get(id) ?? { latch: Effect.unsafeMakeLatch(), transports: 0 }
      manual.set(id, waiting)
      waiting.transports++
      return ({ status }) => {
        if (status === "refused") return Effect.void
        // The host is not told of a redelivery, and may have given its word before a crash.
        return status === "duplicate" ? Effect.raceFirst(waiting.latch.await, answered(id)) : waiting.latch.await
      }
    },
    forget: (id) => {
      const waiting = manual.get(id)
      if (waiting && --waiting.transports === 0) manual.delete(id)
    },
    ack: (id) => Effect.suspend(() => manual.get(id)?.latch.open ?? Effect.void)
  }
})
