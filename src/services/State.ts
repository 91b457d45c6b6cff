import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../schema/Failure.js"
import type { InboxRecord } from "../schema/Inbox.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import { entryValue, type Keyspace } from "./internal/queue/Keyspace.js"
import { inboxQueue, outboxQueue, type QueueReader, queueReader } from "./internal/queue/Queue.js"
import { withDefaults } from "./internal/queue/StoreDefaults.js"
import { makeTransact, type Transact } from "./internal/queue/Transact.js"
import { type CompleteStore, Store, type StoreService } from "./Store.js"

export interface StateService {
  /** What people have said, and what became of it. */
  readonly inbox: QueueReader<InboxRecord>
  /** What is to be said to them, and how far it has come. */
  readonly outbox: QueueReader<DurableSendIntent>
  /** The database beneath. */
  readonly store: CompleteStore
  /**
   * The store that the other members use. It is not `store` if a host has replaced that in a copy of this object.
   * @internal
   */
  readonly madeOn: StoreService
  /** @internal */
  readonly read: <A>(space: Keyspace<A>, key: string) => Effect.Effect<A | undefined, StoreError>
  /**
   * The first entries whose keys start with `prefix`.
   * @internal
   */
  readonly scan: <A>(
    space: Keyspace<A>,
    prefix: string,
    limit?: number
  ) => Effect.Effect<ReadonlyArray<readonly [key: string, value: A]>, StoreError>
  /**
   * Runs `body` and commits what it wrote. On a conflict it runs again, so it must have no other effect.
   * @internal
   */
  readonly transact: Transact
}

const stateOver = (store: CompleteStore): StateService => ({
  store,
  madeOn: store,
  inbox: queueReader(store, inboxQueue),
  outbox: queueReader(store, outboxQueue),
  transact: makeTransact(store),
  read: (space, key) =>
    Effect.flatMap(store.entry({ space: space.name, key, secret: space.secret }), (row) =>
      row
        ? Effect.clockWith((clock) => entryValue(space, row, clock.unsafeCurrentTimeMillis()))
        : Effect.succeed(undefined)
    ),
  scan: Effect.fnUntraced(function* <A>(space: Keyspace<A>, key: string, limit = 1000) {
    const now = yield* Clock.currentTimeMillis
    const found: Array<readonly [string, A]> = []
    for (const row of yield* store.entries({ space: space.name, key, secret: space.secret }, now, limit)) {
      const value = yield* entryValue(space, row, now)
      if (value !== undefined) found.push([row.key, value])
    }
    return found
  })
})

/**
 * The typed state over a store. Every database shares this code.
 * @internal
 */
export const makeState = (store: StoreService): StateService => stateOver(withDefaults(store))

/** The durable inbox, the outbox of send intents, and the small values around them. */
export class State extends Context.Tag("postrider/State")<State, StateService>() {
  /** The state in a `Store` of your own, or in one that wraps another state's `store`. */
  static readonly layer: Layer.Layer<State, never, Store> = Layer.fresh(
    // It is fresh so that a graph can use it more than once, for one wrapped store around another.
    Layer.effect(State, Effect.map(Store, makeState))
  )
}
