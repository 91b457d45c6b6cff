import * as Layer from "effect/Layer"
import * as SqliteState from "../../layers/state/SqliteState.js"
import { ConfigError, type StoreError } from "../../schema/Failure.js"
import { Ownership } from "../../services/Ownership.js"
import type { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"

/** The store that the config names. Opening it takes nothing from a running gateway. */
export const stateLayer = ({ state }: Pick<LoadedConfig, "state">): Layer.Layer<State, StoreError | ConfigError> =>
  state.type === "sqlite"
    ? SqliteState.layer({ filename: state.path })
    : Layer.fail(new ConfigError({ message: "state: this build has no Postgres store" }))

/** What a gateway on that store owns. */
export const ownershipLayer = (_config: LoadedConfig): Layer.Layer<Ownership, StoreError | ConfigError, State> =>
  Ownership.layer
