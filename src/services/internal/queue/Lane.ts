import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Lease } from "../../../schema/Store.js"

/** One session or conversation, while this process has work for it. One fiber works it, which is what keeps order. */
export class Lane {
  /** How often someone other than its worker has changed the lane's records. */
  changes = 0
  /** It is waiting with nothing under way, so it can be stopped without harm. */
  isResting = false
  /** Recovery sets this, to hear when the lane first rests or ends. */
  hasPaused: Effect.Latch | undefined
  /** Set once its key has moved to another node, to hear when the lane rests or ends. It then begins nothing new. */
  kept: Effect.Latch | undefined
  #changesWhenRead = 0
  #isSignalled = false
  #resumeWorker: ((effect: Effect.Effect<void>) => void) | undefined

  constructor(
    readonly key: string,
    readonly lease: Lease,
    /** Opened whenever any lane of its queue rests or ends. */
    private readonly anyPaused: Effect.Latch
  ) {}

  /** Whether the lane's records have changed since its worker read them. */
  get isStale(): boolean {
    return this.changes > this.#changesWhenRead
  }

  /** Its worker calls this just before it reads the lane. */
  markRead(): void {
    this.#changesWhenRead = this.changes
  }

  /** Tells the worker that the lane's records have changed. */
  markChanged(): void {
    this.changes++
    this.signal()
  }

  /** Ends the worker's current wait, or else its next one. */
  signal(): void {
    const resume = this.#resumeWorker
    this.#resumeWorker = undefined
    this.#isSignalled = resume === undefined
    resume?.(Effect.void)
  }

  get nextSignal(): Effect.Effect<void> {
    return Effect.async((resume) => {
      this.#resumeWorker = resume
      if (this.#isSignalled) this.signal()
    })
  }

  /** Waits for `ms`, or for a signal. */
  rest(ms: number): Effect.Effect<void> {
    const startTimer = Effect.fork(
      Effect.interruptible(
        Effect.delay(
          Effect.sync(() => this.signal()),
          ms
        )
      )
    )
    return Effect.acquireUseRelease(
      startTimer,
      () => {
        this.isResting = true
        this.markPaused()
        return this.nextSignal
      },
      (timer) => {
        this.isResting = false
        return Fiber.interruptFork(timer)
      }
    )
  }

  /** The lane counts as resting from now until the effect that this gives is run, as when a turn waits for a place. */
  restUntil<A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E> {
    this.isResting = true
    return Effect.suspend(() => {
      this.isResting = false
      return work
    })
  }

  markPaused(): void {
    this.hasPaused?.unsafeOpen()
    this.kept?.unsafeOpen()
    this.anyPaused.unsafeOpen()
  }
}
