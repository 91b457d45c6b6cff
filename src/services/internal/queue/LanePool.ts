/** The lanes of one queue that this process is working, each on a fiber of its own. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberMap from "effect/FiberMap"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { Limits } from "../../Limits.js"
import { type BusyLane, Ownership } from "../../Ownership.js"
import type { Lease, Table } from "../../Store.js"
import { Background, waitAtShutdown } from "../runtime/Background.js"
import { Lane } from "./Lane.js"
import type { QueueReader, QueueRecord } from "./Queue.js"
import { isFenced, retryWhileUnavailable } from "./Retries.js"
import { type LaneControl, type Opening, type Worker, workLane } from "./Worker.js"

export interface LanePool<A> {
  readonly lanes: ReadonlyMap<string, Lane>
  /** Reserves a lane for a commit that is under way. Undefined if the lane is not this process's to work. */
  readonly open: (key: string) => Lane | undefined
  /** Starts the fiber of a lane that `open` has reserved. */
  readonly start: (lane: Lane, opening?: Opening<A>) => void
  readonly close: (lane: Lane) => void
  /** Has a lane read from the store: by its fiber if it has one, and otherwise by a new one. */
  readonly wake: (key: string) => Lane | undefined
  /** The worker's `claim`, until shutdown begins. */
  readonly claim: Worker<A>["claim"]
  /** Stops the lanes whose leases have ended. */
  readonly stopLost: () => void
  /** False once shutdown has begun. */
  readonly isServing: () => boolean
  /** Begins the shutdown, and gives the lanes `drainMs` to finish. Running it again only waits for the first run. */
  readonly drain: Effect.Effect<void>
}

/** A send usually ends within this time, and may need a connection that moves with its key. */
const lingerMs = 250

/** Closing the scope interrupts the lanes. */
export const makeLanePool = <A extends QueueRecord>(
  table: Table,
  reader: QueueReader<A>,
  worker: Worker<A>
): Effect.Effect<LanePool<A>, never, Ownership | Background | Scope.Scope> =>
  Effect.gen(function* () {
    const ownership = yield* Ownership
    const background = yield* Background
    const limits = yield* Limits
    const lanes = new Map<string, Lane>()
    // A key that moves while its lane is being interrupted must wait for that, so this ends after the fibers do.
    yield* ownership.onHandOver((lease) => Effect.suspend(() => handOver(lease)))
    const fibers = yield* FiberMap.make<Lane>()
    const anyPaused = Effect.unsafeMakeLatch()
    const leaving = new WeakSet<Lease>()
    let phase: "serving" | "draining" | "stopped" = "serving"

    const takesWork = () => phase === "serving" || (phase === "draining" && worker.drainsQueue)

    const control: LaneControl<A> = {
      read: (lane) => retryWhileUnavailable(reader.lane(lane.key, worker.pageSize)),
      mayGoOn: (lane) => takesWork() && lane.kept === undefined,
      close: (lane) => {
        if (lanes.get(lane.key) === lane) lanes.delete(lane.key)
      }
    }

    const keepWorking = (lane: Lane, opening: Opening<A>): Effect.Effect<void> =>
      Effect.catchAllCause(workLane(worker, control, lane, opening), (cause) => {
        if (isFenced(Cause.squash(cause))) return Effect.sync(() => ownership.ended(lane.lease))
        return Effect.logError(`Work on ${lane.key} stopped, and starts again in a minute`, cause).pipe(
          Effect.zipRight(lane.rest(60_000)),
          Effect.flatMap(() => keepWorking(lane, {}))
        )
      })

    const open: LanePool<A>["open"] = (key) => {
      const lease = phase === "stopped" ? undefined : ownership.lease(key, table)
      const ownLease = lease && !leaving.has(lease) ? ownership.ownLease() : undefined
      const lane = ownLease && new Lane(key, ownLease, anyPaused)
      if (lane) lanes.set(key, lane)
      return lane
    }

    const start: LanePool<A>["start"] = (lane, opening = {}) => {
      if (phase === "stopped" || lanes.get(lane.key) !== lane) {
        control.close(lane)
        return lane.markPaused()
      }
      const fiber = background.fork(keepWorking(lane, opening))
      FiberMap.unsafeSet(fibers, lane, fiber)
      fiber.addObserver(() => {
        control.close(lane)
        lane.markPaused()
      })
    }

    const stop = (lane: Lane) => {
      control.close(lane)
      Option.getOrUndefined(FiberMap.unsafeGet(fibers, lane))?.unsafeInterruptAsFork(FiberId.none)
    }

    const isBusy = (lane: Lane) => lanes.get(lane.key) === lane && !lane.isResting

    const keep = (lane: Lane): BusyLane => {
      const paused = (lane.kept = Effect.unsafeMakeLatch())
      const done = Effect.gen(function* () {
        while (isBusy(lane)) yield* Effect.zipRight(paused.await, paused.close)
        const fiber = FiberMap.unsafeGet(fibers, lane)
        stop(lane)
        if (Option.isSome(fiber)) yield* Fiber.await(fiber.value)
      })
      return { table, key: lane.key, done }
    }

    const handOver = Effect.fnUntraced(function* (lease: Lease) {
      leaving.add(lease)
      const moving = [...lanes.values()].filter(({ key }) => ownership.lease(key, table) === lease)
      for (const lane of moving) if (lane.isResting) stop(lane)
      const kept = moving.filter(isBusy).map(keep)
      if (!worker.drainsQueue || kept.length === 0) return kept
      const ended = yield* Effect.timeoutOption(Effect.all(kept.map(({ done }) => done)), lingerMs)
      return Option.isSome(ended) ? [] : kept
    })

    const drained = Effect.gen(function* () {
      if (worker.awaitOutside) yield* worker.awaitOutside
      while ([...lanes.values()].some(isBusy)) yield* Effect.zipRight(anyPaused.await, anyPaused.close)
    })

    const drain = yield* Effect.cached(
      Effect.gen(function* () {
        phase = "draining"
        ownership.setTakesWork(false)
        if (!worker.drainsQueue) for (const lane of lanes.values()) if (lane.isResting) stop(lane)
        if (worker.beforeDrain) yield* worker.beforeDrain
        yield* waitAtShutdown(drained, limits.drainMs)
        phase = "stopped"
      }).pipe(Effect.uninterruptible)
    )

    return {
      lanes,
      open,
      start,
      close: control.close,
      wake: (key) => {
        const known = lanes.get(key)
        known?.markChanged()
        const lane = known ? undefined : open(key)
        if (lane) start(lane)
        return lane
      },
      claim: (record, now) => (takesWork() ? worker.claim(record, now) : undefined),
      stopLost: () => {
        for (const lane of lanes.values()) {
          const isOurs = lane.kept !== undefined || ownership.lease(lane.key, table) !== undefined
          if (!isOurs || lane.lease !== ownership.ownLease()) stop(lane)
        }
      },
      isServing: () => phase === "serving",
      drain
    }
  })
