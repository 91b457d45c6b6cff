/** Reads the config again, and applies the difference to the running gateway. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { ConfigError } from "../../schema/Failure.js"
import { type Reloaded, reloadedText } from "../../schema/Reload.js"
import { Channels, type ChannelsService } from "../../services/Channels.js"
import { Limits } from "../../services/Limits.js"
import { Secrets } from "../../services/Secrets.js"
import { pathOfAgent } from "../config/Agents.js"
import type { LoadedConfig } from "../config/Load.js"
import { HookTable } from "../senders/Hooks.js"
import { Timetable } from "../senders/Timetable.js"
import { Answering } from "./Answering.js"
import { Transcribing } from "./Transcribing.js"

const fixedKeys = ["state", "http", "cluster", "tracing", "alerts"] as const
const plainKeys = ["routes", "people", "schedules", "hooks", "transcriber", "limits"] as const

const textOf = (value: unknown) =>
  JSON.stringify(value, function (this: Record<string, unknown>, key, shown) {
    const raw = this[key]
    return Redacted.isRedacted(raw) ? Redacted.value(raw) : shown
  })

const differing = (before: LoadedConfig, after: LoadedConfig, keys: ReadonlyArray<keyof LoadedConfig>) =>
  keys.filter((key) => textOf(before[key]) !== textOf(after[key]))

const fingerprints = ({ current }: ChannelsService) =>
  new Map(Array.from(current, ([name, { type, fingerprint }]) => [name, `${type} ${fingerprint}`]))

/** `load` reads the config that the gateway was started with, as it is now. If it fails, nothing changes. */
export const makeReload: (
  first: LoadedConfig,
  load: Effect.Effect<LoadedConfig, ConfigError>
) => Effect.Effect<
  Effect.Effect<Reloaded, ConfigError>,
  never,
  Channels | Answering | Timetable | HookTable | Transcribing
> = Effect.fnUntraced(function* (first, load) {
  const channels = yield* Channels
  const answering = yield* Answering
  const timetable = yield* Timetable
  const hooks = yield* HookTable
  const replaceTranscriber = yield* Transcribing
  const limits = yield* Limits
  const secrets = yield* Secrets
  const oneAtATime = yield* Effect.makeSemaphore(1)
  let last = first

  const apply = Effect.fnUntraced(function* (config: LoadedConfig) {
    const before = fingerprints(channels)
    const problems: Array<string> = []
    const noteFailure = <E extends Error>(step: Effect.Effect<void, E>) =>
      Effect.catchAll(step, ({ message }) => Effect.sync(() => problems.push(message)))
    secrets.add(config.secrets)
    // A bot that has moved to another name must never be listened to twice, so removals come first.
    for (const name of before.keys())
      if (!Object.hasOwn(config.channels, name)) yield* noteFailure(channels.remove(name))
    const agents = yield* answering.replace({
      ...config,
      keepersIn: first.keepersIn,
      protectedPaths: first.protectedPaths
    })
    if (differing(last, config, ["transcriber"]).length > 0) replaceTranscriber(config)
    Object.assign(limits, config.limits)
    for (const [name, spec] of Object.entries(config.channels))
      yield* noteFailure(channels.add(name, spec, { trusted: true }))
    yield* noteFailure(timetable.replace(config.schedules))
    yield* noteFailure(hooks.replace(config.hooks))

    const after = fingerprints(channels)
    const names = [...new Set([...before.keys(), ...after.keys()])].filter(
      (name) => before.get(name) !== after.get(name) || last.channelAgents[name] !== config.channelAgents[name]
    )
    const changed = [
      ...names.map((name) => `channels.${name}`),
      ...agents.map(pathOfAgent),
      ...differing(last, config, plainKeys)
    ]
    last = config
    return { changed, needsRestart: differing(first, config, fixedKeys), problems }
  })

  return load.pipe(
    Effect.flatMap(apply),
    Effect.tapBoth({
      onSuccess: (result) => Effect.logInfo(reloadedText(result)),
      onFailure: ({ message }) => Effect.logError(`The config was not reloaded, and nothing has changed: ${message}`)
    }),
    Effect.uninterruptible,
    oneAtATime.withPermits(1)
  )
})
