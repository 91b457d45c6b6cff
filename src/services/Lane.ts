import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type { Lease } from "./state/Store.js"

/** One session or conversation, while this process has work for it. One fiber works it, which is what keeps order. */
export class Lane {
  /** Someone else has changed the lane's records since they were read. */
  isStale = false
  /** How often that has happened. */
  wakes = 0
  /** It is waiting for a time, so neither shutdown nor recovery waits for it. */
  isResting = false
  /** Runs when it first rests, or ends. */
  onPause: (() => void) | undefined
  /** Set while a fiber works it. */
  interrupt: (() => void) | undefined
  #rung = false
  #resume: (() => void) | undefined

  constructor(
    readonly key: string,
    readonly lease: Lease,
    private readonly paused: () => void
  ) {}

  wake(): void {
    this.isStale = true
    this.wakes++
    this.ring()
  }

  ring(): void {
    const resume = this.#resume
    this.#resume = undefined
    if (resume === undefined) this.#rung = true
    else resume()
  }

  /** Waits for `ring`, unless it has rung since the last wait. */
  bell(): Effect.Effect<void> {
    return Effect.async((resume) => {
      if (this.#rung) resume(Effect.void)
      else this.#resume = () => resume(Effect.void)
      this.#rung = false
    })
  }

  /** Waits for `ms`, or for the bell. */
  rest(ms: number): Effect.Effect<void> {
    // Not a race: a fiber that is interrupted while it sets one up waits for ever for racers that never started.
    const timer = Effect.forkDaemon(Effect.interruptible(Effect.map(Effect.sleep(ms), () => this.ring())))
    return Effect.acquireUseRelease(
      timer,
      () => {
        this.isResting = true
        this.pause()
        return this.bell()
      },
      (fiber) =>
        Effect.sync(() => {
          fiber.unsafeInterruptAsFork(FiberId.none)
          this.#resume = undefined
          this.isResting = false
        })
    )
  }

  pause(): void {
    this.onPause?.()
    this.onPause = undefined
    this.paused()
  }
}
