import * as Effect from "effect/Effect"

/** Runs effects one at a time for each key. A key that nobody is using costs nothing. */
export class KeyedLock {
  readonly #inUse = new Map<string, { readonly semaphore: Effect.Semaphore; users: number }>()

  keys(): Iterable<string> {
    return this.#inUse.keys()
  }

  /** Only the wait can be interrupted, so that a change is never left half made. */
  run<A, E>(key: string, effect: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.acquireUseRelease(
      Effect.sync(() => {
        const entry = this.#inUse.get(key) ?? { semaphore: Effect.unsafeMakeSemaphore(1), users: 0 }
        this.#inUse.set(key, entry)
        entry.users++
        return entry
      }),
      ({ semaphore }) => semaphore.withPermits(1)(Effect.uninterruptible(effect)),
      (entry) => Effect.sync(() => --entry.users === 0 && this.#inUse.delete(key))
    )
  }
}
