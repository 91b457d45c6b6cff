import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ConfigError } from "../schema/Failure.js"
import type { ChannelMessage } from "../schema/Message.js"
import { idsIn, type PersonsIds, type Route, RouteTable, routeBy } from "../schema/Route.js"
import { decodeSettings } from "../schema/Settings.js"
import { ours } from "./internal/host/Ours.js"

export interface RoutesService {
  /**
   * It is asked once for each message that is let in, and for each turn that a hook or a schedule begins. A failure is
   * treated like one of `Access`.
   */
  readonly routeOf: (message: ChannelMessage) => Effect.Effect<Route, unknown>
  /** The ids of a `person`, for exporting and erasing. Without it, only those on their stored messages are found. */
  readonly idsOf?: ((person: string) => Effect.Effect<PersonsIds, unknown>) | undefined
}

/**
 * Routes by a function of ours, which cannot fail or hang.
 * @internal
 */
export const routesBy = (
  route: (message: ChannelMessage) => Route,
  table: () => Pick<RouteTable, "people"> = () => ({ people: {} })
): RoutesService => ({
  idsOf: (person) => Effect.sync(() => idsIn(table(), person)),
  routeOf: ours<RoutesService["routeOf"]>((message) => Effect.succeed(route(message)))
})

/** Chooses the agent, the instructions and the person for each message. */
export class Routes extends Context.Tag("postrider/Routes")<Routes, RoutesService>() {
  /** The default: every message goes to `Agent`. */
  static readonly layer: Layer.Layer<Routes> = Layer.succeed(
    Routes,
    routesBy(() => ({}))
  )

  /** The `routes` and `people` of a config file. */
  static readonly layerTable = (table: typeof RouteTable.Encoded): Layer.Layer<Routes, ConfigError> =>
    Layer.effect(
      Routes,
      Effect.map(decodeSettings(RouteTable, table, ""), (decoded) => routesBy(routeBy(decoded), () => decoded))
    )
}
