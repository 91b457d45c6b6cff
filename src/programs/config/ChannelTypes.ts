import { join } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { builtInChannels } from "../../layers/channels/Registry.js"
import type { ChannelDefinition } from "../../layers/channels/sdk/Definition.js"
import { ConfigError, describe } from "../../schema/Failure.js"
import { didYouMean } from "../../schema/Settings.js"
import { resolvePath } from "./Conform.js"

const isDefinition = (value: unknown): value is ChannelDefinition =>
  Predicate.hasProperty(value, "fromConfig") && Predicate.hasProperty(value, "fields")

const locate = async (type: string, folder: string): Promise<string> => {
  const { moduleResolve } = await import("import-meta-resolve")
  const specifier = /^[.~/]/.test(type) ? pathToFileURL(resolvePath(type, folder)).href : type
  return moduleResolve(specifier, pathToFileURL(join(folder, "/")), new Set(["node", "import"])).href
}

/** The platform that a channel's `type` names: a built-in one, or a module as seen from `folder`. */
export const loadChannelType = (
  type: string,
  folder: string,
  path: string
): Effect.Effect<ChannelDefinition, ConfigError> =>
  Effect.gen(function* () {
    const refuse = (text: string) => new ConfigError({ message: `${path}: ${text}` })
    const load = (module: () => Promise<unknown>) =>
      Effect.tryPromise({ try: module, catch: (error) => refuse(`${type} failed to load: ${describe(error)}`) })
    const names = Object.keys(builtInChannels)
    const thirdParty = Effect.tryPromise({
      try: () => locate(type, folder),
      catch: () =>
        refuse(
          `neither a built-in platform nor a module that can be imported from ${folder}; ` +
            (didYouMean(type, names) ?? `the built-in ones are ${names.join(", ")}`)
        )
    }).pipe(Effect.flatMap((url) => load(() => import(url))))

    const builtIn = new Map(Object.entries(builtInChannels)).get(type.toLowerCase())
    const module = yield* builtIn ? load(builtIn) : thirdParty
    if (Predicate.hasProperty(module, "default") && isDefinition(module.default)) return module.default
    return yield* refuse(`the default export of ${type} should be what defineChannel returns`)
  })

/** Every built-in platform. This loads them all. */
export const loadBuiltInChannels: Effect.Effect<ReadonlyArray<ChannelDefinition>> = Effect.forEach(
  Object.values(builtInChannels),
  (load) => Effect.map(Effect.promise(load), (module) => module.default)
)
