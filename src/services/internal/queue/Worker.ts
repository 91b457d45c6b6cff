/** What works a queue's records, and the loop that takes one lane through them. */

import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { Lane } from "./Lane.js"
import type { QueueRecord } from "./Queue.js"
import type { RecoveryPolicy } from "./Recovery.js"

export interface Worker<A> extends RecoveryPolicy {
  /**
   * Deals with the records at the front of a lane, and says how many it finished. Zero has the lane read again.
   * `isClaimed` says that the first one comes straight from the commit that claimed it, and not from a crash.
   */
  readonly work: (lane: Lane, front: NonEmptyReadonlyArray<A>, isClaimed: boolean) => Effect.Effect<number, StoreError>
  /** A new record for an idle lane can be stored as already begun, which saves a commit. Undefined if it must wait. */
  readonly claim: (record: A, now: number) => A | undefined
  /** How many records of a lane are held in memory at once. */
  readonly pageSize: number
  /** Whether shutdown lets a lane go on to its next record. */
  readonly drainsQueue: boolean
  /** Runs as shutdown begins, before the lanes are waited for. */
  readonly beforeDrain?: Effect.Effect<void>
  /** Waits for the work under way that is in no lane. Shutdown allows it and the lanes one `drainMs` together. */
  readonly awaitOutside?: Effect.Effect<void>
}

/** What the commit that opened a lane knows about it. */
export interface Opening<A> {
  /** The lane's only record, so that it need not be read. */
  readonly record?: A | undefined
  /** Asks the store whether that is so. Another node may have stored a record whose wake-up has yet to be found. */
  readonly confirm?: Effect.Effect<boolean, StoreError> | undefined
  /** The record that the commit claimed. */
  readonly claimedId?: string | undefined
}

/** What the loop needs from the pool that runs it. */
export interface LaneControl<A> {
  readonly read: (lane: Lane) => Effect.Effect<ReadonlyArray<A>, StoreError>
  /** False once the process is shutting down, or the lane is moving to another node. */
  readonly mayGoOn: (lane: Lane) => boolean
  readonly close: (lane: Lane) => void
}

/** Works a lane until it is empty. A claimed record is worked even during shutdown, since it counts as begun. */
export const workLane = <A extends QueueRecord>(
  worker: Worker<A>,
  control: LaneControl<A>,
  lane: Lane,
  opening: Opening<A>
): Effect.Effect<void, StoreError> =>
  Effect.gen(function* () {
    const { record, confirm } = opening
    let front: ReadonlyArray<A> = record && (confirm === undefined || (yield* confirm)) ? [record] : []
    let mayHaveMore = front.length === 0
    let { claimedId } = opening
    while (claimedId !== undefined || control.mayGoOn(lane)) {
      if (Arr.isNonEmptyReadonlyArray(front)) {
        const isClaimed = front[0].id === claimedId
        const finished = yield* worker.work(lane, front, isClaimed)
        if (isClaimed || !front.some(({ id }) => id === claimedId)) claimedId = undefined
        mayHaveMore ||= finished === 0
        front = finished === 0 ? [] : front.slice(finished)
      } else if (mayHaveMore || lane.isStale) {
        lane.markRead()
        front = yield* control.read(lane)
        mayHaveMore = front.length === worker.pageSize
      } else break
    }
    // This is in the same step as the last look at `isStale`, so that no change falls between the two.
    control.close(lane)
  })
