import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, inboxLane, isUnfinished } from "../../../schema/Inbox.js"
import type { Question } from "../../../schema/Question.js"
import type { Ownership } from "../../Ownership.js"
import { State } from "../../State.js"
import { type Lanes, makeLanes } from "../queue/Lanes.js"
import { inboxQueue } from "../queue/Queue.js"
import type { Transaction } from "../queue/Transaction.js"
import { AgentHealth } from "./AgentHealth.js"

export interface InboxService {
  readonly lanes: Lanes<InboxRecord>
  /** Stores a change that the record's own worker makes, and so wakes no one. */
  readonly update: <Next extends InboxRecord>(tx: Transaction, next: Next, previous: InboxRecord) => Next
  /** Stores a record for its lane's worker to find. */
  readonly put: (tx: Transaction, next: InboxRecord, previous?: InboxRecord) => InboxRecord
  /** Waits until a record has its outcome. */
  readonly finished: (id: string) => Effect.Effect<InboxRecord | undefined, StoreError>
  /** The records whose turns a host is running in this process. */
  readonly hosted: Set<string>
  /** The questions that this process's turns are waiting for. */
  readonly asking: Set<Question>
  readonly agentHealth: AgentHealth
}

const make = Effect.gen(function* () {
  const state = yield* State
  const lanes = yield* makeLanes(inboxQueue, state.inbox)
  const waiting = new Map<Effect.Latch, string>()
  yield* state.store.watch(() => waiting.forEach((_, latch) => latch.unsafeOpen()))

  /** Tells those who wait for a record that it has its outcome. */
  const announced = <Next extends InboxRecord>(tx: Transaction, record: Next) => {
    if (!isUnfinished(record))
      tx.onSettled(() => waiting.forEach((id, latch) => id === record.id && latch.unsafeOpen()))
    return record
  }

  return {
    lanes,
    hosted: new Set<string>(),
    asking: new Set<Question>(),
    agentHealth: new AgentHealth(),
    update: (tx, next, previous) => announced(tx, tx.put(inboxQueue, next, previous)),
    put: (tx, next, previous) => {
      // A change of kind or of session moves a record to another lane, and the one that it leaves may be waiting on it.
      if (previous && inboxLane(previous) !== inboxLane(next)) lanes.wake(tx, inboxLane(previous))
      return announced(tx, lanes.put(tx, next, previous))
    },
    finished: (id) =>
      Effect.suspend(() => {
        const changed = Effect.unsafeMakeLatch()
        waiting.set(changed, id)
        const look: Effect.Effect<InboxRecord | undefined, StoreError> = Effect.flatMap(
          Effect.zipRight(changed.close, state.inbox.get(id)),
          (record) => (record && isUnfinished(record) ? Effect.zipRight(changed.await, look) : Effect.succeed(record))
        )
        return Effect.ensuring(
          look,
          Effect.sync(() => waiting.delete(changed))
        )
      })
  } satisfies InboxService
})

/** The queue of inbound records. `Receive` fills it, and the turn program works it. */
export class Inbox extends Context.Tag("postrider/Inbox")<Inbox, InboxService>() {
  static readonly layer: Layer.Layer<Inbox, never, State | Ownership> = Layer.scoped(Inbox, make)
}
