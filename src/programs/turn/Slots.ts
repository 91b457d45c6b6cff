import * as Effect from "effect/Effect"
import * as CleanUp from "../../services/CleanUp.js"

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
    if (isClaimed || (this.isFree && this.#waiting.size === 0)) return this.#inRoom(turn)
    return Effect.flatMap(Effect.ignore(Effect.timeout(this.#open.await, patience)), () => this.#inRoom(turn))
  }

  runAlone<A, E>(turn: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.acquireUseRelease(
      Effect.suspend(() => (this.#alone++ === 0 ? this.#open.close : Effect.void)),
      () =>
        this.#oneAtATime.withPermits(1)(
          Effect.zipRight(
            Effect.ignore(Effect.timeout(this.#empty.await, patience)),
            CleanUp.ensuring(() => this.#enter(turn))
          )
        ),
      () => Effect.suspend(() => (--this.#alone === 0 ? this.#open.open : Effect.void))
    )
  }

  /** The place that a waiter was woken for may be taken before it runs, so it looks again. */
  #inRoom<A, E>(turn: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return CleanUp.ensuring(() =>
      this.#running < this.capacity
        ? this.#enter(turn)
        : [Effect.flatMap(this.#room, () => this.#inRoom(turn)), () => {}]
    )
  }

  readonly #room = Effect.async<void>((resume) => {
    if (this.#running < this.capacity) return resume(Effect.void)
    const waiter = () => resume(Effect.void)
    this.#waiting.add(waiter)
    return Effect.sync(() => this.#waiting.delete(waiter))
  })

  #enter<A, E>(turn: Effect.Effect<A, E>): readonly [Effect.Effect<A, E>, () => void] {
    if (this.#running++ === 0) this.#empty.unsafeClose()
    return [turn, this.#leave]
  }

  readonly #leave = () => {
    if (--this.#running === 0) this.#empty.unsafeOpen()
    if (this.#waiting.size === 0 || this.#running >= this.capacity) return
    const [next] = this.#waiting
    if (next && this.#waiting.delete(next)) next()
  }
}
