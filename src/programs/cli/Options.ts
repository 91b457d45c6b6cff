import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { ConfigError } from "../../schema/Failure.js"
import { type LoadedConfig, loadConfig } from "../config/Load.js"
import { stderrLogger } from "../gateway/Logging.js"

const optionalText = (name: string, description: string) =>
  Options.text(name).pipe(Options.withDescription(description), Options.optional, Options.map(Option.getOrUndefined))

export const config: Options.Options<string | undefined> = Options.withAlias(
  optionalText("config", "The config file. The default is postrider.yaml in this folder."),
  "c"
)

export const agent: Options.Options<string | undefined> = optionalText(
  "agent",
  'The command line of an Agent Client Protocol agent, such as "opencode acp". It replaces the agent of the config.'
)

export const json: Options.Options<boolean> = Options.withDescription(
  Options.boolean("json"),
  "Print JSON, for scripts."
)

/** Loads the config, and runs a command with a log that knows its secrets. */
export const withConfig = <A, E, R>(
  options: { readonly config: string | undefined; readonly agent?: string | undefined },
  run: (config: LoadedConfig) => Effect.Effect<A, E, R>
): Effect.Effect<A, E | ConfigError, R> =>
  Effect.flatMap(loadConfig({ file: options.config, agentCommand: options.agent }), (loaded) =>
    Effect.provide(run(loaded), stderrLogger(loaded.secrets))
  )
