import * as Command from "@effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import type { LoadedConfig } from "../config/Load.js"
import { keptAgents, stopKeptAgents } from "../gateway/Keepers.js"
import { stateLayer } from "../gateway/Storage.js"
import { runningGateway } from "../http/GatewayFiles.js"
import { hasGateway } from "../senders/Courier.js"
import { CommandFailed } from "./ExitCodes.js"
import { callGateway, whileGatewayRuns, whyNoAddress } from "./GatewayCall.js"
import { config, withConfig } from "./Options.js"

const cannotStop = (why: string) => new CommandFailed({ message: `The gateway cannot be stopped from here: ${why}.` })

/** Stops the gateway as Ctrl-C would, and waits for it to end. False if none was running. */
const stopGateway = Effect.fnUntraced(function* (loaded: LoadedConfig) {
  const isRunning = Effect.catchAll(Effect.provide(hasGateway, stateLayer(loaded)), (error) =>
    Effect.as(whileGatewayRuns(loaded, error), true)
  )
  // No gateway starts on a damaged store, but agents may still be kept for one.
  const isDamage = (error: StoreError | ConfigError) => error._tag === "StoreError" && error.reason === "damaged"
  if (!(yield* Effect.catchIf(isRunning, isDamage, () => Effect.succeed(false)))) return false
  const found = yield* runningGateway(loaded)
  if (found === undefined) return yield* cannotStop(whyNoAddress)
  // Its answer shows that the process with that id is still the gateway. This route needs nothing from the store.
  yield* Effect.mapError(callGateway(found, "/api/openapi.json", Schema.Unknown), cannotStop)
  yield* Effect.try({ try: () => process.kill(found.pid, "SIGINT"), catch: () => cannotStop("it is another user's") })
  const isAlive = Effect.isSuccess(Effect.try(() => process.kill(found.pid, 0)))
  // A process that has ended counts as alive until its parent has heard of that, and by then its store is free.
  while ((yield* isAlive) && (yield* Effect.orElseSucceed(isRunning, () => false))) yield* Effect.sleep(100)
  return true
})

export const stop = Command.make("stop", { config }, (options) =>
  withConfig({ ...options, only: ["state", "http"] }, (loaded) =>
    Effect.gen(function* () {
      const agents = yield* keptAgents(loaded.state)
      const hadGateway = yield* stopGateway(loaded)
      yield* stopKeptAgents(loaded.state)
      const stopped = [...(hadGateway ? ["the gateway"] : []), ...agents.map(({ agent }) => `the agent "${agent}"`)]
      yield* Console.log(stopped.length > 0 ? `Stopped ${stopped.join(" and ")}.` : "Nothing was running.")
    })
  )
).pipe(Command.withDescription("Stop the gateway and its agents, also in the middle of a turn."))
