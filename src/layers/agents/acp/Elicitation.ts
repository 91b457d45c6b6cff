/** Puts an agent's form, or its link, to the person whose turn it is. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { literalMarkdown } from "../../../schema/text/MarkdownSyntax.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import type { TurnService } from "../../../services/Turn.js"
import { type Field, fieldsOf, type Values } from "./Form.js"
import type { ElicitationParams, Form } from "./Incoming.js"

type Ask = TurnService["ask"]

export type Filled =
  { readonly action: "accept"; readonly content?: Values } | { readonly action: "decline" | "cancel" }

/** How often a field is put to someone whose answers do not fit. */
const tries = 3
/** Nobody answers more questions than this in a row. */
const maxFields = 30

const paragraphs = (...texts: ReadonlyArray<string | null | undefined>) => texts.filter(Boolean).join("\n\n")

const refuse = (why: string): Effect.Effect<Filled> =>
  Effect.as(Effect.logWarning(`A question of the agent's was not shown, since ${why}`), { action: "cancel" })

const askField = Effect.fnUntraced(function* (ask: Ask, field: Field, lead: string | undefined, wording: Wording) {
  const title = paragraphs(lead, field.question.title)
  const [preset] = Object.values(field.defaults)
  let detail =
    preset === undefined ? undefined : phrase(wording, "ifSkipped", { value: literalMarkdown(String(preset), false) })
  for (let asked = 0; asked < tries; asked++) {
    const outcome = yield* ask({ ...field.question, title, detail })
    if (outcome._tag === "Declined") return field.isRequired && preset === undefined ? "decline" : field.defaults
    if (outcome._tag !== "Chosen" && outcome._tag !== "Text") break
    const values = field.read(outcome)
    if (Either.isRight(values)) return values.right
    detail = phrase(wording, "doesNotFit", { reason: literalMarkdown(values.left, false) })
  }
  return "cancel"
})

/** The first option accepts. */
const confirm = (ask: Ask, title: string, options: ReadonlyArray<string>): Effect.Effect<Filled> =>
  Effect.map(ask({ title, options }), (outcome) => {
    if (outcome._tag === "Chosen") return { action: outcome.indexes[0] === 0 ? "accept" : "decline" }
    return { action: outcome._tag === "Declined" ? "decline" : "cancel" }
  })

/** Asks for each field in turn. Skipping a required one declines the form, and silence cancels it. */
export const fillIn: (ask: Ask, message: string, form: Form, wording?: Wording) => Effect.Effect<Filled> =
  Effect.fnUntraced(function* (ask, message, form, wording = {}) {
    const fields = fieldsOf(form)
    if (fields === undefined) return yield* refuse("it requires a kind of field that is not known")
    if (fields.length > maxFields) return yield* refuse(`it has more than ${maxFields} fields`)
    const lead = paragraphs(message, form.description)
    if (fields.length === 0) return yield* confirm(ask, lead, [phrase(wording, "yes"), phrase(wording, "no")])
    let content: Values = {}
    for (const field of fields) {
      const values = yield* askField(ask, field, field === fields[0] ? lead : undefined, wording)
      if (Predicate.isString(values)) return { action: values }
      content = { ...content, ...values }
    }
    return { action: "accept", content } as const
  })

/** Answers `elicitation/create`. A link is shown in full, and nothing here opens it. */
export const elicit = (ask: Ask, request: ElicitationParams, wording: Wording): Effect.Effect<Filled> => {
  if (request.mode === "form" && request.requestedSchema)
    return fillIn(ask, request.message, request.requestedSchema, wording)
  const url = (request.mode === "url" && request.url) || ""
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return refuse("it is neither a form nor a web address")
  return confirm(ask, paragraphs(request.message, `<${new URL(url).href}>`), [
    phrase(wording, "linkOpened"),
    phrase(wording, "no")
  ])
}
