import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"

import type * as Scope from "effect/Scope"
import { StoreError } from "../schema/Failure.js"
import { makeCrew } from "./Crew.js"
import { Lane } from "./Lane.js"
import { Limits } from "./Limits.js"
import { Ownership } from "./Ownership.js"
import { makeRecovery, type Recovery, type RecoveryPolicy } from "./Recovery.js"
import { State } from "./State.js"
import type { Queue, QueueReader, QueueRecord } from "./state/Queue.js"
import { insist } from "./state/Retries.js"
import type { Lease } from "./state/Store.js"
import type { Transaction } from "./state/Transaction.js"
import { leaveWakeUp, takeWakeUps } from "./WakeUps.js"

export interface Worker<A> extends RecoveryPolicy {
  /**
   * Deals with the records at the front of a lane, and says how many it finished. Zero has the lane read again.
   * `isClaimed`: the first one comes straight from the commit that claimed it, and not from a crash.
   */
  readonly work: (lane: Lane, front: NonEmptyReadonlyArray<A>, isClaimed: boolean) => Effect.Effect<number, StoreError>
  /** A new record for an idle lane can be stored as already begun, which saves a commit. */
  readonly claim: (record: A, now: number) => A | undefined
  /** How many records of a lane are held in memory at once. */
  readonly pageSize: number
  /** Whether shutdown lets a lane go on to its next record. */
  readonly drainsQueue: boolean
}

export interface Lanes<A> {
  /** Stores a record, and sees that its lane's owner gets to it. */
  readonly put: (tx: Transaction, record: A, previous?: A) => A
  /** Has a lane's owner look at the store again, once `tx` is committed. */
  readonly wake: (tx: Transaction, key: string) => void
  /** The lane is known to be empty, and is this process's to work. */
  readonly isIdle: (key: string) => boolean
  readonly active: ReadonlyMap<string, Lane>
  /** Works the lanes, starting with what the store already holds. Closing the scope drains them. */
  readonly serve: (worker: Worker<A>) => Effect.Effect<void, never, Scope.Scope>
}

/** With this many lanes open, one that could only wait is left in the store, where it costs no memory and no timer. */
const crowd = 1024

/** Tests with a frozen clock must still be able to close their scope. */
const realSleep = (ms: number): Effect.Effect<void> =>
  Effect.async((resume) => {
    const timer = setTimeout(resume, ms, Effect.void)
    return Effect.sync(() => clearTimeout(timer))
  })

