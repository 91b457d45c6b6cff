import { randomInt } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { StoreError } from "../schema/Failure.js"
import type { InboxRecord } from "../schema/Inbox.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import { decoded, inbox, outbox, type QueueReader, queueReader } from "./state/Queue.js"
import type { Space } from "./state/Space.js"
import { Conflict, type Lease, type Store } from "./state/Store.js"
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
  readonly read: <A>(space: Space<A>, key: string) => Effect.Effect<A | undefined, StoreError>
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

/** Runs an effect again for as long as the store is unavailable. */
export const insist = <A, E>(effect: Effect.Effect<A, E>, waitMs = 50): Effect.Effect<A, E> =>
  Effect.catchAll(effect, (error) => {
    if (!isUnavailable(error)) return Effect.fail(error)
    return Effect.logError(`The store is unavailable; trying again: ${error.message}`).pipe(
      Effect.when(() => waitMs === 100),
      Effect.zipRight(Effect.sleep(waitMs)),
      Effect.flatMap(() => insist(effect, Math.min(2000, waitMs * 2)))
    )
  })

const maxConflicts = 1000

/** The typed state over a store. Every database shares this code. */
export const makeState = (store: Store): StateService => {
  let stamp = randomInt(2 ** 47) * 32

  const attempt = <A, E>(
    body: (tx: Transaction) => Effect.Effect<A, E>,
    options: TransactOptions | undefined,
    conflicts: number,
    mayAssume = true
  ): Effect.Effect<A, E | StoreError> =>
    Effect.flatMap(store.joined, (joined) =>
      Effect.clockWith((clock) => {
        const tx = new Transaction(store, clock.unsafeCurrentTimeMillis(), conflicts > 0, joined, mayAssume)
        if (options?.lease) tx.leases.push(options.lease)
        const committed = Effect.flatMap(body(tx), (result) => {
          const { writes, leases } = tx
          if (writes.length === 0) return Effect.succeed(result)
          // Once it is queued a commit will be made, so its caller must stay to see the outcome.
          const commit = Effect.uninterruptible(store.commit({ writes, leases, stamp: stamp++ }))
          return Effect.matchEffect(options?.insist ? insist(commit) : commit, {
            onSuccess: () => Effect.succeed(result),
            onFailure: (error) => {
              tx.metConflict = error instanceof Conflict || (tx.hasAssumed && error.reason === "fenced")
              return Effect.fail(error)
            }
          })
        })
        return Effect.catchAll(
          Effect.onExit(committed, (exit) => Effect.sync(() => tx.settle(exit._tag === "Success"))),
          (error) => {
            if (!(error instanceof Conflict))
              return tx.metConflict ? attempt(body, options, conflicts + 1, false) : Effect.fail(error)
            if (conflicts < maxConflicts) return attempt(body, options, conflicts + 1, mayAssume)
            return new StoreError({ reason: "unavailable", message: "Too many writers are changing one record" })
          }
        )
      })
    )

  return {
    store,
    inbox: queueReader(store, inbox),
    outbox: queueReader(store, outbox),
    read: (space, key) =>
      Effect.flatMap(store.entry({ space: space.name, key, secret: space.secret }), (row) =>
        Effect.clockWith((clock) => entryValue(space, row, clock.unsafeCurrentTimeMillis()))
      ),
    scan: (space, key, limit = 1000) =>
      Clock.currentTimeMillis.pipe(
        Effect.flatMap((now) => store.entries({ space: space.name, key, secret: space.secret }, now, limit)),
        Effect.flatMap((rows) =>
          decoded(space.name, () => rows.map((row) => [row.key, space.decode(row.value)] as const))
        )
      ),
    transact: (body, options) => (options?.insist ? insist(attempt(body, options, 0)) : attempt(body, options, 0))
  }
}

/** The durable inbox, the outbox of send intents, and the small values around them. */
export class State extends Context.Tag("postrider/State")<State, StateService>() {}
