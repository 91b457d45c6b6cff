import * as Layer from "effect/Layer"
import * as LogListener from "../../layers/listeners/LogListener.js"
import { destinationOf } from "../../schema/Destination.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { Channels } from "../../services/Channels.js"
import { Http } from "../../services/Http.js"
import { Limits } from "../../services/Limits.js"
import { Secrets } from "../../services/Secrets.js"
import type { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"
import * as Alerts from "../health/Alerts.js"
import { Metrics } from "../http/Metrics.js"
import * as Postrider from "../Postrider.js"
import * as Hooks from "../senders/Hooks.js"
import * as Schedules from "../senders/Schedules.js"
import { type Answering, answeringLayer } from "./Answering.js"
import { ownershipLayer, stateLayer } from "./Storage.js"
import { tracingLayer } from "./Telemetry.js"
import { type Transcribing, transcribingLayer } from "./Transcribing.js"

/** All that `Send.layer` needs, from a config. */
export const foundation = (config: LoadedConfig): Layer.Layer<State | Channels | Http, StoreError | ConfigError> =>
  Layer.mergeAll(stateLayer(config), Channels.layer(config.channels), Http.layer).pipe(
    Layer.provideMerge(Layer.merge(Limits.layer(config.limits), Secrets.layer(config.secrets)))
  )

const alertsLayer = ({ alerts }: LoadedConfig) =>
  alerts === false ? Layer.empty : Alerts.layer({ to: alerts === true ? undefined : [destinationOf(alerts)] })

/** The running gateway that a config describes. */
export const gatewayLayer = (
  config: LoadedConfig,
  log: "info" | "none"
): Layer.Layer<
  Postrider.Services | Schedules.Timetable | Hooks.HookTable | Answering | Transcribing | State | Channels | Metrics,
  StoreError | ConfigError
> =>
  Layer.merge(Schedules.layerDecoded(config.schedules), Hooks.layerDecoded(config.hooks)).pipe(
    Layer.provide(alertsLayer(config)),
    Layer.provideMerge(Postrider.layer),
    Layer.provideMerge(Layer.merge(answeringLayer(config), transcribingLayer(config))),
    Layer.provide([LogListener.layer({ level: log }), ownershipLayer(config)]),
    Layer.provide(tracingLayer(config)),
    Layer.provideMerge(Metrics.layer),
    Layer.provideMerge(foundation(config))
  )
