/** The nodes and their locks, in the tables of `@effect/cluster`. They expire by the database's clock. */
import { randomUUID } from "node:crypto"
import * as Runner from "@effect/cluster/Runner"
import * as RunnerAddress from "@effect/cluster/RunnerAddress"
import * as ShardId from "@effect/cluster/ShardId"
import * as ShardingConfig from "@effect/cluster/ShardingConfig"
import * as SqlRunnerStorage from "@effect/cluster/SqlRunnerStorage"
import * as Reactivity from "@effect/experimental/Reactivity"
import { SqlClient } from "@effect/sql/SqlClient"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as PrimaryKey from "effect/PrimaryKey"
import * as Scope from "effect/Scope"
import type pg from "pg"
import type { StoreError } from "../../schema/Failure.js"
import { postgres } from "../state/postgres/Dialect.js"
import { poolDriver } from "../state/postgres/Pool.js"
import { driversError, inTransaction, typed } from "../state/sql/Driver.js"
import { type Locks, renewalMs } from "./Locks.js"

const idOf = (shard: string) => ShardId.ShardId.fromString(shard)

/** The database's own error is two causes down. */
const call = <A, E>(statement: Effect.Effect<A, E>) => typed(Effect.mapError(statement, driversError))

export const makeLocks: (pool: pg.Pool, leaseMs: number) => Effect.Effect<Locks, StoreError, Scope.Scope> =
  Effect.fnUntraced(function* (pool, leaseMs) {
    // The storage forks each call into its scope. A scope that has begun to close would interrupt `leave`, so it has its own.
    const scope = yield* Effect.flatMap(Effect.scope, (outer) => Scope.fork(outer, ExecutionStrategy.sequential))
    const make = SqlRunnerStorage.make({ prefix: "postrider_cluster" }).pipe(
      Effect.provideServiceEffect(SqlClient, PgClient.fromPool({ acquire: Effect.succeed(pool) })),
      Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make),
      Effect.provideService(ShardingConfig.ShardingConfig, {
        ...ShardingConfig.defaults,
        // A frozen process would keep advisory locks for ever. These are rows, which expire.
        shardLockDisableAdvisory: true,
        shardLockExpiration: leaseMs,
        shardLockRefreshInterval: renewalMs(leaseMs)
      }),
      Effect.provideService(Scope.Scope, scope),
      typed
    )
    // Nodes that start together create the tables one at a time.
    const storage = yield* poolDriver(pool).use((query) =>
      inTransaction(query, postgres.beginMigration, Effect.interruptible(make))
    )

    // It is only a name: a node opens no port for the cluster.
    const address = RunnerAddress.make(randomUUID(), process.pid)
    const runner = Runner.make({ address, groups: ["default"], weight: 1 })
    return {
      name: PrimaryKey.value(address),
      leaseMs,
      members: Effect.map(call(storage.getRunners), (runners) =>
        runners.map(([each, takesWork]) => ({ name: PrimaryKey.value(each.address), takesWork }))
      ),
      announce: (takesWork) =>
        call(Effect.zipRight(storage.register(runner, takesWork), storage.setRunnerHealth(address, takesWork))),
      acquire: (shards) => Effect.map(call(storage.acquire(address, shards.map(idOf))), (ids) => ids.map(String)),
      renew: (shards) => Effect.map(call(storage.refresh(address, shards.map(idOf))), (ids) => ids.map(String)),
      release: (shard) => call(storage.release(address, idOf(shard))),
      // The server may take the cancel of an interrupted call for one of these, so they get another try.
      leave: Effect.retry(call(Effect.zipRight(storage.releaseAll(address), storage.unregister(address))), { times: 1 })
    }
  })
