import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { ParseIssue } from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { distance } from "fastest-levenshtein"
import { ConfigError } from "./Failure.js"
import { choicesOf, formsOf } from "./Shape.js"

/** Where a setting is, from the top of the config. */
export type SettingPath = ReadonlyArray<PropertyKey>

/** `channels.ops.allowedUsers[2]` */
export const showPath = (path: SettingPath): string =>
  path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\.+/, "") || "the config"

const bare = (word: string) => word.toLowerCase().replace(/[\s_-]/g, "")

/** The known word that is nearest to a mistyped one, if any is near. */
export const nearestTo = (typed: string, known: ReadonlyArray<string>): string | undefined => {
  const word = bare(typed)
  const contains = (a: string, b: string) => b.length >= 4 && (a.startsWith(b) || a.endsWith(b))
  const [nearest] = known
    .map((name) => ({ name, edits: distance(word, bare(name)) }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.ceil(name.length / 4) || contains(word, bare(name)) || contains(bare(name), word)
    )
    .sort((a, b) => a.edits - b.edits)
  return nearest?.name
}

/** A question that names that word. */
export const didYouMean = (typed: string, known: ReadonlyArray<string>): string | undefined => {
  const nearest = nearestTo(typed, known)
  return nearest && `did you mean "${nearest}"?`
}

// Not made ahead, since loading the locale's data would slow every start.
const either = (words: Iterable<string>) => new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words)

const nouns: Partial<Record<AST.AST["_tag"], string>> = {
  StringKeyword: "text",
  NumberKeyword: "a number",
  BooleanKeyword: "true or false",
  TupleType: "a list",
  TypeLiteral: "a map of keys and values"
}

const noun = (form: AST.AST) => (AST.isLiteral(form) ? String(form.literal) : (nouns[form._tag] ?? String(form)))
const expected = (ast: AST.AST) => `expected ${either(new Set(formsOf(ast).map(noun)))}`

const wrongValue = (ast: AST.AST, actual: unknown): string => {
  if (actual === null) return `${expected(ast)}, but it is empty (a value that starts with # needs quotes)`
  const guess = Predicate.isString(actual) ? didYouMean(actual, choicesOf(ast).map(String)) : undefined
  return guess === undefined ? expected(ast) : `${expected(ast)}; ${guess}`
}

/** A schema's own message may quote the value, and any value may be a credential in the wrong place. */
const withoutValue = (message: string, actual: unknown): string => {
  const text = message.replace(/, actual [^]*$/, "").replace(/^Expected/, "expected")
  if (!Predicate.isString(actual) || actual.length < 8) return text
  return text.replaceAll(JSON.stringify(actual), "the value").replaceAll(actual, "the value")
}

const ownMessage = (issue: ParseIssue & { readonly ast: AST.AST }): string | undefined => {
  const message = Option.getOrUndefined(AST.getMessageAnnotation(issue.ast))?.(issue)
  const text = Predicate.hasProperty(message, "message") ? message.message : message
  return Predicate.isString(text) ? withoutValue(text, issue.actual) : undefined
}

const plainly: Readonly<Record<string, string>> = {
  "a non empty string": "text that is not empty",
  "an integer": "a whole number"
}

const line = (path: SettingPath, text: string) => [`${showPath(path)}: ${text}`]

const unknownKey = (path: SettingPath, map: AST.AST): ReadonlyArray<string> => {
  // What follows a colon or an equals sign was meant as the value.
  const [key = "", value] = String(path.at(-1)).split(/[:=]/)
  const known = AST.getPropertySignatures(map).map(({ name }) => String(name))
  const advice =
    value === undefined
      ? (didYouMean(key, known) ?? `the keys here are ${known.join(", ")}`)
      : "put a colon and a space between a key and its value"
  return line([...path.slice(0, -1), key], `unknown key; ${advice}`)
}

/** One line for each mistake. `within` is the map or list that holds the value. */
const mistakes = (issue: ParseIssue, path: SettingPath, within: AST.AST): ReadonlyArray<string> => {
  if (issue._tag === "Pointer") return mistakes(issue.issue, path.concat(issue.path), within)
  if (issue._tag === "Unexpected")
    return AST.isTypeLiteral(within) ? unknownKey(path, within) : line(path, "one too many")
  if (issue._tag === "Missing") return line(path, `missing; ${expected(issue.ast.type)}`)
  const own = ownMessage(issue)
  if (own !== undefined) return line(path, own)
  switch (issue._tag) {
    case "Type":
    case "Forbidden":
      return line(path, issue.message ? withoutValue(issue.message, issue.actual) : wrongValue(issue.ast, issue.actual))
    case "Transformation":
      return mistakes(issue.issue, path, within)
    case "Refinement": {
      const explained = issue.issue._tag !== "Type" || issue.issue.message !== undefined
      if (issue.kind === "From" || explained) return mistakes(issue.issue, path, within)
      const rule = Option.getOrElse(AST.getDescriptionAnnotation(issue.ast), () => "another value")
      return line(path, `expected ${plainly[rule] ?? rule}`)
    }
    case "Composite": {
      const issues: ReadonlyArray<ParseIssue> = Arr.ensure(issue.issues)
      if (!AST.isUnion(issue.ast)) return issues.flatMap((inner) => mistakes(inner, path, issue.ast))
      // The member that the value comes nearest to is the one that was meant.
      const members = issues.filter((inner) => inner._tag !== "Type").map((inner) => mistakes(inner, path, within))
      const [nearest] = members.sort((a, b) => a.length - b.length)
      return nearest ?? line(path, wrongValue(issue.ast, issue.actual))
    }
  }
}

/**
 * Decodes settings that a person wrote. It fails with one line for each bad value or unknown key, which gives its
 * path below `root` and what would be right, and never the value.
 */
export const decodeSettings = <A, I>(
  schema: Schema.Schema<A, I>,
  input: unknown,
  root: string
): Effect.Effect<A, ConfigError> =>
  Effect.mapError(
    Schema.decodeUnknown(schema, { errors: "all", onExcessProperty: "error" })(input),
    ({ issue }) => new ConfigError({ message: Arr.dedupe(mistakes(issue, [root], schema.ast)).join("\n") })
  )