export const makeLanes = <A extends QueueRecord>(
  queue: Queue<A>,
  reader: QueueReader<A>
): Effect.Effect<Lanes<A>, never, State | Ownership> =>
  Effect.gen(function* () {
    const state = yield* State
    const ownership = yield* Ownership
    const limits = yield* Limits
    const active = new Map<string, Lane>()
    const working = new Set<Lane>()
    /** How many commits that are under way will wake each lane. A new record must not overtake theirs. */
    const arriving = new Map<string, number>()
    let recovery: Recovery | undefined
    let start: ((lane: Lane, first?: A, claimedId?: string) => void) | undefined
    let claim: Worker<A>["claim"] | undefined
    /** Whether a lane may hold a record that this process has yet to hear of, which a new one must not overtake. */
    let hasOtherWriters = ownership.isShared
    let paused = () => {}
    let notice = () => {}

    const open = (key: string): Lane | undefined => {
      const lease = start && ownership.lease(key)
      const lane = lease && new Lane(key, lease, () => paused())
      if (lane) active.set(key, lane)
      return lane
    }

    const isPutOff = (key: string) => active.size >= crowd && recovery?.putOff(key) === true

    /** `onPause` is recovery's, whose lanes are not put off again. */
    const wakeNow = (key: string, onPause?: () => void): boolean => {
      const running = active.get(key)
      running?.wake()
      const lane = running || (!onPause && isPutOff(key)) ? undefined : open(key)
      if (lane && onPause) lane.onPause = onPause
      if (lane) start?.(lane)
      return lane !== undefined
    }

    const isIdle = (key: string) =>
      !active.has(key) && !arriving.has(key) && recovery?.isDue(key) === false && ownership.lease(key) !== undefined

    const wakeOnceSettled = (tx: Transaction, key: string) => {
      arriving.set(key, (arriving.get(key) ?? 0) + 1)
      tx.onSettled(() => {
        const others = (arriving.get(key) ?? 1) - 1
        if (others > 0) arriving.set(key, others)
        else arriving.delete(key)
        wakeNow(key)
      })
    }

    const wake: Lanes<A>["wake"] = (tx, key) => {
      // Whoever takes the lease after this commit finds the work by itself. Had it been taken before, the commit fails.
      if (tx.assume(ownership.lease(key))) return wakeOnceSettled(tx, key)
      hasOtherWriters ||= tx.joined
      leaveWakeUp(tx, queue.table, key)
      tx.onSettled(() => (tx.joined ? notice() : ownership.nudge(key)))
    }

    const put: Lanes<A>["put"] = (tx, record, previous) => {
      const key = queue.lane(record)
      const isQueued = queue.shelf(record) === "queued"
      const mayBegin = isQueued && !hasOtherWriters && isIdle(key) && !isPutOff(key)
      const lane = mayBegin && tx.assume(ownership.lease(key)) ? open(key) : undefined
      if (lane === undefined) {
        if (isQueued || (previous && queue.shelf(previous) === "queued")) wake(tx, key)
        return tx.put(queue, record, previous)
      }
      const claimed = claim?.(record, tx.now)
      const stored = tx.put(queue, claimed ?? record, previous)
      tx.onSettled((committed) => {
        // Other records may have been stored ahead of this one while its transaction was under way.
        if (committed && start) return start(lane, tx.wasInDoubt || lane.isStale ? undefined : stored, claimed?.id)
        active.delete(key)
        // After a conflict nothing was written, and the body is about to run again.
        if (lane.isStale || !tx.metConflict) wakeNow(key)
      })
      return stored
    }

    const serve = Effect.fnUntraced(function* (worker: Worker<A>) {
      const crew = yield* makeCrew
      let isDraining = false
      const leaving = new WeakSet<Lease>()

      const drive = Effect.fnUntraced(function* (lane: Lane, first: A | undefined, claimedId: string | undefined) {
        let front: ReadonlyArray<A> = first ? [first] : []
        let mayHaveMore = first === undefined
        while (claimedId !== undefined || ((worker.drainsQueue || !isDraining) && !leaving.has(lane.lease))) {
          if (Arr.isNonEmptyReadonlyArray(front)) {
            const isClaimed = front[0].id === claimedId
            const finished = yield* worker.work(lane, front, isClaimed)
            if (isClaimed || !front.some(({ id }) => id === claimedId)) claimedId = undefined
            mayHaveMore ||= finished === 0
            front = finished === 0 ? [] : front.slice(finished)
          } else if (mayHaveMore || lane.isStale) {
            lane.isStale = false
            front = yield* insist(reader.lane(lane.key, worker.pageSize))
            mayHaveMore = front.length === worker.pageSize
          } else break
        }
        // In the same step as the last look at `isStale`, so that no wake-up falls between the two.
        if (active.get(lane.key) === lane) active.delete(lane.key)
      })

      const survive = (lane: Lane, first?: A, claimedId?: string): Effect.Effect<unknown> =>
        Effect.catchAllCause(drive(lane, first, claimedId), (cause) => {
          const error = Cause.squash(cause)
          if (error instanceof StoreError && error.reason === "fenced")
            return Effect.sync(() => ownership.ended(lane.lease))
          return Effect.logError(`Work on ${lane.key} stopped, and starts again in a minute`, cause).pipe(
            Effect.zipRight(lane.rest(60_000)),
            Effect.flatMap(() => survive(lane))
          )
        })

      start = (lane, first, claimedId) => {
        working.add(lane)
        lane.interrupt = crew.run(survive(lane, first, claimedId), () => {
          working.delete(lane)
          lane.interrupt = undefined
          if (active.get(lane.key) === lane) active.delete(lane.key)
          lane.pause()
        })
      }
      claim = (record, now) => (isDraining && !worker.drainsQueue ? undefined : worker.claim(record, now))

      const until = (isOver: () => boolean) =>
        Effect.async<void>((resume) => {
          paused = () => isOver() && resume(Effect.void)
          paused()
        })
      const drained = until(() => [...active.values()].every((lane) => lane.isResting))
      yield* Effect.addFinalizer(() =>
        Effect.suspend(() => {
          isDraining = true
          const waits = [drained, Effect.sleep(limits.drainMs), realSleep(limits.drainMs)]
          return Effect.interruptible(Effect.raceAll(waits)).pipe(
            Effect.fork,
            Effect.flatMap(Fiber.await),
            Effect.flatMap(() => {
              start = undefined
              for (const lane of working) lane.interrupt?.()
              return until(() => working.size === 0)
            })
          )
        })
      )

      const fork = yield* FiberSet.makeRuntime()
      const ownRecovery = yield* makeRecovery(worker, {
        page: (prefix, after, limit) => insist(state.store.lanes(queue.table, prefix, after, limit)),
        wake: wakeNow
      })
      const recover = () => {
        for (const lane of working) {
          if (ownership.lease(lane.key)?.epoch === lane.lease.epoch) continue
          active.delete(lane.key)
          lane.interrupt?.()
        }
        recovery = ownRecovery
        recovery.restart()
      }

      const handOver = Effect.fnUntraced(function* (lease: Lease) {
        leaving.add(lease)
        const isBusy = () => [...active.values()].some((lane) => lane.lease === lease && !lane.isResting)
        for (let waited = 0; waited < limits.drainMs && isBusy(); waited += 50) yield* Effect.sleep(50)
      })

      const noticed = Effect.unsafeMakeLatch()
      notice = () => noticed.unsafeOpen()
      // What others stored while no gateway ran has a wake-up each. They must not all open at once.
      const woken = (key: string) =>
        (active.size >= worker.width && !active.has(key) && recovery?.takeOn(key)) || wakeNow(key)
      const look = Effect.ignore(takeWakeUps(state, ownership, queue.table, woken))
      fork(Effect.forever(Effect.all([noticed.await, noticed.close, look])))

      yield* state.store.watch(notice)
      yield* ownership.onNudge(notice)
      yield* ownership.onHandOver(handOver)
      yield* ownership.onChange(recover)
      recover()
    })

    return { put, wake, isIdle, active, serve }
  })
