/** Starts a queue's worker, with the three ways in which it learns of work that this process did not just store. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Ownership } from "../../Ownership.js"
import { State } from "../../State.js"
import { type Background, runOnDemand } from "../runtime/Background.js"
import { type LanePool, makeLanePool } from "./LanePool.js"
import type { Queue, QueueReader, QueueRecord } from "./Queue.js"
import { makeRecovery } from "./Recovery.js"
import { retryWhileUnavailable } from "./Retries.js"
import { takeWakeUps } from "./WakeUps.js"
import type { Worker } from "./Worker.js"

/** A queue that has a worker in this process. */
export interface Served<A> {
  readonly pool: LanePool<A>
  /** Opens a lane or tells it of a change, unless it is better left in the store for now. */
  readonly wake: (key: string) => void
  /** The lane is known to be empty, and is this process's to work. */
  readonly isIdle: (key: string) => boolean
  /** The lane is this process's to work, and is not open. The store may still have work for it. */
  readonly isClosed: (key: string) => boolean
  /** True if the lane has just been left in the store, because it could only wait. */
  readonly defer: (key: string) => boolean
  /** Opens the lanes of a prefix that the store has work for. */
  readonly recover: (prefix: string) => void
  /** Looks for wake-ups in the store now, and not only at the next poll. */
  readonly lookForWakeUps: () => void
}

/** With this many lanes open, one that could only wait is left in the store, where it costs no memory and no timer. */
const manyLanes = 1024

export const serveQueue = <A extends QueueRecord>(
  queue: Queue<A>,
  reader: QueueReader<A>,
  worker: Worker<A>
): Effect.Effect<Served<A>, never, State | Ownership | Background | Scope.Scope> =>
  Effect.gen(function* () {
    const state = yield* State
    const ownership = yield* Ownership
    const pool = yield* makeLanePool(queue.table, reader, worker)

    // First, what the store already holds.
    const recovery = yield* makeRecovery(worker, {
      page: (prefix, after, limit) => retryWhileUnavailable(state.store.lanes(queue.table, prefix, after, limit)),
      wake: (key) => (pool.isServing() || pool.lanes.has(key) ? pool.wake(key) : undefined)
    })
    const defer = (key: string) => pool.lanes.size >= manyLanes && recovery.deferIfHeld(key)
    const wake = (key: string) => {
      if (pool.lanes.has(key) || !defer(key)) pool.wake(key)
    }

    // Second, what other processes store. What they stored while no gateway ran must not all open at once.
    const wakeGently = (key: string) => {
      const isLeft = pool.lanes.size >= worker.width && !pool.lanes.has(key) && recovery.leaveToPass(key)
      if (!isLeft) wake(key)
    }
    const isOurs = (key: string) =>
      pool.lanes.get(key)?.kept !== undefined || ownership.lease(key, queue.table) !== undefined
    const taker = { isOurs, wake: wakeGently, ownLease: ownership.ownLease, ended: ownership.ended }
    const lookForWakeUps = yield* runOnDemand(Effect.ignore(takeWakeUps(state, queue.table, taker)))
    yield* state.store.watch(lookForWakeUps)
    yield* ownership.onNudge(queue.table, lookForWakeUps)

    // Third, what comes and goes with a lease.
    yield* ownership.onChange(() => {
      pool.stopLost()
      recovery.restart()
    })
    recovery.restart()

    // This runs first at shutdown, so that a turn still hears of an approval or a cancel that another process stores.
    yield* Effect.addFinalizer(() => pool.drain)

    const isClosed = (key: string) => !pool.lanes.has(key) && isOurs(key)
    const isIdle = (key: string) => isClosed(key) && !recovery.isDue(key)
    return { pool, wake, isIdle, isClosed, defer, lookForWakeUps, recover: recovery.recover }
  })
