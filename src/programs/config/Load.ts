import { existsSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { dirname, join } from "node:path"
import { parseEnv } from "node:util"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { isInside } from "../../layers/agents/Paths.js"
import { ChannelSettings } from "../../schema/Config.js"
import { strayDestinations, unknownChannel } from "../../schema/Destination.js"
import { ConfigError, describe } from "../../schema/Failure.js"
import { agentOfChannel } from "../../schema/Route.js"
import { decodeSettings } from "../../schema/Settings.js"
import type { ChannelSpec } from "../../services/Channels.js"
import type { LimitValues } from "../../services/Limits.js"
import { type AgentConfig, type AgentsConfig, resolveAgent, resolveAndAnchor } from "./Agents.js"
import { loadChannelType } from "./ChannelTypes.js"
import { ChannelEntry, ConfigFile, limitsOf } from "./ConfigFile.js"
import { conform, resolvePath } from "./Conform.js"
import { parseConfigText } from "./Document.js"
import { badConditions, strayNames } from "./Routing.js"
import { postgresSecrets, programSecrets } from "./Secrets.js"
import { agentsFolder, defaultWorkspace, type StateConfig, stateStem } from "./StateFiles.js"
import { type Environment, expandVariables } from "./Variables.js"

/** A config that has been checked. */
export interface LoadedConfig
  extends AgentsConfig,
    Omit<ConfigFile, "state" | "agent" | "agents" | "limits" | "channels"> {
  /** Undefined when there is none, and everything has its default. */
  readonly file: string | undefined
  readonly state: StateConfig
  readonly limits: LimitValues
  /** The named agent of each channel that has one. */
  readonly channelAgents: Readonly<Record<string, string>>
  readonly channels: Readonly<Record<string, ChannelSpec>>
  /** Every credential in it, to be kept out of all that is shown or stored. */
  readonly secrets: ReadonlyArray<string>
}

export interface LoadOptions {
  /** It must exist. If absent, the first of `defaultConfigNames` in `cwd` that does. */
  readonly file?: string | undefined
  /** A file of `NAME=value` lines, which come before the environment. */
  readonly envFile?: string | undefined
  /** A command line that replaces the config's `agent`. */
  readonly agentCommand?: string | undefined
  /** The only top-level keys to read. A command that needs no channel then needs none of their variables. */
  readonly only?: ReadonlyArray<keyof ConfigFile> | undefined
  readonly cwd?: string | undefined
  readonly env?: Environment | undefined
}

export const defaultConfigNames: ReadonlyArray<string> = ["postrider.yaml", "postrider.yml", "postrider.json"]

const maxFileBytes = 1024 * 1024

const readText = (file: string, ifMissing: string): Effect.Effect<string, ConfigError> =>
  Effect.gen(function* () {
    const refuse = (text: string) => new ConfigError({ message: `${file}: ${text}` })
    const bytes = yield* Effect.tryPromise({
      try: () => readFile(file),
      catch: (error) => refuse(existsSync(file) ? describe(error) : ifMissing)
    })
    if (bytes.length > maxFileBytes) return yield* refuse("a config file holds at most 1 MiB")
    return yield* Effect.try({
      try: () => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
      catch: () => refuse("this is not UTF-8 text; save it again as UTF-8")
    })
  })

const readDocument = (file: string): Effect.Effect<unknown, ConfigError> =>
  Effect.flatMap(readText(file, "no such file; `postrider init` writes one"), (text) => parseConfigText(text, file))

const loadChannel = (name: string, written: unknown, folder: string, words: ConfigFile["words"]) =>
  Effect.gen(function* () {
    const path = `channels.${name}`
    const entry = conform(ChannelEntry.ast, written, folder)
    const { type, agent, ...settings } = yield* decodeSettings(ChannelEntry, entry, path)
    const definition = yield* loadChannelType(type, folder, `${path}.type`)
    const schema = Schema.Struct({ ...ChannelSettings.fields, ...definition.fields })
    const own = settings.words ?? {}
    const worded = words && Predicate.isRecord(own) ? { ...settings, words: { ...words, ...own } } : settings
    const spec = definition.fromConfig(conform(schema.ast, worded, folder))
    const { secrets } = yield* spec.configure(name)
    return { name, spec, secrets, agent }
  })

/** Checks every part before it fails, so that one run shows all the mistakes. */
const decodeParts = (document: unknown, folder: string) =>
  Effect.gen(function* () {
    const written = channelsIn(document)
    const top = yield* Effect.either(decodeSettings(ConfigFile, conform(ConfigFile.ast, document, folder), ""))
    const [errors, channels] = yield* Effect.partition(Object.entries(written), ([name, channel]) =>
      loadChannel(name, channel, folder, Either.getOrUndefined(top)?.words)
    )
    if (Either.isRight(top)) {
      const strays = [
        ...badConditions(document),
        ...strayDestinations("schedules", top.right.schedules, Object.keys(written)),
        ...strayDestinations("hooks", top.right.hooks, Object.keys(written)),
        ...strayDestinations("messageTool.destinations", top.right.messageTool.destinations, Object.keys(written))
      ]
      const named = new Map(channels.map(({ name, agent }) => [name, Predicate.isString(agent) ? agent : undefined]))
      strays.push(
        ...strayNames(
          top.right,
          Record.map(written, (_, name) => named.get(name))
        )
      )
      const { alerts } = top.right
      const strayAlerts = typeof alerts === "object" && unknownChannel(alerts.channel, Object.keys(written))
      if (strayAlerts) strays.push(`alerts.channel: ${strayAlerts}`)
      errors.push(...strays.map((message) => new ConfigError({ message })))
    }
    if (Either.isRight(top) && errors.length === 0) return { settings: top.right, channels }
    const all = Either.isLeft(top) ? [top.left, ...errors] : errors
    return yield* new ConfigError({ message: all.map(({ message }) => message).join("\n") })
  })

const findFile = ({ file, cwd = process.cwd() }: LoadOptions) =>
  file === undefined
    ? defaultConfigNames.map((name) => join(cwd, name)).find((path) => existsSync(path))
    : resolvePath(file, cwd)

const channelsIn = (document: unknown) =>
  Predicate.isRecord(document) && Predicate.isRecord(document.channels) ? document.channels : {}

/** The names of the config's channels. It needs none of their variables. */
export const channelNames = (options: LoadOptions): Effect.Effect<ReadonlyArray<string>, ConfigError> => {
  const file = findFile(options)
  return file === undefined ? Effect.succeed([]) : Effect.map(readDocument(file), (it) => Object.keys(channelsIn(it)))
}

/** Finds, reads and checks the config. It connects to nothing. */
export const loadConfig = (options: LoadOptions = {}): Effect.Effect<LoadedConfig, ConfigError> =>
  Effect.gen(function* () {
    const { cwd = process.cwd(), agentCommand, only } = options
    const envFile = options.envFile && resolvePath(options.envFile, cwd)
    const env = { ...(options.env ?? process.env), ...(envFile && parseEnv(yield* readText(envFile, "no such file"))) }
    const file = findFile(options)
    const folder = file === undefined ? cwd : dirname(file)
    const whole = file === undefined ? {} : yield* readDocument(file)
    const wanted =
      only && Predicate.isRecord(whole)
        ? Struct.pick(whole, ...only, ...(only.includes("channels") ? ["words"] : []))
        : whole
    const { document, uses } = yield* expandVariables(wanted, env)
    const { settings, channels } = yield* decodeParts(document, folder)

    const state: StateConfig = /^postgres(ql)?:/.test(settings.state)
      ? { type: "postgres", url: Redacted.make(settings.state) }
      : { type: "sqlite", path: resolvePath(settings.state, folder) }
    const workspace = defaultWorkspace(state)
    // An agent that is named on the command line works where that was typed, unless the config is there.
    const typedIn = file !== undefined && isInside(cwd, file) ? undefined : cwd
    const agent =
      agentCommand === undefined
        ? resolveAgent(settings.agent, folder, workspace)
        : resolveAgent({ type: "acp", command: agentCommand, args: [], env: {}, cwd: typedIn }, cwd, workspace)
    const own = channels.flatMap(({ name, agent }) =>
      Predicate.isObject(agent) ? [[agentOfChannel(name), agent] as const] : []
    )
    const agents = Record.map({ ...settings.agents, ...Object.fromEntries(own) }, (each) =>
      resolveAgent(each, folder, workspace)
    )
    // A node cannot hand a process to another machine, and Windows has no process groups to end an agent by.
    const noKeeper = settings.cluster !== false ? "in a cluster" : process.platform === "win32" && "on Windows"
    const wantsKeeper = (each: AgentConfig) => each.type === "acp" && each.keepFor && !Duration.isZero(each.keepFor)
    if (noKeeper && [agent, ...Object.values(agents)].some(wantsKeeper))
      return yield* new ConfigError({
        message: `keepFor: an agent cannot outlive its gateway ${noKeeper}; leave this out`
      })
    const { transcriber } = settings
    const secrets = new Set([
      ...channels.flatMap((channel) => channel.secrets),
      ...programSecrets([agent, ...Object.values(agents)], transcriber, uses),
      ...Object.values(settings.hooks).map(({ secret }) => Redacted.value(secret)),
      ...(transcriber?.type === "openai" && transcriber.apiKey ? [Redacted.value(transcriber.apiKey)] : []),
      ...(settings.http.token ? [Redacted.value(settings.http.token)] : []),
      ...(state.type === "postgres" ? postgresSecrets(settings.state) : [])
    ])
    return {
      ...settings,
      file,
      state,
      agent,
      agents,
      channelAgents: Object.fromEntries(
        channels.flatMap(({ name, agent }) => (Predicate.isString(agent) ? [[name, agent]] : []))
      ),
      keepersIn: noKeeper ? undefined : agentsFolder(state),
      transcriber:
        transcriber?.type === "command" ? { ...transcriber, ...resolveAndAnchor(transcriber, folder) } : transcriber,
      limits: limitsOf(settings.limits),
      channels: Object.fromEntries(channels.map(({ name, spec }) => [name, spec])),
      secrets: [...secrets],
      // The variables that a config names are often kept in a `.env` beside it.
      protectedPaths: [file ?? [], envFile ?? [], join(folder, ".env"), stateStem(state)].flat()
    }
  })
