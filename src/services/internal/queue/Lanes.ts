/** How a record gets from the transaction that stores it to the worker of its lane, in this process or another. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Ownership } from "../../Ownership.js"
import { State } from "../../State.js"
import type { Background } from "../runtime/Background.js"
import type { Lane } from "./Lane.js"
import type { Queue, QueueReader, QueueRecord } from "./Queue.js"
import { retryWhileUnavailable } from "./Retries.js"
import { type Served, serveQueue } from "./Serve.js"
import { isCommitted, type Transaction } from "./Transaction.js"
import { leaveWakeUp } from "./WakeUps.js"
import type { Worker } from "./Worker.js"

export interface Lanes<A> {
  /** Stores a record, and sees that its lane's owner gets to it. */
  readonly put: (tx: Transaction, record: A, previous?: A) => A
  /** Has a lane's owner look at the store again, once `tx` is committed. */
  readonly wake: (tx: Transaction, key: string) => void
  /** The lane is known to be empty, and is this process's to work. */
  readonly isIdle: (key: string) => boolean
  /** The same, but it asks the store about a lane that recovery may have yet to find. */
  readonly isEmpty: (key: string) => Effect.Effect<boolean>
  /** The lane, if it is this process's to work. One that was left in the store is opened, unless `most` are open already. */
  readonly open: (key: string, most: number) => Lane | undefined
  /** Opens the lanes of a prefix that the store has work for, if this process works the queue. */
  readonly recover: (prefix: string) => void
  /** The lanes that this process is working. */
  readonly active: () => ReadonlyMap<string, Lane>
  /** Works the lanes, starting with what the store already holds. Closing the scope drains them. */
  readonly serve: (worker: Worker<A>) => Effect.Effect<void, never, Background | Scope.Scope>
  /** Drains them now, while the scope is still open. */
  readonly drain: Effect.Effect<void>
}

export const makeLanes = <A extends QueueRecord>(
  queue: Queue<A>,
  reader: QueueReader<A>
): Effect.Effect<Lanes<A>, never, State | Ownership> =>
  Effect.gen(function* () {
    const state = yield* State
    const ownership = yield* Ownership
    /** Undefined in a process that only stores work, and until `serve` is called. */
    let served: Served<A> | undefined
    /** How many commits that are under way will wake each lane. A new record must not overtake theirs. */
    const arriving = new Map<string, number>()
    /** Whether a transaction of the host's may have stored a record that this process has yet to hear of. */
    let hasOtherWriters = false

    const isIdle = (key: string) => served !== undefined && !arriving.has(key) && served.isIdle(key)

    const isEmpty: Lanes<A>["isEmpty"] = (key) => {
      const isQuiet = () => served !== undefined && !arriving.has(key) && served.isClosed(key)
      if (isIdle(key) || !isQuiet()) return Effect.succeed(isQuiet())
      return Effect.match(state.store.depth(queue.table, key), {
        onSuccess: (depth) => depth === 0 && isQuiet(),
        onFailure: () => false
      })
    }

    const open: Lanes<A>["open"] = (key, most) => {
      const pool = served?.pool
      return pool && (pool.lanes.get(key) ?? (pool.lanes.size < most ? pool.wake(key) : undefined))
    }

    const wakeHere = (tx: Transaction, key: string) => {
      arriving.set(key, (arriving.get(key) ?? 0) + 1)
      tx.onSettled(() => {
        const others = (arriving.get(key) ?? 1) - 1
        if (others > 0) arriving.set(key, others)
        else arriving.delete(key)
        served?.wake(key)
      })
    }

    const wake: Lanes<A>["wake"] = (tx, key) => {
      // Whoever takes the lease after this commit finds the work by itself. Had it been taken before, the commit fails.
      if (tx.assume(ownership.lease(key, queue.table))) return wakeHere(tx, key)
      hasOtherWriters ||= tx.joined
      leaveWakeUp(tx, queue.table, key)
      tx.onSettled(() => (tx.joined ? served?.lookForWakeUps() : ownership.nudge(key, queue.table)))
    }

    const hasOneRecord = (key: string) =>
      Effect.map(retryWhileUnavailable(state.store.depth(queue.table, key)), (depth) => depth === 1)

    /** The short way into an idle lane: the record is stored as begun, and its worker starts without reading it. */
    const putFirst = (tx: Transaction, { pool, wake }: Served<A>, lane: Lane, record: A, previous: A | undefined) => {
      const claimed = pool.claim(record, tx.now)
      const stored = tx.put(queue, claimed ?? record, previous)
      tx.onSettled((outcome) => {
        if (isCommitted(outcome)) {
          // If the commit took long or others came meanwhile, they may have stored records ahead of this one.
          const isAlone = outcome === "committed" && !lane.isStale
          const confirm = ownership.isShared ? hasOneRecord(lane.key) : undefined
          return pool.start(lane, { record: isAlone ? stored : undefined, confirm, claimedId: claimed?.id })
        }
        pool.close(lane)
        lane.markPaused()
        if (lane.isStale || outcome === "unknown") wake(lane.key)
      })
      return stored
    }

    const put: Lanes<A>["put"] = (tx, record, previous) => {
      const key = queue.lane(record)
      const isQueued = queue.stage(record) === "queued"
      if (served && isQueued && !hasOtherWriters && isIdle(key) && !served.defer(key)) {
        const lane = tx.assume(ownership.lease(key, queue.table)) ? served.pool.open(key) : undefined
        if (lane) return putFirst(tx, served, lane, record, previous)
      }
      if (isQueued || (previous && queue.stage(previous) === "queued")) wake(tx, key)
      return tx.put(queue, record, previous)
    }

    return {
      put,
      wake,
      isIdle,
      isEmpty,
      open,
      recover: (prefix) => served?.recover(prefix),
      active: () => served?.pool.lanes ?? new Map(),
      drain: Effect.suspend(() => served?.pool.drain ?? Effect.void),
      serve: (worker) =>
        serveQueue(queue, reader, worker).pipe(
          Effect.provideService(State, state),
          Effect.provideService(Ownership, ownership),
          Effect.map((started) => void (served = started))
        )
    }
  })
