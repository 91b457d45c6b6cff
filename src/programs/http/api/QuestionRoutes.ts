/** The routes by which an operator reads the open questions, and answers one. */
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Asks, Question, QuestionAnswer } from "../../../schema/Question.js"
import { outcomeText } from "../../../schema/QuestionWords.js"
import { readQuestion } from "../../../services/internal/questions/StoredQuestions.js"
import { Receive } from "../../../services/Receive.js"
import { State } from "../../../services/State.js"
import { orUnavailable, problem } from "../Problem.js"
import { GatewayApi } from "./Api.js"
import { type Decision, questionView } from "./QuestionViews.js"

/** The answer that a request gives, or what is wrong with it. A field that would be ignored is a mistake. */
const answerOf = ({ action, choices, text }: Decision): Either.Either<QuestionAnswer, string> => {
  if (choices && action !== "choose") return Either.left(`request.choices: ${action} takes no choices`)
  if (text !== undefined && action !== "text" && action !== "deny")
    return Either.left(`request.text: ${action} takes no text`)
  switch (action) {
    case "approve":
      return Either.right({ _tag: "Approved" })
    case "approve_session":
      return Either.right({ _tag: "Approved", forSession: true })
    case "deny":
      return Either.right({ _tag: "Declined" })
    case "choose":
      return choices
        ? Either.right({ _tag: "Chosen", indexes: Arr.dedupe(Arr.map(choices, (number) => number - 1)) })
        : Either.left("request.choices: is missing")
    case "text":
      return text?.trim() ? Either.right({ _tag: "Text", text }) : Either.left("request.text: is missing or blank")
  }
}

const whatItTakes = (asks: Asks): string => {
  if (asks.kind === "text") return "It asks for text."
  if (asks.kind === "approval")
    return `It can be approved or denied${asks.toolKind ? "" : ", and approved only for this one call"}.`
  const numbers = `${asks.multiple ? "one or more numbers" : "one number"} from 1 to ${asks.options.length}`
  return `It asks for ${numbers}${asks.allowText ? ", or for text" : ""}.`
}

const tooLate = (question: Question) => {
  const { code, outcome, answeredBy } = question
  const how = outcome ? `: ${outcomeText({}, question, outcome, answeredBy)}` : ""
  return problem("conflict", `${code} is no longer open${how}.`)
}

export const questionRoutes = HttpApiBuilder.group(GatewayApi, "questions", (routes) =>
  Effect.zipWith(State, Receive, (state, receive) => {
    const find = (channel: string, code: string) =>
      Effect.flatMap(orUnavailable(readQuestion(state, channel, code.toUpperCase())), (question) =>
        question ? Effect.succeed(question) : Effect.fail(problem("not_found", `${channel} has no question ${code}.`))
      )
    return routes
      .handle("list", () => Effect.map(orUnavailable(receive.questions), (all) => ({ items: all.map(questionView) })))
      .handle(
        "answer",
        Effect.fnUntraced(function* ({ path: { channel, code }, payload }) {
          const answer = yield* Either.mapLeft(answerOf(payload), (mistake) => problem("invalid_payload", mistake))
          const question = yield* find(channel, code)
          if (question.outcome) return yield* Effect.fail(tooLate(question))
          const words = payload.action === "deny" ? payload.text?.trim() : undefined
          const result = yield* orUnavailable(receive.answer(question, answer, { words }))
          if (result === "settled") return { outcome: outcomeText({}, question, answer, undefined) }
          return yield* Effect.fail(
            result === "unfit"
              ? problem("invalid_payload", `That is no answer to ${question.code}. ${whatItTakes(question.asks)}`)
              : tooLate(yield* find(channel, code))
          )
        })
      )
  })
)
