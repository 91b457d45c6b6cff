/** The fields of a form that an agent wants filled in, each as a question with the rule for reading its answer. */
import { runInNewContext } from "node:vm"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { QuestionOutcome } from "../../../schema/Question.js"
import type { QuestionRequest } from "../../../services/Turn.js"
import type { Form } from "./Incoming.js"

export type Values = Record<string, Acp.ElicitationContentValue>

export interface Field {
  /** Its title is empty if the field is the only one and has no words of its own. */
  readonly question: QuestionRequest
  readonly isRequired: boolean
  /** What skipping it gives. */
  readonly defaults: Values
  /** The values that an answer gives, or what is wrong with it. */
  readonly read: (answer: Extract<QuestionOutcome, { _tag: "Chosen" | "Text" }>) => Either.Either<Values, string>
}

const maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })
const text = maybe(Schema.String)
const number = maybe(Schema.Number)
const Titled = maybe(Schema.Array(Schema.Struct({ const: Schema.String, title: text, description: text })))
const Untitled = maybe(Schema.Array(Schema.String))

const Property = Schema.Struct({
  type: Schema.Literal("string", "number", "integer", "boolean", "array"),
  title: text,
  description: text,
  default: maybe(
    Schema.Union(Schema.String, Schema.Number, Schema.Boolean, Schema.mutable(Schema.Array(Schema.String)))
  ),
  enum: Untitled,
  oneOf: Titled,
  items: maybe(Schema.Unknown),
  minItems: number,
  maxItems: number,
  minLength: number,
  maxLength: number,
  minimum: number,
  maximum: number,
  pattern: text,
  format: text
})
type Property = typeof Property.Type

const decodeProperty = Schema.decodeUnknownOption(Property)
const decodeItems = Schema.decodeUnknownOption(Schema.Struct({ enum: Untitled, anyOf: Titled }))

const optionsOf = (property: Property): ReadonlyArray<{ readonly label: string; readonly value: string | boolean }> => {
  if (property.type === "boolean") return [true, false].map((value) => ({ label: value ? "Yes" : "No", value }))
  const items = Option.getOrUndefined(decodeItems(property.items))
  const titled = (property.oneOf ?? items?.anyOf)?.map(({ const: value, title = value, description }) => ({
    label: description ? `${title}: ${description}` : title,
    value
  }))
  return titled ?? (property.enum ?? items?.enum ?? []).map((value) => ({ label: value, value }))
}

const outside = (value: number, least: number | undefined, most: number | undefined): string | undefined => {
  if (least !== undefined && value < least) return `at least ${least}`
  return most !== undefined && value > most ? `at most ${most}` : undefined
}

/** A pattern can take for ever on some texts, so it has a deadline. One that cannot be run is left to the agent. */
const matches = (pattern: string, words: string): boolean =>
  Either.getOrElse(
    Either.try(
      () => runInNewContext("new RegExp(pattern, 'u').test(words)", { pattern, words }, { timeout: 100 }) === true
    ),
    () => true
  )

const isDate = (words: string) =>
  /^\d{4}-\d\d-\d\d$/.test(words) && !Number.isNaN(Date.parse(words)) && new Date(words).toISOString().startsWith(words)

const formats = new Map<string | undefined, readonly [name: string, fits: (words: string) => boolean]>([
  ["email", ["an email address", (words) => /^[^\s@]+@[^\s@]+$/.test(words)]],
  ["uri", ["a full address, such as https://example.com", (words) => URL.canParse(words)]],
  ["date", ["a date, such as 2027-01-31", isDate]],
  [
    "date-time",
    [
      "a time, such as 2027-01-31T09:00:00Z",
      (words) => isDate(words.slice(0, 10)) && /^T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(words.slice(10))
    ]
  ]
])

const readWords = (property: Property, words: string): Either.Either<string | number, string> => {
  if (property.type === "number" || property.type === "integer") {
    const value = Number(words)
    if (!Number.isFinite(value)) return Either.left("It must be a number.")
    if (property.type === "integer" && !Number.isInteger(value)) return Either.left("It must be a whole number.")
    const bound = outside(value, property.minimum, property.maximum)
    return bound ? Either.left(`It must be ${bound}.`) : Either.right(value)
  }
  const bound = outside(Array.from(words).length, property.minLength, property.maxLength)
  if (bound) return Either.left(`It must have ${bound} characters.`)
  const [format, fits] = formats.get(property.format) ?? []
  if (fits && !fits(words)) return Either.left(`It must be ${format}.`)
  const { pattern } = property
  return pattern && !matches(pattern, words) ? Either.left(`It must match ${pattern}`) : Either.right(words)
}

const isCodexNote = Schema.is(
  Schema.Struct({ codex: Schema.Struct({ role: Schema.Literal("user_note"), questionId: Schema.String }) })
)

/** Codex wants this option to be chosen beside an answer in a person's own words. */
const codexOther = "None of the above"

/** The field for "other" that Claude and Codex put beside a choice. In a chat, the two are one question. */
const otherFieldOf = (key: string, { properties = {}, required }: Form): string | undefined =>
  Object.entries(properties).find(
    ([name, { type, _meta }]) =>
      type === "string" &&
      !required?.includes(name) &&
      (name === `${key}_custom` || (isCodexNote(_meta) && _meta.codex.questionId === key))
  )?.[0]

const fieldOf = (key: string, property: Property, form: Form) => {
  const options = optionsOf(property)
  const multiple = property.type === "array"
  const other = options.length > 0 ? otherFieldOf(key, form) : undefined
  const read: Field["read"] = (answer) => {
    if (answer._tag === "Text") {
      if (other === undefined) return Either.map(readWords(property, answer.text), (value) => ({ [key]: value }))
      const beside = options.some(({ value }) => value === codexOther) ? { [key]: codexOther } : {}
      return Either.right({ ...beside, [other]: answer.text })
    }
    const chosen = answer.indexes.flatMap((index) => options[index]?.value ?? [])
    const bound = outside(chosen.length, property.minItems, property.maxItems)
    return bound
      ? Either.left(`Choose ${bound}.`)
      : Either.right({ [key]: multiple ? chosen.map(String) : (chosen[0] ?? "") })
  }
  const { title, description } = property
  const isAlone = Object.keys(form.properties ?? {}).every((name) => name === key || name === other)
  const question = {
    title: [title, description].filter(Boolean).join("\n\n") || (isAlone ? "" : key),
    options: options.map(({ label }) => label),
    multiple,
    allowText: other !== undefined
  }
  const defaults = property.default === undefined ? {} : { [key]: property.default }
  const field: Field = { question, isRequired: form.required?.includes(key) ?? false, defaults, read }
  return multiple && options.length === 0 ? [] : [{ key, other, field }]
}

/** Undefined if a required field is of a kind that cannot be asked for. An optional one is then left out. */
export const fieldsOf = (form: Form): ReadonlyArray<Field> | undefined => {
  const properties = Object.entries(form.properties ?? {})
  const all = properties.flatMap(([key, property]) =>
    Option.toArray(decodeProperty(property)).flatMap((decoded) => fieldOf(key, decoded, form))
  )
  if (form.required?.some((name) => !all.some(({ key }) => key === name))) return undefined
  return all.filter(({ key }) => !all.some(({ other }) => other === key)).map(({ field }) => field)
}
