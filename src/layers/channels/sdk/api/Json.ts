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

/**
 * A reader for a batch, such as a page of history or a socket's frames. An item of another shape is skipped with a
 * warning that says where it differs, so that it neither holds up the rest nor vanishes without a trace.
 */
export const readEach = <A, I>(
  schema: Schema.Schema<A, I>,
  what: string
): ((inputs: ReadonlyArray<unknown>) => Effect.Effect<Array<A>>) => {
  const decode = ParseResult.decodeUnknownEither(schema)
  const read = (input: unknown): Either.Either<A, string> => {
    try {
      return Either.mapLeft(decode(input), mismatchAt)
    } catch {
      return Either.left("its top level")
    }
  }
  return (inputs) => {
    const [[place, ...others], items] = Arr.partitionMap(inputs, read)
    if (place === undefined) return Effect.succeed(items)
    const more = others.length > 0 ? `, and ${others.length} more` : ""
    return Effect.as(Effect.logWarning(`Skipped ${what} that cannot be read at ${place}${more}`), items)
  }
}

/** Whether a payload has a Schema's shape. It builds no error, and leaves the payload as it is. */
export const conforms = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => value is A) => Schema.is(schema)
