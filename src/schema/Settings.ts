import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { ConfigError } from "./Failure.js"

/** Decodes settings that a person wrote. A bad value or an unknown key fails with its path, below `root`. */
export const decodeSettings = <A, I>(
  schema: Schema.Schema<A, I>,
  input: unknown,
  root: string
): Effect.Effect<A, ConfigError> =>
  Effect.mapError(Schema.decodeUnknown(schema, { errors: "all", onExcessProperty: "error" })(input), (error) => {
    const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
    return new ConfigError({
      message: issues.map((issue) => `${[root, ...issue.path].filter(Boolean).join(".")}: ${issue.message}`).join("\n")
    })
  })
