/** One node of a cluster, on any store and any table of locks. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { homeOf } from "../../schema/Keys.js"
import { subscribe } from "../../services/internal/runtime/Background.js"
import type { BusyLane, OwnershipService } from "../../services/Ownership.js"
import { State } from "../../services/State.js"
import type { Lease } from "../../services/Store.js"
import { type HoldingsOptions, makeHoldings, scopesOf } from "./Holdings.js"
import { makeKeptLanes } from "./KeptLanes.js"
import type { Locks } from "./Locks.js"
import { join } from "./Membership.js"
import * as Shards from "./Shards.js"

/** Single words that every node hears, unless they get lost. */
export interface Nudges {
  readonly send: (word: string) => void
  readonly onHeard: (listener: (words: ReadonlyArray<string>) => void) => void
}

export interface NodeOptions extends Pick<HoldingsOptions, "ifAllowed">, Pick<OwnershipService, "lost"> {
  /** It decides where each key lives, so it is the same on every node. */
  readonly shards: number
  readonly locks: Locks
  readonly nudges: Nudges
}

/** Any other nudge names a table and a shard, in which a wake-up is waiting. */
const news = { lanePassedOn: "passed-on", nodesChanged: "rebalance" }

const callAll = (listeners: ReadonlySet<() => void>) => listeners.forEach((listener) => listener())

export const makeNode: (options: NodeOptions) => Effect.Effect<OwnershipService, never, State | Scope.Scope> =
  Effect.fnUntraced(function* (options) {
    const { locks, nudges, shards, ifAllowed } = options
    const state = yield* State
    const changeListeners = new Set<() => void>()
    const nudgeListeners = { inbox: new Set<() => void>(), outbox: new Set<() => void>() }
    const workers = new Set<(lease: Lease) => Effect.Effect<ReadonlyArray<BusyLane>>>()
    const pins = new Map<string, string>()

    const kept = yield* makeKeptLanes({
      state,
      whoIsAlive: Effect.map(
        locks.members,
        (members) => (scope) => members.some(({ name }) => scope.startsWith(scopesOf(name)))
      ),
      announce: () => nudges.send(news.lanePassedOn),
      freed: () => Object.values(nudgeListeners).forEach(callAll)
    })
    const holdings = makeHoldings({
      name: locks.name,
      state,
      kept,
      ifAllowed,
      changed: () => callAll(changeListeners),
      stopWork: (lease) =>
        Effect.map(
          Effect.forEach(workers, (stopWork) => stopWork(lease), { concurrency: "unbounded" }),
          (busy) => busy.flat()
        )
    })
    const membership = yield* join({ locks, holdings, kept, shards, tellOthers: () => nudges.send(news.nodesChanged) })
    nudges.onHeard((words) => {
      if (words.includes(news.lanePassedOn)) kept.follow()
      if (words.includes(news.nodesChanged)) membership.rebalance()
      for (const [table, listeners] of Object.entries(nudgeListeners)) {
        const isOurs = (word: string) => kept.keepsAny() || holdings.leases.has(word.slice(table.length + 1))
        if (words.some((word) => word.startsWith(`${table}/`) && isOurs(word))) callAll(listeners)
      }
    })

    const shardNamed = (name: string) => Shards.shardOf(name, shards)
    const shardOf = (key: string) => shardNamed(pins.get(key.slice(0, key.indexOf("/"))) ?? homeOf(key))

    const singleton: OwnershipService["singleton"] = Effect.fnUntraced(function* (name, run) {
      const changed = Effect.unsafeMakeLatch()
      yield* subscribe(changeListeners, () => changed.unsafeOpen())
      const until = (isOurs: boolean): Effect.Effect<void> =>
        Effect.suspend(() => {
          changed.unsafeClose()
          if (holdings.leases.has(shardNamed(name)) === isOurs) return Effect.void
          return Effect.flatMap(changed.await, () => until(isOurs))
        })
      const term = Effect.raceFirst(Effect.zipRight(Effect.ignoreLogged(run), Effect.never), until(false))
      yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.zipRight(until(true), term))))
    })

    return {
      isShared: true,
      lease: (key, table) => (table && kept.has(table, key) ? undefined : holdings.leases.get(shardOf(key))),
      ownLease: holdings.ownLease,
      pin: (channel, name) => void pins.set(channel, name),
      setTakesWork: membership.setTakesWork,
      onHandOver: (worker) => subscribe(workers, worker),
      onChange: (listener) => subscribe(changeListeners, listener),
      ended: (lease) => {
        if (lease === holdings.ownLease() || lease === holdings.leases.get(lease.scope)) holdings.endAll()
      },
      nudge: (key, table) => nudges.send(`${table}/${shardOf(key)}`),
      onNudge: (table, listener) => subscribe(nudgeListeners[table], listener),
      singleton,
      nodes: membership.nodes,
      lost: options.lost
    }
  })
