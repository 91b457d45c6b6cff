import type * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"

export interface Member {
  readonly name: string
  /** False while it starts, and once it is shutting down. */
  readonly takesWork: boolean
}

type Shards = ReadonlyArray<string>

/** One node's view of the list of nodes and of the shards' locks. Both expire unless they are renewed. */
export interface Locks {
  /** Each process has its own, so that two can never be taken for one. */
  readonly name: string
  /** How long a silent node stays on the list, and keeps its locks. */
  readonly leaseMs: number
  readonly members: Effect.Effect<ReadonlyArray<Member>, StoreError>
  /** Puts this node on the list, or changes what the list says of it. */
  readonly announce: (takesWork: boolean) => Effect.Effect<void, StoreError>
  /** Gives those of the shards that were free, or this node's already. */
  readonly acquire: (shards: Shards) => Effect.Effect<Shards, StoreError>
  /** Renews the node's place on the list and these locks, and gives those that it still had. */
  readonly renew: (shards: Shards) => Effect.Effect<Shards, StoreError>
  readonly release: (shard: string) => Effect.Effect<void, StoreError>
  /** Releases every lock, and takes the node off the list. */
  readonly leave: Effect.Effect<void, StoreError>
}

export const renewalMs = (leaseMs: number): number => Math.min(2000, leaseMs / 3)
