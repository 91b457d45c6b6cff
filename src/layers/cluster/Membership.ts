/** Keeps a node on the list of nodes, and makes the shards that it holds follow its share. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { StoreError } from "../../schema/Failure.js"
import { runOnDemand, waitAtShutdown } from "../../services/internal/runtime/Background.js"
import type { Holdings } from "./Holdings.js"
import type { KeptLanes } from "./KeptLanes.js"
import { type Locks, renewalMs } from "./Locks.js"
import { shareOf, takersAmong } from "./Shards.js"

export interface Membership {
  readonly setTakesWork: (takesWork: boolean) => void
  /** Looks at the list of nodes now, and not only at the next poll. */
  readonly rebalance: () => void
  readonly nodes: () => number
}

export interface MembershipOptions {
  readonly locks: Locks
  readonly holdings: Holdings
  readonly kept: KeptLanes
  readonly shards: number
  /** Has the other nodes rebalance. */
  readonly tellOthers: () => void
}

const pollMs = 500

const noAnswer = () => new StoreError({ reason: "unavailable", message: "The server does not answer" })

export const join: (options: MembershipOptions) => Effect.Effect<Membership, never, Scope.Scope> = Effect.fnUntraced(
  function* ({ locks, holdings, kept, shards, tellOthers }) {
    const { name, leaseMs } = locks
    const patienceMs = renewalMs(leaseMs) * 0.9
    const inTime = <A>(call: Effect.Effect<A, StoreError>) =>
      Effect.timeoutFail(call, { duration: patienceMs, onTimeout: noAnswer })
    let takesWork = false
    let nodes = 1
    let share = { among: "", shards: new Set<string>() }
    /** Whether a renewal has succeeded within the last lease, so that the node's locks cannot have expired. */
    let isRenewed = false

    const handOverAll = (leaving: Iterable<string>) =>
      Effect.forEach([...leaving], holdings.handOver, { concurrency: "unbounded", discard: true })

    // What a node leaves behind expires anyway, so an absent server must not hold up its shutdown.
    yield* Effect.addFinalizer(() =>
      waitAtShutdown(
        Effect.suspend(() => handOverAll(holdings.leases.keys())).pipe(
          Effect.zipRight(kept.awaitPassedOn),
          Effect.zipRight(Effect.ignore(locks.leave)),
          Effect.tap(tellOthers)
        ),
        patienceMs
      )
    )

    const balance = Effect.gen(function* () {
      let members = yield* inTime(locks.members)
      if (members.find((member) => member.name === name)?.takesWork !== takesWork) {
        yield* inTime(locks.announce(takesWork))
        tellOthers()
        members = yield* inTime(locks.members)
      }
      nodes = Math.max(1, members.length)
      const takers = takersAmong(members)
      if (share.among !== takers.join())
        share = { among: takers.join(), shards: new Set(shareOf(name, takers, shards)) }

      const surplus = [...holdings.leases.keys()].filter((shard) => !share.shards.has(shard))
      if (surplus.length > 0) {
        yield* handOverAll(surplus)
        yield* Effect.forEach(surplus, (shard) => inTime(locks.release(shard)))
        tellOthers()
      }
      const lacking = [...share.shards].filter((shard) => !holdings.leases.has(shard))
      if (lacking.length > 0 && isRenewed) yield* holdings.take(inTime(locks.acquire(lacking)))
    })
    const rebalance = yield* runOnDemand(Effect.ignore(balance))

    // A short restart of the database interrupts no turn. But a node that is cut off stops its turns before its locks
    // can have expired, and so before another node begins them again.
    const expiry = yield* FiberHandle.make()
    const expire = Effect.sync(() => {
      isRenewed = false
      holdings.endAll()
    })
    const renew = Effect.gen(function* () {
      const asked = [...holdings.leases]
      const startedAt = yield* Clock.currentTimeNanos
      const renewed = new Set(yield* inTime(locks.renew(asked.map(([shard]) => shard))))
      const tookMs = Number((yield* Clock.currentTimeNanos) - startedAt) / 1e6
      yield* FiberHandle.run(expiry, Effect.delay(expire, leaseMs - tookMs))
      if (asked.some(([shard, lease]) => !renewed.has(shard) && holdings.leases.get(shard) === lease)) holdings.endAll()
      if (!isRenewed) rebalance()
      isRenewed = true
    })
    yield* Effect.forkScoped(
      Effect.interruptible(Effect.repeat(Effect.ignore(renew), Schedule.spaced(renewalMs(leaseMs))))
    )
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(Effect.sync(rebalance), pollMs))))

    return {
      setTakesWork: (next) => {
        takesWork = next
        rebalance()
      },
      rebalance,
      nodes: () => nodes
    }
  }
)
