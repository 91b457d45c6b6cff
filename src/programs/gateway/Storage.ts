import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as SqliteState from "../../layers/state/SqliteState.js"
import { ConfigError, type StoreError } from "../../schema/Failure.js"
import { Ownership } from "../../services/Ownership.js"
import type { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"
import { afterCouriers } from "../senders/Courier.js"

/** The store that the config names. Opening it takes nothing from a running gateway. */
export const stateLayer = ({ state }: Pick<LoadedConfig, "state">): Layer.Layer<State, StoreError | ConfigError> =>
  state.type === "sqlite"
    ? SqliteState.layer({ filename: state.path })
    : Layer.unwrapEffect(Effect.promise(async () => (await import("../../layers/state/PostgresState.js")).layer(state)))

/** What a gateway on that store owns. */
export const ownershipLayer = ({
  state,
  cluster
}: LoadedConfig): Layer.Layer<Ownership, StoreError | ConfigError, State> => {
  if (cluster === false) return afterCouriers(Ownership.layer)
  if (state.type === "sqlite")
    return Layer.fail(
      new ConfigError({ message: "cluster: several gateways need a postgres:// address as their state" })
    )
  const options = { url: state.url, lease: cluster === true ? undefined : cluster.lease }
  const load = Effect.promise(() => import("../../layers/cluster/PostgresCluster.js"))
  return afterCouriers(Layer.unwrapEffect(Effect.map(load, ({ layerOwnership }) => layerOwnership(options))))
}
