/** A question as the API, the console and the command line show it, and the answer that they send. */
import * as Schema from "effect/Schema"
import { Question } from "../../../schema/Question.js"
import { spellOut } from "../../../schema/text/Unseen.js"

export const OpenQuestion = Schema.Struct({
  ...Question.pick("code", "channel", "target", "turnId", "asker", "title", "asks", "askedAt", "expiresAt").fields,
  /** All that the agent wrote. Characters that would not show are written as escapes. */
  text: Schema.String
}).annotations({ identifier: "OpenQuestion" })
export type OpenQuestion = typeof OpenQuestion.Type

export const questionView = (question: Question): OpenQuestion => {
  const { code, channel, target, turnId, asker, title, text = title, asks, askedAt, expiresAt } = question
  return {
    code,
    channel,
    target,
    turnId,
    asker,
    title: spellOut(title),
    text: spellOut(text),
    asks,
    askedAt,
    expiresAt
  }
}

export const Decision = Schema.Struct({
  action: Schema.Literal("approve", "approve_session", "deny", "choose", "text"),
  choices: Schema.optional(Schema.NonEmptyArray(Schema.Int)).annotations({
    description: "With choose: the numbers of the options, counted from 1 as in the chat"
  }),
  text: Schema.optional(
    Schema.String.pipe(Schema.maxLength(16_000, { message: () => "is longer than 16,000 characters" }))
  ).annotations({ description: "With text: the answer. With deny: what the agent is to be told" })
})
export type Decision = typeof Decision.Type

/** How the question has ended, in the words that its chat is shown. */
export const Decided = Schema.Struct({ outcome: Schema.String })
