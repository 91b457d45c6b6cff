/** What a host, the console and the command line can do about questions. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { MessageActor } from "../../../schema/Message.js"
import { fits, type Question, type QuestionAnswer, type SettleResult } from "../../../schema/Question.js"
import { State } from "../../State.js"
import { OpenChannels } from "../channels/OpenChannels.js"
import { Acceptor } from "../receive/Accept.js"
import type { Inbox } from "../receive/Inbox.js"
import { scrubAll } from "../secrets/Scrubber.js"
import type { Outbox } from "../send/Outbox.js"
import { makeSettle, waitedFor } from "./Settle.js"
import { readQuestion } from "./StoredQuestions.js"

export interface QuestionActions {
  /** The questions that turns are waiting for, oldest first, up to 1,000. */
  readonly questions: Effect.Effect<ReadonlyArray<Question>, StoreError>
  /**
   * Answers a question as an operator would, so `Access` is not asked. `unfit` means that the answer is not one that
   * the question takes.
   */
  readonly answer: (
    question: Pick<Question, "channel" | "code">,
    answer: QuestionAnswer,
    options?: AnswerOptions
  ) => Effect.Effect<SettleResult | "unfit", StoreError>
}

export interface AnswerOptions {
  /** Who answers. The chat is shown their name. */
  readonly by?: MessageActor | undefined
  /** With `Declined`: what the agent is to be told. */
  readonly words?: string | undefined
}

/** @internal */
export const makeQuestionActions: Effect.Effect<
  QuestionActions,
  never,
  State | Inbox | Outbox | OpenChannels | Acceptor
> = Effect.gen(function* () {
  const state = yield* State
  const { scrubberOf } = yield* OpenChannels
  const { composer } = yield* Acceptor
  const settle = yield* makeSettle
  return {
    questions: waitedFor(state),
    answer: Effect.fnUntraced(function* ({ channel, code }, answer, options) {
      const question = yield* readQuestion(state, channel, code.toUpperCase())
      if (question === undefined) return "unknown"
      if (!fits(question.asks, answer)) return "unfit"
      const settlement = scrubAll({ ...options, outcome: answer }, scrubberOf(channel).scrub)
      return yield* composer.transact((tx, compose) => settle(tx, compose, question, settlement))
    })
  } satisfies QuestionActions
})
