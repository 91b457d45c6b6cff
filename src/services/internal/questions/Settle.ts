/** Ends a question, once, whoever ends it: a person in a chat, an operator in the console, or its own turn. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, isUnfinished, newRecord } from "../../../schema/Inbox.js"
import { newIntent } from "../../../schema/Intent.js"
import { declinedPrefix } from "../../../schema/inbound/Edits.js"
import type { ChannelMessage, MessageActor, MessageBody } from "../../../schema/Message.js"
import { isAnswer, type Question, type QuestionOutcome, type SettleResult } from "../../../schema/Question.js"
import { outcomeText } from "../../../schema/QuestionWords.js"
import { answerId } from "../../../schema/Reply.js"
import { literalMarkdown } from "../../../schema/text/MarkdownSyntax.js"
import { State, type StateService } from "../../State.js"
import { allowInSession } from "../conversations/StoredSessions.js"
import { minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { Inbox } from "../receive/Inbox.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"
import { Outbox } from "../send/Outbox.js"
import { openQuestions, readQuestion, writeQuestion } from "./StoredQuestions.js"

export interface Settlement {
  readonly outcome: QuestionOutcome
  readonly by?: MessageActor | undefined
  /** What someone who declines wants the agent to know. */
  readonly words?: string | undefined
}

export type Settle = (
  tx: Transaction,
  compose: ComposeNotice,
  question: Pick<Question, "channel" | "code">,
  settlement: Settlement
) => Saying<SettleResult>

/** How long past its time a question can be answered, if no gateway ran to end it. */
const lateAnswerMs = minutes(5)

/** The turn that asked a question, if it is still waiting. */
const waitingTurn = (state: StateService, question: Question): Effect.Effect<InboxRecord | undefined, StoreError> =>
  Effect.map(state.inbox.get(question.turnId), (turn) =>
    turn && isUnfinished(turn) && answerId(turn) === question.answerId ? turn : undefined
  )

/** The open questions that their turns still wait for: those that one message's chat shows, or else all. */
export const waitedFor = (
  state: StateService,
  chatOf?: ChannelMessage
): Effect.Effect<ReadonlyArray<Question>, StoreError> =>
  Effect.flatMap(
    openQuestions(state, chatOf),
    Effect.filter((question) => Effect.map(waitingTurn(state, question), Boolean))
  )

export const makeSettle: Effect.Effect<Settle, never, State | Inbox | Outbox> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox

  /** Edits each message that shows the question into its outcome. Where nothing can be edited, one line follows it. */
  const showOutcome = Effect.fnUntraced(function* (
    tx: Transaction,
    compose: ComposeNotice,
    question: Question,
    { outcome, by }: Settlement
  ) {
    const shownIn = outbox.transports.get(question.channel)?.channel
    const canEdit = shownIn?.adapter.capabilities.live?.edit === true
    if (!canEdit && outcome._tag === "Withdrawn") return
    const words = outcomeText(shownIn?.settings ?? {}, question, outcome, by)
    for (const { intentId, prompt } of question.posts) {
      const posted = yield* state.outbox.get(intentId)
      // A message that never went out has nothing to edit.
      if (posted === undefined || (posted._tag === "Failed" && posted.partialReceipt === undefined)) continue
      const { channel, accountId, target, relation, body: { text = "" } = {} } = posted.message
      const request = text.includes(prompt) ? text.slice(0, text.lastIndexOf(prompt)) : `${text}\n\n`
      const body: MessageBody = canEdit
        ? { text: `${request}${literalMarkdown(words, true)}.`, format: "markdown" }
        : { text: `${words}: ${question.title}`, format: "plain" }
      const rendered = yield* compose({ channel, accountId, target, relation, body }, `${intentId}/outcome`)
      if (rendered === undefined) continue
      const open = newIntent(rendered.message, tx.now, { turnId: question.turnId })
      outbox.add(tx, rendered, canEdit ? { ...open, supersedes: intentId } : open)
    }
  })

  /** No protocol lets a refusal carry words, so they are the session's next message. Its turn has the asker's rights. */
  const passOn = (tx: Transaction, question: Question, turn: InboxRecord, { by, words }: Settlement) => {
    const { id, channel, accountId, target, sender } = turn.message
    const who = by && by.id === sender?.id ? "I" : "An operator"
    const verb = question.asks.kind === "approval" ? "denied" : "skipped"
    const message: ChannelMessage = {
      id,
      eventId: `${declinedPrefix}${question.code}:${question.askedAt}`,
      direction: "inbound",
      channel,
      accountId,
      target,
      sender,
      body: { text: `(${who} ${verb} this: ${question.title})\n\n${words}` }
    }
    const { sessionKey, route, admittedUnder } = turn
    inbox.put(tx, { ...newRecord(message, tx.now, { sessionKey }), route, admittedUnder, writtenBy: by?.id })
  }

  const close = Effect.fnUntraced(function* (
    tx: Transaction,
    compose: ComposeNotice,
    question: Question,
    settlement: Settlement
  ) {
    const { outcome, by } = settlement
    writeQuestion(tx, { ...question, text: undefined, outcome, answeredBy: by })
    yield* showOutcome(tx, compose, question, settlement)
  })

  return Effect.fnUntraced(function* (tx, compose, { channel, code }, settlement) {
    const question = yield* readQuestion(tx, channel, code)
    if (question === undefined) return "unknown"
    if (question.outcome) return isAnswer(question.outcome) ? "already_answered" : "expired"
    const { outcome, words } = settlement
    if (!isAnswer(outcome)) return yield* Effect.as(close(tx, compose, question, settlement), "settled" as const)

    const turn = yield* waitingTurn(state, question)
    if (turn) inbox.lanes.wake(tx, question.sessionKey)
    // The turn ends its question when time is up. After a restart it first lets in what was sent meanwhile.
    if (turn === undefined || question.expiresAt + lateAnswerMs <= tx.now) {
      yield* close(tx, compose, question, { outcome: { _tag: turn ? "Expired" : "Withdrawn" } })
      return "expired"
    }
    yield* close(tx, compose, question, settlement)
    const { asks, sessionKey } = question
    if (outcome._tag === "Approved" && outcome.forSession && asks.kind === "approval" && asks.toolKind)
      yield* allowInSession(tx, sessionKey, asks.toolKind)
    if (outcome._tag === "Declined" && words) passOn(tx, question, turn, settlement)
    return "settled"
  })
})
