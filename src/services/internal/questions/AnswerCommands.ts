/** `/approve`, `/deny` and `/answer`, which is also what a question's buttons send. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { distance } from "fastest-levenshtein"
import type { StoreError } from "../../../schema/Failure.js"
import {
  answerIn,
  fits,
  isAnswer,
  postsIn,
  type Question,
  type QuestionAnswer,
  type SettleResult
} from "../../../schema/Question.js"
import { listOf, notAnAnswer, outcomeText, whichOne } from "../../../schema/QuestionWords.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import type { StateService } from "../../State.js"
import { type BuiltInCommand, type Invocation, onlyReply } from "../commands/Invocation.js"
import type { Answering } from "./Answering.js"
import { readQuestion } from "./StoredQuestions.js"

type AnswerCommand = "approve" | "deny" | "answer"

const tooLate = (wording: Wording, result: Exclude<SettleResult, "settled">) =>
  phrase(wording, result === "already_answered" ? "alreadyDecided" : "requestExpired")

const isFor = (command: AnswerCommand, { asks }: Question) =>
  command === "deny" || (command === "approve") === (asks.kind === "approval")

/** Whether the first of a command's words, which names no question, was meant to. */
const opensWithCode = (command: AnswerCommand, args: string, open: ReadonlyArray<Question>) => {
  const [word = "", next] = args.split(/\s+/, 2)
  // One word alone after `/answer`, such as LONDON, is the answer.
  const looksLikeOne = /^[A-Z2-9]{6}$/.test(word) && (command !== "answer" || next !== undefined)
  return looksLikeOne || open.some(({ code }) => distance(code, word.slice(0, 16).toUpperCase()) <= 2)
}

/** What a command's words say to a question. Undefined if they are no answer to it. */
const answerOf = (command: AnswerCommand, words: string, { asks }: Question): QuestionAnswer | undefined => {
  if (command === "deny") return { _tag: "Declined" }
  if (command === "answer") return asks.kind === "approval" ? undefined : answerIn(words, asks)
  const approval: QuestionAnswer = { _tag: "Approved", forSession: words !== "" || undefined }
  return /^(session)?$/i.test(words) && fits(asks, approval) ? approval : undefined
}

/** The question that a command means and the words that follow its code, or else a hint for the sender. */
const findQuestion = Effect.fnUntraced(function* (
  state: StateService,
  { openHere, wasSeen }: Answering,
  command: AnswerCommand,
  { channel: { settings }, message, args }: Invocation
): Effect.fn.Return<Either.Either<{ question: Question; words: string }, string>, StoreError> {
  const [first = ""] = args.split(/\s/, 1)
  const named = /^\w{6}$/.test(first) ? yield* readQuestion(state, message.channel, first.toUpperCase()) : undefined
  if (named) return Either.right({ question: named, words: args.slice(first.length).trim() })

  const open = (yield* openHere(message)).filter((question) => isFor(command, question))
  const waiting =
    open.length > 0 ? `${phrase(settings, "waitingHere")}\n${listOf(open)}` : phrase(settings, "nothingWaiting")
  if (opensWithCode(command, args, open))
    return Either.left(`${phrase(settings, "noSuchCode", { code: first.slice(0, 16) })} ${waiting}`)
  const own = open.filter(({ asker }) => asker?.id === message.sender?.id)
  const [question, ...others] = own.length === 1 ? own : open
  if (question === undefined)
    return Either.left(phrase(settings, command === "answer" ? "noAnswerAwaited" : "noApprovalAwaited"))
  const isClear = others.length === 0 && (command !== "approve" || (yield* wasSeen(question, message)))
  return isClear ? Either.right({ question, words: args }) : Either.left(whichOne(settings, open))
})

export const answerCommand = (state: StateService, answering: Answering, name: AnswerCommand): BuiltInCommand =>
  Effect.fnUntraced(function* (invocation) {
    const { channel, message } = invocation
    const found = yield* findQuestion(state, answering, name, invocation)
    if (Either.isLeft(found)) return onlyReply(found.left)
    const { question, words } = found.right
    if (question.outcome)
      return onlyReply(tooLate(channel.settings, isAnswer(question.outcome) ? "already_answered" : "expired"))
    const refusal = yield* answering.refusal(channel, message, question)
    if (refusal) return onlyReply(refusal)
    const outcome = answerOf(name, words, question)
    if (outcome === undefined) return onlyReply(notAnAnswer(channel.settings, question))

    // A chat that shows the question sees its outcome there.
    const isShownHere = postsIn(message, question).length > 0
    const confirmation = isShownHere
      ? undefined
      : `${outcomeText(channel.settings, question, outcome, undefined)}: ${question.title}`
    return (tx, compose) =>
      Effect.map(answering.settle(tx, compose, question, { outcome, by: message.sender, words }), (result) =>
        result === "settled" ? confirmation : tooLate(channel.settings, result)
      )
  })
