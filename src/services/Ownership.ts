import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { StoreError } from "../schema/Failure.js"
import { State } from "./State.js"
import { fenced, type Lease, type StoreService, type Table } from "./Store.js"

type Subscribe = (listener: () => void) => Effect.Effect<void, never, Scope.Scope>

/**
 * A lane that is in the middle of a turn or a send when its shard moves.
 * @internal
 */
export interface BusyLane {
  readonly table: Table
  readonly key: string
  /** Waits until this process has finished with it. */
  readonly done: Effect.Effect<void>
}

export interface OwnershipService {
  /**
   * It never carries any work out.
   * @internal
   */
  readonly isGuest?: boolean
  /**
   * The lease by which a session or a conversation is this process's, if it is. With a `table`, that leaves out a lane
   * whose last owner is still finishing a turn or a send.
   * @internal
   */
  readonly lease: (key: string, table?: Table) => Lease | undefined
  /**
   * The lease that fences this process's work. In a cluster it outlasts the leases of the keys that it hands over.
   * @internal
   */
  readonly ownLease: () => Lease | undefined
  /**
   * Other gateways add to this one's lanes, so a lane that looks empty from here may not be.
   * @internal
   */
  readonly isShared: boolean
  /**
   * Keeps all of a channel's keys with whoever runs a singleton. Every node says so before it starts any work.
   * @internal
   */
  readonly pin: (channel: string, singleton: string) => void
  /**
   * Says whether this process runs turns. A node is given keys only while it does, or while no other does.
   * @internal
   */
  readonly setTakesWork: (takesWork: boolean) => void
  /**
   * Ends the work under a lease that is about to move to another node, and gives the lanes that this one must keep.
   * @internal
   */
  readonly onHandOver: (
    stopWork: (lease: Lease) => Effect.Effect<ReadonlyArray<BusyLane>>
  ) => Effect.Effect<void, never, Scope.Scope>
  /**
   * Calls back when leases have been gained or lost.
   * @internal
   */
  readonly onChange: Subscribe
  /**
   * A commit has shown that this lease is over.
   * @internal
   */
  readonly ended: (lease: Lease) => void
  /**
   * Tells whoever works a key's lane that a wake-up is waiting in the store. It may get lost: owners also look by themselves.
   * @internal
   */
  readonly nudge: (key: string, table: Table) => void
  /** @internal */
  readonly onNudge: (table: Table, listener: () => void) => Effect.Effect<void, never, Scope.Scope>
  /** Runs an effect in the background, on one node at a time. */
  readonly singleton: (name: string, run: Effect.Effect<void>) => Effect.Effect<void, never, Scope.Scope>
  /**
   * How many nodes share each account's rates.
   * @internal
   */
  readonly nodes: () => number
  /** Fails once this process can do no more work. */
  readonly lost: Effect.Effect<never, StoreError>
}

/**
 * The singleton that polls a channel, or holds its connection.
 * @internal
 */
export const listenerOf = (channel: string): string => `listen/${channel}`

const guest: OwnershipService = {
  lease: () => undefined,
  ownLease: () => undefined,
  isShared: false,
  setTakesWork: () => {},
  pin: () => {},
  onHandOver: () => Effect.void,
  onChange: () => Effect.void,
  ended: () => {},
  nudge: () => {},
  onNudge: () => Effect.void,
  singleton: () => Effect.void,
  nodes: () => 1,
  lost: Effect.never
}

/** @internal */
export const builtTwice =
  "Send.layer is being built a second time on one State. Each Effect.provide and each Layer.fresh builds its layers anew, so join Postrider.layer and every layer that uses Send.layer, Live.layer or Receive.layer with Layer.provide."

/** The stores that this process has locked, so that it is not told to look for another process. */
const lockedHere = new WeakSet<StoreService>()

const sole: Effect.Effect<OwnershipService, StoreError, State | Scope.Scope> = Effect.gen(function* () {
  const { store } = yield* State
  if (lockedHere.has(store)) return yield* new StoreError({ reason: "locked", message: builtTwice })
  yield* store.lock
  lockedHere.add(store)
  yield* Effect.addFinalizer(() => Effect.sync(() => lockedHere.delete(store)))
  let lease: Lease | undefined = yield* store.takeOver("*")
  const lost = yield* Deferred.make<never, StoreError>()
  const whileLeased = yield* Effect.scopeWith((scope) => Scope.fork(scope, ExecutionStrategy.sequential))
  const singletons = yield* Scope.extend(FiberSet.make(), whileLeased)
  const endSingletons = Effect.zipRight(Effect.ignore(Deferred.await(lost)), Scope.close(whileLeased, Exit.void))
  yield* Effect.forkScoped(Effect.interruptible(endSingletons))
  return {
    ...guest,
    lease: () => lease,
    ownLease: () => lease,
    ended: () => {
      lease = undefined
      Deferred.unsafeDone(lost, Effect.fail(fenced()))
    },
    // Each channel has one, so it is a single fiber: racing it against `lost` would take three.
    singleton: (_, run) =>
      Effect.flatMap(Effect.forkScoped(Effect.interruptible(run)), (fiber) => FiberSet.add(singletons, fiber)),
    lost: Deferred.await(lost)
  }
})

/** Which process works on which keys. Any process may store work; only a key's owner carries it out. */
export class Ownership extends Context.Tag("postrider/Ownership")<Ownership, OwnershipService>() {
  /** The default: all of the store, which no other gateway may then have. */
  static readonly layer: Layer.Layer<Ownership, StoreError, State> = Layer.scoped(Ownership, sole)

  /** For a process beside a gateway: it stores work and reads outcomes, and carries nothing out. */
  static readonly layerGuest: Layer.Layer<Ownership> = Layer.succeed(Ownership, { ...guest, isGuest: true })
}
