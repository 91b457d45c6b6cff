import * as Effect from "effect/Effect"
import type { Priority } from "../../../schema/delivery/Priority.js"
import type { MessageTarget } from "../../../schema/Message.js"
import { type CallRequest, isOptional, type Scheduler } from "./Scheduler.js"
import type { Delay, Throttle } from "./Throttle.js"

/** A hold can end early, and a caller can lose interest, so a call that is not stored looks again this often. */
const lookAgainMs = 1000

/** With this many messages in line, one more chat could only wait. */
const longLine = 256

/** What every call to a platform goes through: the waits that the platform has imposed, and then its published rates. */
export class Pacer {
  constructor(
    private readonly throttle: Throttle,
    readonly scheduler: Scheduler,
    private readonly now: () => number
  ) {}

  /** Whether one more chat could only wait. */
  get isBusy(): boolean {
    return this.scheduler.backlog >= longLine || this.throttle.isBusy(this.now())
  }

  /** Why a request cannot even join the line yet. A booking that it has is then given up. */
  delay(request: CallRequest, now: number): Delay | undefined {
    // A call that could be left out is never the trial of an outage.
    const isLeftOut = this.throttle.outage !== undefined && isOptional(request.priority)
    const imposed = isLeftOut ? { until: now + lookAgainMs } : this.throttle.delay(request.target, now)
    if (imposed) this.scheduler.release(request.id)
    const until = imposed ? undefined : this.scheduler.chatBusyUntil(request, now)
    return until === undefined ? imposed : { until }
  }

  /** Books a place for a call that can be made now. It is also true if the line has booked one for it. */
  book(request: CallRequest, now: number): boolean {
    const isBooked = this.delay(request, now) === undefined && this.scheduler.book(request)
    if (isBooked) this.throttle.noteTrial(now)
    return isBooked
  }

  /** Waits until a request is booked. False if it stopped being wanted first. */
  awaitBooking(request: CallRequest, isWanted: () => boolean): Effect.Effect<boolean> {
    const inLine = Effect.async<void>((resume) => Effect.sync(this.scheduler.join(request, () => resume(Effect.void))))
    const attempt: Effect.Effect<boolean> = Effect.suspend(() => {
      if (!isWanted()) {
        this.scheduler.release(request.id)
        return Effect.succeed(false)
      }
      const now = this.now()
      if (this.book(request, now)) return Effect.succeed(true)
      const delay = this.delay(request, now)
      return Effect.zipRight(delay ? Effect.sleep(Math.min(delay.until - now, lookAgainMs)) : inLine, attempt)
    })
    return attempt
  }

  /**
   * Gives a booked call, which must then be run at once. It gives undefined if the platform has told us to wait since
   * the booking, or if the rates no longer have room.
   */
  start<A, E>(request: CallRequest, call: Effect.Effect<A, E>): Effect.Effect<A, E> | undefined {
    if (this.throttle.held(request.target.id, this.now())) {
      this.scheduler.release(request.id)
      return undefined
    }
    if (!this.scheduler.hasRates) return call
    const end = this.scheduler.start(request)
    return end && Effect.ensuring(call, Effect.sync(end))
  }

  /** Makes a call that is not stored, once it is its turn. Undefined if it stopped being wanted first. */
  inTurn<A, E>(
    { target, priority }: { readonly target: MessageTarget; readonly priority: Priority },
    isWanted: () => boolean,
    call: Effect.Effect<A, E>
  ): Effect.Effect<A | undefined, E> {
    const request = { id: Symbol(), target, priority }
    const attempt: Effect.Effect<A | undefined, E> = Effect.flatMap(this.awaitBooking(request, isWanted), (isBooked) =>
      isBooked ? (this.start(request, call) ?? attempt) : Effect.succeed(undefined)
    )
    return attempt
  }
}
