/** Bounds how many turns run at once, and lets a suspect one run alone so that a crash is blamed on the right message. */

import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { FairQueue } from "../../services/internal/runtime/FairQueue.js"
import { Timers } from "../../services/internal/runtime/Timers.js"

/** Whose a turn is. Channels take turns at the places, and so do the senders within a channel. */
export type TurnOwner = readonly [channel: string, sender: string]

export interface TurnLimit {
  /** Whether a suspect is running alone, or waiting to. */
  readonly hasSuspect: () => boolean
  /** Runs a turn once there is room. One that is claimed already counts as begun, so it does not wait for a suspect. */
  readonly run: <A, E>(turn: Effect.Effect<A, E>, owner: TurnOwner, isClaimed: boolean) => Effect.Effect<A, E>
  readonly runAlone: <A, E>(turn: Effect.Effect<A, E>) => Effect.Effect<A, E>
}

/** How long a turn that is to run alone waits for the others, and they for it. */
const patienceMs = 30_000

export const makeTurnLimit: (capacity: () => number) => Effect.Effect<TurnLimit, never, Timers> = Effect.fnUntraced(
  function* (capacity) {
    const timers = yield* Timers
    const oneSuspect = yield* Effect.makeSemaphore(1)
    const noSuspect = yield* Effect.makeLatch(true)
    const noTurns = yield* Effect.makeLatch(true)
    /** The turns that wait for a place. A semaphore would wake them all at each release. */
    const line = new FairQueue<Deferred.Deferred<void>>()
    let running = 0
    let suspects = 0

    /** Free places go straight to the next in line. */
    const leave = () => {
      running--
      for (let next; running < capacity() && (next = line.take()); ) {
        running++
        Deferred.unsafeDone(next, Exit.void)
      }
      if (running === 0) noTurns.unsafeOpen()
    }

    const waitInLine = (owner: TurnOwner) =>
      Effect.flatMap(Deferred.make<void>(), (place) => {
        line.add(owner, place)
        return Effect.onInterrupt(Effect.interruptible(Deferred.await(place)), () =>
          Effect.sync(() => line.delete(owner, place) || leave())
        )
      })

    const inPlace = <A, E>(turn: Effect.Effect<A, E>, owner: TurnOwner) =>
      Effect.uninterruptibleMask((restore) => {
        const run = Effect.flatMap(Effect.exit(restore(turn)), (exit) => {
          leave()
          return exit
        })
        if (running >= capacity()) return Effect.zipRight(waitInLine(owner), run)
        running++
        noTurns.unsafeClose()
        return run
      })

    const patiently = (wait: Effect.Effect<void>) => Effect.ignore(timers.timeout(wait, patienceMs, () => "late"))

    return {
      hasSuspect: () => suspects > 0,
      run: (turn, owner, isClaimed) =>
        suspects > 0 && !isClaimed
          ? Effect.zipRight(patiently(noSuspect.await), inPlace(turn, owner))
          : inPlace(turn, owner),
      runAlone: (turn) =>
        Effect.acquireUseRelease(
          Effect.suspend(() => (suspects++ === 0 ? noSuspect.close : Effect.void)),
          () => oneSuspect.withPermits(1)(Effect.zipRight(patiently(noTurns.await), turn)),
          () => Effect.suspend(() => (--suspects === 0 ? noSuspect.open : Effect.void))
        )
    }
  }
)
