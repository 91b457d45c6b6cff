import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { ChannelError } from "../../../../schema/Failure.js"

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
  return (input) => {
    try {
      return Either.getOrUndefined(decode(input))
    } catch {
      // Schema turns a union's tag into text before it checks it, and that throws for some objects.
      return undefined
    }
  }
}

// Schema's own formatters print the value, which overflows the stack if it is nested deeply enough.
const pathTo = (issue: ParseResult.ParseIssue | undefined): ReadonlyArray<PropertyKey> => {
  if (issue?._tag === "Pointer") return [...Arr.ensure(issue.path), ...pathTo(issue.issue)]
  if (issue?._tag === "Composite") return pathTo(Arr.ensure(issue.issues)[0])
  return issue?._tag === "Refinement" || issue?._tag === "Transformation" ? pathTo(issue.issue) : []
}

/** Where a value departs from its schema. It quotes nothing, since a payload may hold a token. */
export const mismatchAt = (issue: ParseResult.ParseIssue): string => pathTo(issue).join(".") || "its top level"

/**
 * A reader for what ought to be a person's message. A value of another shape fails as `invalid_payload`, and when
 * `normalize` fails in that way, the core skips the event with a warning that says where it differs.
 */
export const readOrFail = <A, I>(
  schema: Schema.Schema<A, I>,
  what = "The message"
): ((input: unknown) => Effect.Effect<A, ChannelError>) => {
  const decode = ParseResult.decodeUnknown(schema)
  const unreadable = (issue: ParseResult.ParseIssue) =>
    new ChannelError({ kind: "invalid_payload", message: `${what} cannot be read at ${mismatchAt(issue)}` })
  return (input) => Effect.mapError(decode(input), unreadable)
}

/** Whether a payload has a Schema's shape. It builds no error, and leaves the payload as it is. */
export const conforms = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => value is A) => Schema.is(schema)
