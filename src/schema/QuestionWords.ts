/** What the gateway says about a question, beside the agent's own words. */

import { isTriggersSession } from "./Keys.js"
import type { MessageActor } from "./Message.js"
import { areNumbered, type Question, type QuestionOutcome } from "./Question.js"
import { oneLine } from "./text/Plain.js"
import { phrase, type Wording } from "./Words.js"

/** How to answer. It is one paragraph. */
export const howToAnswer = (
  wording: Wording,
  question: Pick<Question, "code" | "asks" | "asker" | "sessionKey">
): string => {
  const { code, asks, asker, sessionKey } = question
  if (asks.kind === "approval") {
    const more = asks.toolKind && `\n${phrase(wording, "howToApproveSession", { code, kind: asks.toolKind })}`
    return phrase(wording, "howToApprove", { code }) + (more ?? "")
  }
  const second = phrase(wording, "ownWords")
  // Plain words go to their sender's own session, which is not that of a hook's or a schedule's turn.
  const takesPlainWords = asker && !isTriggersSession(sessionKey)
  const replyWith = (what: string) =>
    phrase(wording, takesPlainWords ? "howToAnswer" : "howToAnswerByCode", { what, code })
  if (asks.kind === "text") return replyWith(second)
  const noun = areNumbered(asks.options) ? "Number" : "Option"
  const first = phrase(wording, asks.multiple ? `some${noun}s` : `one${noun}`)
  return replyWith(asks.allowText ? phrase(wording, "either", { first, second }) : first)
}

/** How a question has ended, as plain text with no full stop. */
export const outcomeText = (
  wording: Wording,
  { asks }: Question,
  outcome: QuestionOutcome,
  who: MessageActor | undefined
): string => {
  const by = who?.name ? ` ${phrase(wording, "byWhom", { name: oneLine(who.name).slice(0, 64) })}` : ""
  const isApproval = asks.kind === "approval"
  switch (outcome._tag) {
    case "Approved":
      return outcome.forSession && isApproval
        ? phrase(wording, "approvedForSession", { by, kind: asks.toolKind ?? "" })
        : phrase(wording, "approved", { by })
    case "Chosen": {
      const labels = outcome.indexes.map((index) => (asks.kind === "choice" ? asks.options[index] : undefined))
      return phrase(wording, "chosen", { by, choice: labels.join(", ") })
    }
    case "Text":
      return phrase(wording, "answered", { by })
    case "Declined":
      return phrase(wording, isApproval ? "denied" : "skipped", { by })
    case "Expired":
      return phrase(wording, isApproval ? "approvalExpired" : "questionExpired")
    case "Withdrawn":
      return phrase(wording, "withdrawn")
  }
}

/** One line for each question, so that a person can pick one by its code. */
export const listOf = (questions: ReadonlyArray<Question>): string =>
  questions.map(({ code, title }) => `${code}: ${title}`).join("\n")

export const whichOne = (wording: Wording, questions: ReadonlyArray<Question>): string =>
  `${phrase(wording, "whichOne")}\n${listOf(questions)}`

export const notAnAnswer = (wording: Wording, question: Question): string =>
  `${phrase(wording, "notAnAnswer")} ${howToAnswer(wording, question)}`
