/**
 * A shard moves at once, without the lanes that are in the middle of a turn or a send. Their node keeps those until it
 * has finished, and says so in the store. So a long turn is not interrupted, and holds up nobody else in its shard.
 */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../schema/Failure.js"
import { everything, keyspace } from "../../services/internal/queue/Keyspace.js"
import type { Transaction } from "../../services/internal/queue/Transaction.js"
import { leaveWakeUp } from "../../services/internal/queue/WakeUps.js"
import { runOnDemand } from "../../services/internal/runtime/Background.js"
import type { StateService } from "../../services/State.js"
import type { Table } from "../../services/Store.js"

const KeptLane = Schema.Struct({
  table: Schema.Literal("inbox", "outbox"),
  key: Schema.String,
  /** The scope of the node's own lease, under which the lane is worked. */
  keeper: Schema.String,
  /** The epoch of the shard's lease that it was handed over from. */
  since: Schema.Number
})
export type KeptLane = typeof KeptLane.Type

const keptLanes = keyspace("kept-lane", KeptLane)

/** Each keeping has an entry of its own, so that a removal which is repeated cannot remove a later one. */
const entryOf = ({ keeper, table, key, since }: KeptLane) => `${keeper} ${since} ${table} ${key}`

const followEveryMs = 500

export interface KeptLanes {
  /** Whether some node, which may be this one, was keeping the lane when the store was last read. */
  readonly has: (table: Table, key: string) => boolean
  /** Whether this node keeps any lane. */
  readonly keepsAny: () => boolean
  /** Reads the store. A node does so after it has taken a shard, and before it works in it. */
  readonly load: Effect.Effect<void, StoreError>
  /** Stores that this node keeps a lane. */
  readonly keep: (tx: Transaction, lane: KeptLane) => void
  /** Passes a lane on to its shard's owner as soon as this node has finished with it. */
  readonly passOnWhenDone: (lane: KeptLane, done: Effect.Effect<void>) => Effect.Effect<void>
  /** Waits until this node has passed on every lane that it kept. */
  readonly awaitPassedOn: Effect.Effect<void>
  /** Looks for lanes that have been passed on now, and not only at the next poll. */
  readonly follow: () => void
}

export interface KeptLanesOptions {
  readonly state: StateService
  /** Gives a test of whether the node that a lease's scope names is alive. */
  readonly whoIsAlive: Effect.Effect<(scope: string) => boolean, unknown>
  /** Tells the other nodes that a lane has been passed on. */
  readonly announce: () => void
  /** Some lanes are kept no longer, and their wake-ups are waiting. */
  readonly freed: () => void
}

export const makeKeptLanes: (options: KeptLanesOptions) => Effect.Effect<KeptLanes, never, Scope.Scope> =
  Effect.fnUntraced(function* ({ state, whoIsAlive, announce, freed }) {
    let known: ReadonlyArray<KeptLane> = []
    let names: ReadonlySet<string> = new Set()
    const keeping = yield* FiberSet.make()
    let ours = 0

    // An older read must not overwrite a newer one.
    const load = (yield* Effect.makeSemaphore(1)).withPermits(1)(
      Effect.map(state.scan(keptLanes, "", everything), (entries) => {
        const before = [...names]
        known = entries.map(([, lane]) => lane)
        names = new Set(known.map(({ table, key }) => `${table} ${key}`))
        if (before.some((name) => !names.has(name))) freed()
      })
    )

    const passOn = (lane: KeptLane) =>
      state.transact(
        (tx) =>
          Effect.sync(() => {
            tx.remove(keptLanes, entryOf(lane))
            leaveWakeUp(tx, lane.table, lane.key)
            tx.onCommit(announce)
          }),
        { waitForStore: true }
      )

    /** A node that has gone silent is fenced off first, since it may only be frozen. */
    const freeFromDead = Effect.gen(function* () {
      const lanes = known
      const isAlive = yield* whoIsAlive
      const gone = new Set(lanes.map(({ keeper }) => keeper).filter((keeper) => !isAlive(keeper)))
      if (gone.size === 0) return
      // A node may have passed its lanes on, and left, since they were read.
      yield* load
      const abandoned = known.filter(({ keeper }) => gone.has(keeper))
      yield* Effect.forEach(new Set(abandoned.map(({ keeper }) => keeper)), state.store.takeOver)
      yield* Effect.forEach(abandoned, passOn, { concurrency: "unbounded", discard: true })
    })

    const follow = yield* runOnDemand(
      Effect.suspend(() => (names.size === 0 ? Effect.void : Effect.ignore(Effect.zipRight(load, freeFromDead))))
    )
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(Effect.sync(follow), followEveryMs))))

    return {
      has: (table, key) => names.size > 0 && names.has(`${table} ${key}`),
      keepsAny: () => ours > 0,
      load,
      keep: (tx, lane) => tx.write(keptLanes, entryOf(lane), lane),
      passOnWhenDone: (lane, done) =>
        Effect.sync(() => ours++).pipe(
          Effect.zipRight(done),
          Effect.zipRight(Effect.sync(() => ours--)),
          Effect.zipRight(Effect.ignore(passOn(lane))),
          Effect.interruptible,
          (passing) => FiberSet.run(keeping, passing),
          Effect.asVoid
        ),
      awaitPassedOn: FiberSet.awaitEmpty(keeping),
      follow
    }
  })
