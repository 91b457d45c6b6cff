/** `postrider/postgres`: the state in Postgres, for one gateway or for several. */
export * as PostgresCluster from "./layers/cluster/PostgresCluster.js"
export * as PostgresState from "./layers/state/PostgresState.js"
export type { PostgresOptions } from "./layers/state/postgres/Pool.js"
