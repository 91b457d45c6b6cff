/** Runs a transaction's body and commits it, again after a conflict, and for as long as it must. */

import { randomInt } from "node:crypto"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { StoreError } from "../../../schema/Failure.js"
import { type Commit, Conflict, type Lease } from "../../../schema/Store.js"
import type { StoreService } from "../../Store.js"
import { traceOf } from "../telemetry/Spans.js"
import { backOff, isFenced, isUnavailable, retryWhileUnavailable } from "./Retries.js"
import { type Attempt, type CommitOutcome, Transaction } from "./Transaction.js"

export interface TransactOptions {
  /** The commit fails as `fenced` if this has ended. */
  readonly lease?: Lease | undefined
  /** Keeps trying while the store is unavailable. For what must not be lost: an answer, a receipt. */
  readonly waitForStore?: boolean | undefined
}

export type Transact = <A, E = never>(
  body: (tx: Transaction) => Effect.Effect<A, E>,
  options?: TransactOptions
) => Effect.Effect<A, E | StoreError>

type Restore = <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>

interface Progress extends Pick<Attempt, "joined" | "mayAssume"> {
  readonly conflicts: number
}

const maxConflicts = 1000

const contended = () => new StoreError({ reason: "unavailable", message: "Too many writers are changing one record" })

/** Stamps start at a random number, so that two processes do not use the same ones. */
let nextStamp = randomInt(2 ** 47) * 32

/** Whether the caller is inside a transaction of the host's, which its commits and reads then join. */
export const inHostTransaction = (store: StoreService): Effect.Effect<boolean> =>
  store.hostDatabase?.inTransaction ?? Effect.succeed(false)

export const makeTransact = (store: StoreService): Transact => {
  /** A commit that reported failure may have been made, and others may since have changed some of what it wrote. */
  const wasMade = ({ writes }: Commit) =>
    Effect.exists(writes, (write) =>
      write.op === "put"
        ? Effect.map(store.get(write.table, write.id), (row) => row?.data === write.data)
        : Effect.succeed(false)
    )

  /** Makes the very same commit again until the store is back. Only the waits can be interrupted. */
  const commitAgain = Effect.fnUntraced(function* (commit: Commit, firstError: StoreError, restore: Restore) {
    for (let failures = 1, error = firstError; ; failures++) {
      yield* restore(backOff(failures, error))
      if (yield* restore(retryWhileUnavailable(wasMade(commit)))) break
      const result = yield* Effect.either(store.commit(commit))
      if (result._tag === "Right") break
      if (!isUnavailable(result.left)) return yield* Effect.fail(result.left)
      error = result.left
    }
    return "committed_late" as const
  })

  /** Commits what a body has written, and tells the transaction how that went. `again` runs the body anew. */
  const commitWrites = <A, E>(
    tx: Transaction,
    result: A,
    { lease, waitForStore }: TransactOptions,
    restore: Restore,
    again: (mayAssume: boolean) => Effect.Effect<A, E | StoreError>
  ): Effect.Effect<A, E | StoreError> => {
    const onSuccess = (outcome: CommitOutcome | void) => {
      tx.settle(outcome ?? "committed")
      return Effect.succeed(result)
    }
    const onFailure = (cause: Cause.Cause<StoreError | Conflict>) => {
      const error = Cause.squash(cause)
      const assumedWrongly = isFenced(error) && tx.assumed.some((assumed) => assumed !== lease)
      const mayRunAgain = error instanceof Conflict || assumedWrongly
      tx.settle(mayRunAgain ? "not_written" : "unknown")
      if (mayRunAgain) return again(!assumedWrongly)
      return Effect.failCause(Cause.map(cause, (it) => (it instanceof Conflict ? contended() : it)))
    }

    const { writes, assumed } = tx
    if (writes.length === 0) return onSuccess()
    const leases = lease === undefined || assumed.includes(lease) ? assumed : [lease, ...assumed]
    const commit = { writes, leases, stamp: nextStamp++ }
    return Effect.matchCauseEffect(store.commit(commit), {
      onSuccess: () => onSuccess(),
      onFailure: (cause) => {
        const error = Cause.squash(cause)
        return waitForStore && isUnavailable(error)
          ? Effect.matchCauseEffect(commitAgain(commit, error, restore), { onSuccess, onFailure })
          : onFailure(cause)
      }
    })
  }

  /** One run of a body, after `conflicts` runs that could not be committed. */
  const run = <A, E>(
    body: (tx: Transaction) => Effect.Effect<A, E>,
    options: TransactOptions,
    restore: Restore,
    { joined, conflicts, mayAssume }: Progress
  ): Effect.Effect<A, E | StoreError> =>
    Effect.withFiberRuntime((fiber) => {
      if (conflicts > maxConflicts) return contended()
      const now = Context.get(fiber.currentDefaultServices, Clock.Clock).unsafeCurrentTimeMillis()
      const tx = new Transaction(store, { now, trace: traceOf(fiber), joined, metConflict: conflicts > 0, mayAssume })
      const again = (stillMay: boolean) =>
        run(body, options, restore, { joined, conflicts: conflicts + 1, mayAssume: mayAssume && stillMay })
      return Effect.matchCauseEffect(
        Effect.suspend(() => body(tx)),
        {
          onSuccess: (result) => commitWrites(tx, result, options, restore, again),
          onFailure: (cause) => {
            tx.settle("not_written")
            return Effect.failCause(cause)
          }
        }
      )
    })

  return (body, options = {}) => {
    // Once it is queued a commit will be made, so its caller must stay to see the outcome. A body waits only for the store.
    const start = (joined: boolean) =>
      Effect.uninterruptibleMask((restore) => run(body, options, restore, { joined, conflicts: 0, mayAssume: true }))
    // Work under a lease runs on a fiber of ours, and so never inside the host's transaction.
    const transaction =
      store.hostDatabase && !options.lease ? Effect.flatMap(store.hostDatabase.inTransaction, start) : start(false)
    return options.waitForStore ? retryWhileUnavailable(transaction) : transaction
  }
}
