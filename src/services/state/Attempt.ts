/** Runs a transaction's body and commits it, again after a conflict, and for as long as it must. */
import { randomInt } from "node:crypto"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { StoreError } from "../../schema/Failure.js"
import * as Eager from "../Eager.js"
import { firstWaitMs, insist, isUnavailable, longer, pause } from "./Retries.js"
import { type Commit, Conflict, type Lease, type Store } from "./Store.js"
import { Transaction } from "./Transaction.js"

export interface TransactOptions {
  /** The commit fails if this has ended. */
  readonly lease?: Lease | undefined
  /** Keeps trying while the store is unavailable. For what must not be lost: an answer, a receipt. */
  readonly insist?: boolean | undefined
}

/** What stays the same through all the attempts at one transaction. */
export interface Job<A, E> {
  readonly store: Store
  readonly body: (tx: Transaction) => Effect.Effect<A, E>
  readonly options: TransactOptions | undefined
  readonly joined: boolean
}

type Restore = <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>

const contended = () => new StoreError({ reason: "unavailable", message: "Too many writers are changing one record" })

const maxConflicts = 1000

let stamp = randomInt(2 ** 47) * 32

/** A commit that reported failure may have been made, and others may since have changed some of what it wrote. */
const wasMade = (store: Store, { writes }: Commit) =>
  insist(
    Effect.exists(writes, (write) =>
      write.op === "put"
        ? Effect.map(store.get(write.table, write.id), (row) => row?.data === write.data)
        : Effect.succeed(false)
    )
  )

class Attempt<A, E> {
  constructor(
    private readonly job: Job<A, E>,
    private readonly tx: Transaction,
    private readonly conflicts: number,
    private readonly restore: Restore
  ) {}

  run(): Effect.Effect<A, E | StoreError> {
    const { job, tx } = this
    if (job.options?.lease) tx.leases.push(job.options.lease)
    const body = Eager.suspend(() => job.body(tx))
    if (Eager.isDone(body)) return this.#commit(body.value)
    return Effect.matchCauseEffect(this.restore(body), {
      onSuccess: (result) => this.#commit(result),
      onFailure: (cause) =>
        job.options?.insist && Cause.isFailType(cause) && isUnavailable(cause.error)
          ? this.#again(tx.mayAssume, 500)
          : this.#giveUp(cause)
    })
  }

  #commit(result: A): Effect.Effect<A, E | StoreError> {
    const { writes, leases } = this.tx
    return writes.length > 0 ? this.#write(result, { writes, leases, stamp: stamp++ }, firstWaitMs) : this.#done(result)
  }

  #write(result: A, commit: Commit, waitMs: number): Effect.Effect<A, E | StoreError> {
    const { job, tx } = this
    return Effect.matchCauseEffect(job.store.commit(commit), {
      onSuccess: () => this.#done(result),
      onFailure: (cause) => {
        const error = Cause.squash(cause)
        if (job.options?.insist && isUnavailable(error)) {
          tx.wasInDoubt = true
          const look = Effect.zipRight(pause(waitMs, error), wasMade(job.store, commit))
          return Effect.matchCauseEffect(this.restore(look), {
            onSuccess: (made) => (made ? this.#done(result) : this.#write(result, commit, longer(waitMs))),
            onFailure: (lookFailed) => this.#giveUp(lookFailed)
          })
        }
        const isConflict = error instanceof Conflict
        tx.metConflict = isConflict || (tx.hasAssumed && error instanceof StoreError && error.reason === "fenced")
        if (tx.metConflict && this.conflicts < maxConflicts) return this.#again(isConflict && tx.mayAssume)
        return this.#giveUp(Cause.map(cause, (failure) => (failure instanceof Conflict ? contended() : failure)))
      }
    })
  }

  #done(result: A): Effect.Effect<A> {
    this.tx.settle(true)
    return Effect.succeed(result)
  }

  #giveUp(cause: Cause.Cause<E | StoreError>): Effect.Effect<never, E | StoreError> {
    this.tx.settle(false)
    return Effect.failCause(cause)
  }

  #again(mayAssume: boolean, waitMs = 0): Effect.Effect<A, E | StoreError> {
    this.tx.settle(false)
    const next = attempt(this.job, this.conflicts + 1, mayAssume)
    return this.restore(waitMs > 0 ? Effect.zipRight(pause(waitMs), next) : next)
  }
}

/** Once it is queued a commit will be made, so its caller must stay to see the outcome. */
export const attempt = <A, E>(job: Job<A, E>, conflicts = 0, mayAssume = true): Effect.Effect<A, E | StoreError> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.clockWith((clock) => {
      const tx = new Transaction(job.store, clock.unsafeCurrentTimeMillis(), conflicts > 0, job.joined, mayAssume)
      return new Attempt(job, tx, conflicts, restore).run()
    })
  )
