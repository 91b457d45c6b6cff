import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { ConfigError, describe } from "../../../schema/Failure.js"

const isAbsent = (error: unknown, name: string): boolean =>
  Predicate.hasProperty(error, "code") &&
  error.code === "ERR_MODULE_NOT_FOUND" &&
  describe(error).includes(`package '${name}'`)

/**
 * Loads a package that only some installations need. If it is absent, the failure gives the command that installs
 * `range` of it. If it is there but broken, the failure says how.
 */
export const optionalDependency = <Module>(
  dependency: { readonly name: string; readonly range: string },
  load: () => Promise<Module>
): Effect.Effect<Module, ConfigError> =>
  Effect.tryPromise({
    try: load,
    catch: (error) =>
      new ConfigError({
        message: isAbsent(error, dependency.name)
          ? `This needs the package ${dependency.name}. Install it beside postrider: npm install "${dependency.name}@${dependency.range}"`
          : `The package ${dependency.name} could not be loaded: ${describe(error)}`
      })
  })
