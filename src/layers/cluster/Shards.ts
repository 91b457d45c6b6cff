/** `@effect/cluster`, set up to keep all that it shares in the database. A node opens no port for it. */
import { randomUUID } from "node:crypto"
import { EntityId } from "@effect/cluster/EntityId"
import * as MessageStorage from "@effect/cluster/MessageStorage"
import * as RunnerAddress from "@effect/cluster/RunnerAddress"
import * as RunnerHealth from "@effect/cluster/RunnerHealth"
import { RunnerStorage } from "@effect/cluster/RunnerStorage"
import * as Runners from "@effect/cluster/Runners"
import * as Sharding from "@effect/cluster/Sharding"
import * as ShardingConfig from "@effect/cluster/ShardingConfig"
import * as SqlRunnerStorage from "@effect/cluster/SqlRunnerStorage"
import * as Reactivity from "@effect/experimental/Reactivity"
import { SqlClient } from "@effect/sql/SqlClient"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import type pg from "pg"
import type { StoreError } from "../../schema/Failure.js"
import { postgres } from "../state/postgres/Dialect.js"
import { poolDriver } from "../state/postgres/Pool.js"
import { inTransaction, typed } from "../state/sql/Driver.js"

type Config = ShardingConfig.ShardingConfig["Type"]

export const renewalMs = (leaseMs: number): number => Math.min(2000, leaseMs / 3)

export const shardingConfig = (leaseMs: number): Config => ({
  ...ShardingConfig.defaults,
  // Only a name. Each process has its own, so two can never be taken for one.
  runnerAddress: Option.some(RunnerAddress.make(randomUUID(), process.pid)),
  // It decides where each key lives, so it can never change while a node is running.
  shardsPerGroup: 64,
  // A frozen process would keep advisory locks for ever. These are rows, which expire.
  shardLockDisableAdvisory: true,
  shardLockExpiration: leaseMs,
  shardLockRefreshInterval: renewalMs(leaseMs),
  refreshAssignmentsInterval: 500,
  entityMessagePollInterval: 500
})

/** The tables of nodes and shard locks. Nodes that start together create them one at a time. */
export const makeLocks = (
  pool: pg.Pool,
  config: Config
): Effect.Effect<RunnerStorage["Type"], StoreError, Scope.Scope> =>
  Effect.flatMap(Effect.scope, (scope) => {
    const make = SqlRunnerStorage.make({ prefix: "postrider_cluster" }).pipe(
      Effect.provideServiceEffect(SqlClient, PgClient.fromPool({ acquire: Effect.succeed(pool) })),
      Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make),
      Effect.provideService(ShardingConfig.ShardingConfig, config),
      Effect.provideService(Scope.Scope, scope),
      typed
    )
    return poolDriver(pool).use((query) => inTransaction(query, postgres.beginMigration, Effect.interruptible(make)))
  })

/** Joins the cluster for as long as the scope lasts. Gives the shard that a name belongs to. */
export const join = (
  storage: RunnerStorage["Type"],
  config: Config
): Effect.Effect<(name: string) => string, never, Scope.Scope> =>
  Sharding.layer.pipe(
    Layer.provide([Runners.layerNoop, RunnerHealth.layerNoop, Layer.succeed(RunnerStorage, storage)]),
    Layer.provide(MessageStorage.layerNoop),
    Layer.provide(Layer.succeed(ShardingConfig.ShardingConfig, config)),
    Layer.build,
    Effect.map((context) => {
      const { getShardId } = Context.get(context, Sharding.Sharding)
      return (name) => getShardId(EntityId.make(name, true), "default").toString()
    })
  )
