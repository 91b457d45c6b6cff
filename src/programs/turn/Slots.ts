import * as Effect from "effect/Effect"

/** How long a turn that is to run alone waits for the others, and they for it. */
const patience = "30 seconds"

/** Bounds how many turns run at once, and lets a suspect one run alone so that a crash is blamed on the right message. */
export class Slots {
  #running = 0
  #alone = 0
  readonly #waiting = new Set<() => void>()
  readonly #oneAtATime = Effect.unsafeMakeSemaphore(1)
  readonly #empty = Effect.unsafeMakeLatch(true)
  readonly #open = Effect.unsafeMakeLatch(true)

  constructor(private readonly capacity: number) {}

  get isFree(): boolean {
    return this.#running < this.capacity && this.#alone === 0
  }

  /** `isClaimed`: the turn was counted as begun when there was room, and waits only if that is gone. */
  run<A, E>(turn: Effect.Effect<A, E>, isClaimed: boolean): Effect.Effect<A, E> {
    return Effect.suspend(() => {
      if (isClaimed || (this.isFree && this.#waiting.size === 0)) return this.#inRoom(turn)
      return Effect.flatMap(Effect.ignore(Effect.timeout(this.#open.await, patience)), () => this.#inRoom(turn))
    })
  }

  runAlone<A, E>(turn: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.acquireUseRelease(
      Effect.suspend(() => (this.#alone++ === 0 ? this.#open.close : Effect.void)),
      () =>
        this.#oneAtATime.withPermits(1)(
          Effect.flatMap(Effect.ignore(Effect.timeout(this.#empty.await, patience)), () => this.#counted(turn))
        ),
      () => Effect.suspend(() => (--this.#alone === 0 ? this.#open.open : Effect.void))
    )
  }

  /** The place that a waiter was woken for may be taken before it runs, so it looks again. */
  #inRoom<A, E>(turn: Effect.Effect<A, E>): Effect.Effect<A, E> {
    if (this.#running < this.capacity) return this.#counted(turn)
    const room = Effect.async<void>((resume) => {
      if (this.#running < this.capacity) return resume(Effect.void)
      const waiter = () => resume(Effect.void)
      this.#waiting.add(waiter)
      return Effect.sync(() => this.#waiting.delete(waiter))
    })
    return Effect.flatMap(room, () => this.#inRoom(turn))
  }

  #counted<A, E>(turn: Effect.Effect<A, E>): Effect.Effect<A, E> {
    if (this.#running++ === 0) this.#empty.unsafeClose()
    return Effect.ensuring(
      turn,
      Effect.sync(() => {
        if (--this.#running === 0) this.#empty.unsafeOpen()
        const [next] = this.#waiting
        if (next && this.#running < this.capacity && this.#waiting.delete(next)) next()
      })
    )
  }
}
