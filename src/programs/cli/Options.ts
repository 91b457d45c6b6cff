import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import type { Duration } from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { TimeSpan } from "../../schema/Config.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { MessageTarget } from "../../schema/Message.js"
import type { Channels } from "../../services/Channels.js"
import { makeScrubber } from "../../services/internal/secrets/Scrubber.js"
import type { State } from "../../services/State.js"
import { type LoadedConfig, type LoadOptions, loadConfig } from "../config/Load.js"
import { foundation } from "../gateway/Gateway.js"
import { stderrLogger } from "../gateway/Logging.js"
import { stateLayer } from "../gateway/Storage.js"

export const optionalText = (name: string, description: string): Options.Options<string | undefined> =>
  Options.text(name).pipe(Options.withDescription(description), Options.optional, Options.map(Option.getOrUndefined))

export const flag = (name: string, description: string): Options.Options<boolean> =>
  Options.withDescription(Options.boolean(name), description)

export const timeSpan = (name: string, description: string): Options.Options<Duration> =>
  Options.text(name).pipe(
    Options.withDescription(description),
    Options.mapTryCatch(Schema.decodeSync(TimeSpan), () =>
      HelpDoc.p(`--${name} takes a length of time with its unit, such as 90s or "2 days"`)
    )
  )

export const configFile: Options.Options<string | undefined> = Options.withAlias(
  optionalText("config", "The config file. The default is postrider.yaml in this folder."),
  "c"
)

/** Where the config and its variables come from. */
export type ConfigSource = Pick<LoadOptions, "file" | "envFile">

export const config: Options.Options<ConfigSource> = Options.all({
  file: configFile,
  envFile: optionalText("env-file", "A file of NAME=value lines, for the variables that the config names.")
})

export const agent: Options.Options<string | undefined> = optionalText(
  "agent",
  'The command line of an Agent Client Protocol agent, such as "opencode acp". It replaces the agent of the config.'
)

export const json: Options.Options<boolean> = flag("json", "Print JSON, for scripts.")

export const thread: Options.Options<string | undefined> = optionalText(
  "thread",
  "The thread or topic inside the chat."
)

export const kind: Options.Options<MessageTarget["kind"]> = Options.choice(
  "kind",
  MessageTarget.fields.kind.literals
).pipe(
  Options.withDescription("What the chat is, for a platform that addresses groups differently."),
  Options.withDefault("direct" as const)
)

interface Located {
  readonly config: ConfigSource
}

/** Loads the config, and runs a command with a log that knows its secrets. */
export const withConfig = <A, E, R>(
  options: Located & Pick<LoadOptions, "only"> & { readonly agent?: string | undefined },
  run: (config: LoadedConfig) => Effect.Effect<A, E, R>
): Effect.Effect<A, E | ConfigError, R> =>
  Effect.flatMap(loadConfig({ ...options.config, agentCommand: options.agent, only: options.only }), (loaded) =>
    Effect.provide(run(loaded), stderrLogger(makeScrubber(loaded.secrets).scrub))
  )

/** Runs a command on the config's store. It works in a shell that has none of the channels' credentials. */
export const withStore = <A, E>(
  options: Located,
  run: Effect.Effect<A, E, State>
): Effect.Effect<A, E | ConfigError | StoreError> =>
  withConfig({ config: options.config, only: ["state"] }, (loaded) => Effect.provide(run, stateLayer(loaded)))

/** The same, with the channels if this shell can load them. Only a message that never rendered needs its channel. */
export const withGuest = <A, E>(
  options: Located,
  run: Effect.Effect<A, E, State | Channels>
): Effect.Effect<A, E | ConfigError | StoreError> =>
  Effect.flatMap(Effect.isSuccess(loadConfig(options.config)), (isWhole) =>
    withConfig({ config: options.config, only: isWhole ? undefined : ["state"] }, (loaded) =>
      Effect.provide(run, foundation(loaded))
    )
  )
