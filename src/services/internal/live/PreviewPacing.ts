import * as Effect from "effect/Effect"
import type { DurableSendIntent as Intent } from "../../../schema/Intent.js"
import { conversationKey } from "../../../schema/Keys.js"
import type { OutboxService } from "../send/Outbox.js"
import type { CallRequest } from "../send/Scheduler.js"
import type { Transport } from "../send/Transport.js"

/** What the pacing reads of its preview. */
interface Paced {
  readonly intent: Intent
  readonly isOver: boolean
  readonly isShowing: boolean
}

/** Says when a preview may be written: after what its conversation has queued, and in its turn at the platform's rate. */
export class PreviewPacing {
  readonly #bookingId = Symbol()

  constructor(
    private readonly preview: Paced,
    private readonly outbox: OutboxService,
    private readonly transport: Transport
  ) {}

  /** What the next write asks of the scheduler. */
  get request(): CallRequest {
    const { intent, isShowing } = this.preview
    return { id: this.#bookingId, target: intent.message.target, priority: isShowing ? "extra" : "preview" }
  }

  /** Whether the conversation has nothing queued. Whatever it has is hurried along, since a reader waits behind it. */
  isClear(): Effect.Effect<boolean> {
    const { intent } = this.preview
    return Effect.map(this.outbox.lanes.isEmpty(conversationKey(intent.channel, intent.message.target)), (isEmpty) => {
      if (!isEmpty) this.outbox.precedence.hurry(intent, "answer")
      return isEmpty && !this.transport.isRemoved
    })
  }

  /** Runs `write` once a place is booked for it, or the previews are over. False if it is worth calling again. */
  inTurn(write: Effect.Effect<boolean>): Effect.Effect<boolean> {
    return Effect.gen(this, function* () {
      const { pacer } = this.transport
      if (!this.preview.isOver && !(yield* this.isClear())) return false
      yield* pacer.awaitBooking(this.request, () => !this.preview.isOver)
      const isCurrent = yield* write
      pacer.scheduler.release(this.#bookingId)
      return isCurrent
    })
  }
}
