import { randomInt } from "node:crypto"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { StoreError } from "../schema/Failure.js"
import type { InboxRecord } from "../schema/Inbox.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import { inbox, outbox, type QueueReader, queueReader } from "./state/Queue.js"
import type { Space } from "./state/Space.js"
import { type Commit, Conflict, type Freshness, type Lease, type Store } from "./state/Store.js"
import { entryValue, Transaction } from "./state/Transaction.js"

export interface TransactOptions {
  /** The commit fails if this has ended. */
  readonly lease?: Lease | undefined
  /** Keeps trying while the store is unavailable. For what must not be lost: an answer, a receipt. */
  readonly insist?: boolean | undefined
}

export interface StateService {
  readonly inbox: QueueReader<InboxRecord>
  readonly outbox: QueueReader<DurableSendIntent>
  readonly read: <A>(space: Space<A>, key: string, freshness?: Freshness) => Effect.Effect<A | undefined, StoreError>
  /** The first entries whose keys start with `prefix`. */
  readonly scan: <A>(
    space: Space<A>,
    prefix: string,
    limit?: number
  ) => Effect.Effect<ReadonlyArray<readonly [key: string, value: A]>, StoreError>
  /** Runs `body` and commits what it wrote. On a conflict it runs again, so it has no other effect. */
  readonly transact: <A, E>(
    body: (tx: Transaction) => Effect.Effect<A, E>,
    options?: TransactOptions
  ) => Effect.Effect<A, E | StoreError>
  readonly store: Store
}

const isUnavailable = (error: unknown): error is StoreError =>
  error instanceof StoreError && error.reason === "unavailable"

const firstWaitMs = 50

const longer = (waitMs: number) => Math.min(2000, waitMs * 2)

/** An outage is logged once, when the first wait has not been enough. */
const pause = (waitMs: number, error?: StoreError) =>
  error && waitMs === longer(firstWaitMs)
    ? Effect.zipRight(Effect.logError(`The store is unavailable; trying again: ${error.message}`), Effect.sleep(waitMs))
    : Effect.sleep(waitMs)

/** Runs an effect again for as long as the store is unavailable. */
export const insist = <A, E>(effect: Effect.Effect<A, E>, waitMs = firstWaitMs): Effect.Effect<A, E> =>
  Effect.catchAll(effect, (error) =>
    isUnavailable(error)
      ? Effect.flatMap(pause(waitMs, error), () => insist(effect, longer(waitMs)))
      : Effect.fail(error)
  )

const contended = () => new StoreError({ reason: "unavailable", message: "Too many writers are changing one record" })

const maxConflicts = 1000

/** The typed state over a store. Every database shares this code. */
export const makeState = (store: Store): StateService => {
  let stamp = randomInt(2 ** 47) * 32

  /** A commit that reported failure may have been made, and others may since have changed some of what it wrote. */
  const wasMade = ({ writes }: Commit) =>
    insist(
      Effect.exists(writes, (write) =>
        write.op === "put"
          ? Effect.map(store.get(write.table, write.id), (row) => row?.data === write.data)
          : Effect.succeed(false)
      )
    )

  const attempt = <A, E>(
    body: (tx: Transaction) => Effect.Effect<A, E>,
    options: TransactOptions | undefined,
    tx: Transaction,
    conflicts: number
  ): Effect.Effect<A, E | StoreError> =>
    // Once it is queued a commit will be made, so its caller must stay to see the outcome.
    Effect.uninterruptibleMask((restore) => {
      const done = (result: A) => {
        tx.settle(true)
        return Effect.succeed(result)
      }
      const giveUp = (cause: Cause.Cause<E | StoreError>) => {
        tx.settle(false)
        return Effect.failCause(cause)
      }
      const again = (mayAssume: boolean, waitMs = 0): Effect.Effect<A, E | StoreError> => {
        tx.settle(false)
        const next = begin(body, options, conflicts + 1, mayAssume, tx.joined)
        return restore(waitMs > 0 ? Effect.zipRight(pause(waitMs), next) : next)
      }

      const commit = (result: A, request: Commit, waitMs: number): Effect.Effect<A, E | StoreError> =>
        Effect.matchCauseEffect(store.commit(request), {
          onSuccess: () => done(result),
          onFailure: (cause) => {
            const error = Cause.squash(cause)
            if (options?.insist && isUnavailable(error)) {
              tx.wasInDoubt = true
              return Effect.matchCauseEffect(restore(Effect.zipRight(pause(waitMs, error), wasMade(request))), {
                onSuccess: (made) => (made ? done(result) : commit(result, request, longer(waitMs))),
                onFailure: giveUp
              })
            }
            const isConflict = error instanceof Conflict
            tx.metConflict = isConflict || (tx.hasAssumed && error instanceof StoreError && error.reason === "fenced")
            if (tx.metConflict && conflicts < maxConflicts) return again(isConflict && tx.mayAssume)
            return giveUp(Cause.map(cause, (failure) => (failure instanceof Conflict ? contended() : failure)))
          }
        })

      return Effect.matchCauseEffect(restore(Effect.suspend(() => body(tx))), {
        onSuccess: (result) => {
          const { writes, leases } = tx
          return writes.length > 0 ? commit(result, { writes, leases, stamp: stamp++ }, firstWaitMs) : done(result)
        },
        onFailure: (cause) =>
          options?.insist && Cause.isFailType(cause) && isUnavailable(cause.error)
            ? again(tx.mayAssume, 500)
            : giveUp(cause)
      })
    })

  const begin = <A, E>(
    body: (tx: Transaction) => Effect.Effect<A, E>,
    options: TransactOptions | undefined,
    conflicts: number,
    mayAssume: boolean,
    joined: boolean
  ): Effect.Effect<A, E | StoreError> =>
    Effect.clockWith((clock) => {
      const tx = new Transaction(store, clock.unsafeCurrentTimeMillis(), conflicts > 0, joined, mayAssume)
      if (options?.lease) tx.leases.push(options.lease)
      return attempt(body, options, tx, conflicts)
    })

  return {
    store,
    inbox: queueReader(store, inbox),
    outbox: queueReader(store, outbox),
    read: (space, key, freshness) =>
      Effect.flatMap(store.entry({ space: space.name, key, secret: space.secret }, freshness), (row) =>
        row
          ? Effect.clockWith((clock) => entryValue(space, row, clock.unsafeCurrentTimeMillis()))
          : Effect.succeed(undefined)
      ),
    scan: Effect.fnUntraced(function* <A>(space: Space<A>, key: string, limit = 1000) {
      const now = yield* Clock.currentTimeMillis
      const found: Array<readonly [string, A]> = []
      for (const row of yield* store.entries({ space: space.name, key, secret: space.secret }, now, limit)) {
        const value = yield* entryValue(space, row, now)
        if (value !== undefined) found.push([row.key, value])
      }
      return found
    }),
    // A worker under a lease runs on a fiber of ours, and so never inside the host's transaction.
    transact: (body, options) =>
      options?.lease
        ? begin(body, options, 0, true, false)
        : Effect.flatMap(store.joined, (joined) => begin(body, options, 0, true, joined))
  }
}

/** The durable inbox, the outbox of send intents, and the small values around them. */
export class State extends Context.Tag("postrider/State")<State, StateService>() {}
