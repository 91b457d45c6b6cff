import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { Reloaded, reloadedText } from "../../schema/Reload.js"
import { runningGateway } from "../http/GatewayFiles.js"
import { CommandFailed } from "./ExitCodes.js"
import { callGateway } from "./GatewayCall.js"
import { config, json, withConfig } from "./Options.js"
import { print } from "./Output.js"

const notReloaded = (why: string) => new CommandFailed({ message: `Nothing was reloaded: ${why}` })

export const reload = Command.make("reload", { config, json }, (options) =>
  withConfig({ ...options, only: ["state", "http"] }, (loaded) =>
    Effect.gen(function* () {
      const gateway = yield* runningGateway(loaded)
      if (gateway === undefined) return yield* notReloaded("no gateway of this config's state runs on this machine.")
      const result = yield* Effect.mapError(callGateway(gateway, "/api/reload", Reloaded, {}), notReloaded)
      yield* print(options.json, result, reloadedText)
      if (result.problems.length > 0) return yield* new CommandFailed({ message: "Part of the config is not in use." })
    })
  )
).pipe(Command.withDescription("Have the running gateway read its config again, and apply what has changed."))
