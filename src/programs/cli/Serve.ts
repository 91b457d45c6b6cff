import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Ownership } from "../../services/Ownership.js"
import { gatewayLayer } from "../gateway/Gateway.js"
import { agent, config, withConfig } from "./Options.js"

const verbose = Options.withDescription(
  Options.boolean("verbose"),
  "Log every message, turn and send, and not only trouble."
)

export const serve = Command.make("serve", { config, agent, verbose }, (options) =>
  withConfig(options, (loaded) =>
    Effect.gen(function* () {
      // Loaded once the gateway runs, so that recovery does not wait for it.
      const { serverLayer } = yield* Effect.promise(() => import("../http/Server.js"))
      yield* Layer.build(serverLayer(loaded))
      return yield* (yield* Ownership).lost
    }).pipe(Effect.scoped, Effect.provide(gatewayLayer(loaded, options.verbose ? "info" : "none")))
  )
).pipe(Command.withDescription("Run the gateway until it is stopped."))
