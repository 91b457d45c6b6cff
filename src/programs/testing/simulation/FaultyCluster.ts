/** What the nodes of a cluster share besides the store: the list of nodes, the shards' locks, and their nudges. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Locks } from "../../../layers/cluster/Locks.js"
import { makeNode, type Nudges } from "../../../layers/cluster/Node.js"
import { StoreError } from "../../../schema/Failure.js"
import { Ownership } from "../../../services/Ownership.js"
import type { State } from "../../../services/State.js"
import { Dice } from "./Dice.js"
import type { Process } from "./Process.js"
import type { Timeline } from "./Timeline.js"

const leaseMs = 6000

/** Few, so that most chats share one with a listener or another chat. */
const shards = 4

const unreachable = new StoreError({ reason: "unavailable", message: "The simulation failed this call for a lock" })

export class FaultyCluster {
  readonly #members = new Map<string, { takesWork: boolean; renewedAt: number }>()
  readonly #locks = new Map<string, { readonly holder: string; renewedAt: number }>()
  readonly #listeners = new Map<Process, (word: string) => void>()
  readonly #dice: Dice

  constructor(
    private readonly timeline: Timeline,
    seed: number,
    private readonly canReachStore: (process: Process) => boolean
  ) {
    this.#dice = new Dice(seed, 8)
  }

  /** Makes each life of a process a node, with the code that runs on Postgres. */
  ownership(process: Process): Layer.Layer<Ownership, never, State> {
    const node = Effect.suspend(() => {
      const isCurrent = process.watchLife()
      const isConnected = () => isCurrent() && this.canReachStore(process)
      const locks = this.#locksOf(`node${process.life}`, isConnected)
      const nudges = this.#nudgesOf(process, isConnected)
      return makeNode({ shards, locks, nudges, ifAllowed: (take) => take, lost: Effect.never })
    })
    return Layer.scoped(Ownership, node)
  }

  #locksOf(name: string, isConnected: () => boolean): Locks {
    const { timeline } = this
    const [members, locks] = [this.#members, this.#locks]
    const call = <A>(act: () => A) =>
      Effect.suspend(() => {
        const made = Effect.suspend(() => (isConnected() ? Effect.sync(act) : Effect.fail(unreachable)))
        return Effect.delay(made, this.#dice.below(20))
      })
    const isFresh = ({ renewedAt }: { readonly renewedAt: number }) => timeline.elapsed - renewedAt < leaseMs
    const isOurs = (shard: string) => locks.get(shard)?.holder === name
    const isFree = (shard: string) => !isFresh(locks.get(shard) ?? { renewedAt: -leaseMs })
    const hold = (held: ReadonlyArray<string>) => {
      for (const shard of held) locks.set(shard, { holder: name, renewedAt: timeline.elapsed })
      return held
    }
    const release = (shard: string) => isOurs(shard) && locks.delete(shard)
    return {
      name,
      leaseMs,
      members: call(() =>
        [...members].flatMap(([name, member]) => (isFresh(member) ? { name, takesWork: member.takesWork } : []))
      ),
      announce: (takesWork) => call(() => void members.set(name, { takesWork, renewedAt: timeline.elapsed })),
      acquire: (wanted) => call(() => hold(wanted.filter((shard) => isOurs(shard) || isFree(shard)))),
      renew: (held) =>
        call(() => {
          const member = members.get(name)
          if (member) member.renewedAt = timeline.elapsed
          return hold(held.filter(isOurs))
        }),
      release: (shard) => call(() => release(shard)),
      leave: call(() => {
        for (const shard of locks.keys()) release(shard)
        members.delete(name)
      })
    }
  }

  /** One nudge in ten gets lost on its way to each node. */
  #nudgesOf(process: Process, isConnected: () => boolean): Nudges {
    return {
      send: (word) => {
        for (const listener of isConnected() ? this.#listeners.values() : [])
          if (this.#dice.chance(0.9)) this.timeline.after(this.#dice.below(30), () => listener(word))
      },
      onHeard: (heard) => void this.#listeners.set(process, (word) => isConnected() && heard([word]))
    }
  }
}
