import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { StoreError } from "../schema/Failure.js"
import type { InboxRecord } from "../schema/Inbox.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import * as Eager from "./Eager.js"
import { attempt, type TransactOptions } from "./state/Attempt.js"
import { inbox, outbox, type QueueReader, queueReader } from "./state/Queue.js"
import type { Space } from "./state/Space.js"
import type { Freshness, Store } from "./state/Store.js"
import { entryValue, type Transaction } from "./state/Transaction.js"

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

/** The typed state over a store. Every database shares this code. */
export const makeState = (store: Store): StateService => ({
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
      ? attempt({ store, body, options, joined: false })
      : Eager.flatMap(store.joined, (joined) => attempt({ store, body, options, joined }))
})

/** The durable inbox, the outbox of send intents, and the small values around them. */
export class State extends Context.Tag("postrider/State")<State, StateService>() {}
