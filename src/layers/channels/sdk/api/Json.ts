import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import type * as Schema from "effect/Schema"

/** The value that `text` holds, or undefined if it is not JSON. */
export const parseJson = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** A reader for what a platform sends, which gives undefined for a value of another shape. */
export const readAs = <A, I>(schema: Schema.Schema<A, I>): ((input: unknown) => A | undefined) => {
  const decode = ParseResult.decodeUnknownEither(schema)
  return (input) => Either.getOrUndefined(decode(input))
}

/** Where a value departs from its schema. It quotes nothing, since a payload may hold a token. */
export const mismatchAt = (issue: ParseResult.ParseIssue): string =>
  ParseResult.ArrayFormatter.formatIssueSync(issue)[0]?.path.join(".") || "its top level"
