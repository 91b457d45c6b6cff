/** Where questions are kept, and how the open ones are found. */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { chatKey } from "../../../schema/Keys.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { chatIdsOf, Question } from "../../../schema/Question.js"
import type { StateService } from "../../State.js"
import { days, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

export const questions = keyspace("question", Question, { ttlMs: days(1) })

/** One entry for each chat that shows an open question. It holds the question's key. */
const shownIn = keyspace("open-question", Schema.String)

const keyOf = (channel: string, code: string) => `${channel} ${code}`

const placesOf = ({ channel, code, posts }: Question) =>
  posts.map(({ target }) => `${chatKey(channel, target)} ${code}`)

export const readQuestion = (
  reader: Pick<Transaction, "read">,
  channel: string,
  code: string
): Effect.Effect<Question | undefined, StoreError> => reader.read(questions, keyOf(channel, code))

/** A settled question is kept for a day, so that a late press can be told what became of it. */
export const writeQuestion = (tx: Transaction, question: Question): void => {
  const key = keyOf(question.channel, question.code)
  const ttlMs = Math.max(0, question.expiresAt - tx.now) + days(1)
  tx.write(questions, key, question, ttlMs)
  for (const place of placesOf(question)) {
    if (question.outcome) tx.remove(shownIn, place)
    else tx.write(shownIn, place, key, ttlMs)
  }
}

const mostListed = 1000

/** The questions that are stored as open, oldest first: those that one message's chat shows, or else all. */
export const openQuestions: (
  state: StateService,
  chatOf?: ChannelMessage
) => Effect.Effect<ReadonlyArray<Question>, StoreError> = Effect.fnUntraced(function* (state, chatOf) {
  const prefixes = chatOf
    ? chatIdsOf(chatOf).map((id) => `${chatKey(chatOf.channel, { ...chatOf.target, id })} `)
    : [""]
  const places = (yield* Effect.forEach(prefixes, (prefix) => state.scan(shownIn, prefix, mostListed))).flat()
  const found = yield* Effect.forEach(new Set(places.map(([, key]) => key)), (key) => state.read(questions, key))
  return found
    .flatMap((question) => (question && !question.outcome ? [question] : []))
    .sort((a, b) => a.askedAt - b.askedAt)
})
