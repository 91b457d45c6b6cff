/** What the gateway says about a question, beside the agent's own words. */

import { isTriggersSession } from "./Keys.js"
import type { MessageActor } from "./Message.js"
import { areNumbered, type Question, type QuestionOutcome } from "./Question.js"
import { oneLine } from "./text/Plain.js"

/** How to answer. It is one paragraph. */
export const howToAnswer = (question: Pick<Question, "code" | "asks" | "asker" | "sessionKey">): string => {
  const { code, asks, asker, sessionKey } = question
  if (asks.kind === "approval") {
    const more =
      asks.toolKind && `\n/approve ${code} session allows all ${asks.toolKind} tools until this session ends.`
    return `Reply /approve ${code} or /deny ${code}${more ?? ""}`
  }
  const noun = asks.kind === "choice" && areNumbered(asks.options) ? "number" : "option"
  const numbers = asks.kind === "choice" && (asks.multiple ? `one or more ${noun}s` : `one ${noun}`)
  const words = (asks.kind === "text" || asks.allowText) && "your own words"
  const what = [numbers, words].filter(Boolean).join(" or ")
  // Plain words go to their sender's own session, which is not that of a hook's or a schedule's turn.
  const takesPlainWords = asker && !isTriggersSession(sessionKey)
  return `Reply with ${what}${takesPlainWords ? ", here or" : ""} after /answer ${code}. To skip this, send /deny ${code}`
}

/** How a question has ended, as plain text with no full stop. */
export const outcomeText = ({ asks }: Question, outcome: QuestionOutcome, by: MessageActor | undefined): string => {
  const byWhom = by?.name ? ` by ${oneLine(by.name).slice(0, 64)}` : ""
  const isApproval = asks.kind === "approval"
  switch (outcome._tag) {
    case "Approved":
      return outcome.forSession && isApproval
        ? `Approved${byWhom}, with all ${asks.toolKind} tools for this session`
        : `Approved${byWhom}`
    case "Chosen": {
      const labels = outcome.indexes.map((index) => (asks.kind === "choice" ? asks.options[index] : undefined))
      return `Answered${byWhom} (${labels.join(", ")})`
    }
    case "Text":
      return `Answered${byWhom}`
    case "Declined":
      return `${isApproval ? "Denied" : "Skipped"}${byWhom}`
    case "Expired":
      return isApproval ? "Denied, since no one decided in time" : "No one answered in time"
    case "Withdrawn":
      return "Withdrawn"
  }
}

/** One line for each question, so that a person can pick one by its code. */
export const listOf = (questions: ReadonlyArray<Question>): string =>
  questions.map(({ code, title }) => `${code}: ${title}`).join("\n")

export const whichOne = (questions: ReadonlyArray<Question>): string =>
  `Say which one, by its code:\n${listOf(questions)}`

export const notAnAnswer = (question: Question): string => `I cannot take that as an answer. ${howToAnswer(question)}`
