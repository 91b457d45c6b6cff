/** Answers `session/request_permission`, which is an approval, or else Qwen Code's way to ask a question. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { TurnService } from "../../../services/Turn.js"
import { callDetail } from "./CallDetail.js"
import { fillIn } from "./Elicitation.js"
import type { PermissionParams, ToolReport } from "./Incoming.js"

/** The kinds that say what a tool does. The others, such as `other`, take in too much to be allowed as one. */
const narrowKinds: ReadonlyArray<string> = ["read", "edit", "delete", "move", "search", "execute", "fetch"]

/** What "for the session" would allow: the call's kind, or else its one tool. */
const toolKindOf = (reports: ReadonlyArray<ToolReport>): string | undefined => {
  const kind = reports.findLast((report) => report.kind)?.kind
  if (kind && narrowKinds.includes(kind)) return kind
  const name = reports.map((report) => report.name ?? report._meta?.toolName).findLast(Predicate.isString)
  // A tool that is named like a kind must not share that kind's grant.
  return name && /^[a-z][\w-]*$/i.test(name) && !narrowKinds.includes(name.toLowerCase()) ? name : undefined
}

const QwenQuestion = Schema.Struct({
  question: Schema.String,
  options: Schema.Array(Schema.Struct({ label: Schema.String, description: Schema.optional(Schema.String) })),
  multiSelect: Schema.optional(Schema.Boolean)
})

const hasQwenQuestions = Schema.is(
  Schema.Struct({
    qwenInteractionKind: Schema.Literal("user_question"),
    qwenQuestions: Schema.NonEmptyArray(QwenQuestion)
  })
)

/** Qwen Code takes each answer as text, under the place of its question. Undefined if there is none. */
const askQwenQuestions = Effect.fnUntraced(function* (
  ask: TurnService["ask"],
  questions: ReadonlyArray<typeof QwenQuestion.Type>
) {
  const properties: Record<string, Acp.ElicitationPropertySchema> = {}
  for (const [index, { question: title, options, multiSelect }] of questions.entries()) {
    const oneOf = options.map(({ label, description }) => ({ const: label, title: label, description }))
    properties[`q${index}`] = multiSelect
      ? { type: "array", title, items: { anyOf: oneOf } }
      : { type: "string", title, oneOf }
    properties[`q${index}_custom`] = { type: "string" }
  }
  const filled = yield* fillIn(ask, "", { properties })
  const given = Object.entries((filled.action === "accept" && filled.content) || {})
  const answers = given.map(([key, value]) => [key.replace(/\D/g, ""), [value].flat().join(", ")] as const)
  return answers.length > 0 ? Object.fromEntries(answers) : undefined
})

export interface AskedCall {
  /** The id of the request. */
  readonly id: string
  readonly title: string
  /** What the agent has said of the call, oldest first. */
  readonly reports: ReadonlyArray<ToolReport>
  readonly onApproved: () => void
}

/** Asks in the chat. An answer covers this one call, so a standing grant or refusal is never chosen. */
export const askPermission = (
  { emit, ask }: Pick<TurnService, "emit" | "ask">,
  { options, toolCall }: PermissionParams,
  { id, title, reports, onApproved }: AskedCall
): Effect.Effect<Acp.RequestPermissionResponse> => {
  const choose = (kind: Acp.PermissionOptionKind): Acp.RequestPermissionResponse => {
    const option = options.find((offered) => offered.kind === kind)
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } }
  }
  const [allow, reject] = [choose("allow_once"), choose("reject_once")]
  if (allow.outcome.outcome === "cancelled")
    return Effect.as(Effect.logWarning("The agent offered no way to allow a tool once; refused"), reject)
  if (hasQwenQuestions(toolCall._meta))
    return Effect.map(
      askQwenQuestions((question) => ask({ ...question, id }), toolCall._meta.qwenQuestions),
      (answers) => (answers ? { ...allow, answers } : reject)
    )
  const detail = callDetail(title, reports) || undefined
  return Effect.map(emit({ type: "permission", id, title, detail, toolKind: toolKindOf(reports) }), (decision) => {
    if (decision === "denied") return reject
    onApproved()
    return allow
  })
}
