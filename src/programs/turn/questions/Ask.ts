/** A turn's side of a question: ask it, and wait for its outcome. A rerun finds it as the last run left it. */

import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { StoreError } from "../../../schema/Failure.js"
import { withJournal } from "../../../schema/Inbox.js"
import { newIntent } from "../../../schema/Intent.js"
import type { Asks, Question, QuestionOutcome } from "../../../schema/Question.js"
import { phrase } from "../../../schema/Words.js"
import { storedSessions } from "../../../services/internal/conversations/StoredSessions.js"
import { openQuestions, readQuestion } from "../../../services/internal/questions/StoredQuestions.js"
import { retryWhileUnavailable } from "../../../services/internal/queue/Retries.js"
import type { Run } from "../Run.js"
import { CurrentStep } from "../StepKeys.js"
import { type AgentQuestion, postQuestion, sayWhyNot } from "./PostQuestion.js"

const withdrawn: QuestionOutcome = { _tag: "Withdrawn" }

/** Ends a question from its turn's side. It stays as it is if someone has answered it first. */
const end = ({ services: { composer, settle } }: Run, question: Question, outcome: QuestionOutcome) =>
  composer.transact((tx, compose) => settle(tx, compose, question, { outcome }), { waitForStore: true })

/** Gives the way to learn whether every message by which someone could answer has failed. Each change wakes the run. */
const watchPosts = Effect.fnUntraced(function* (run: Run, { channel, posts }: Question) {
  const { state, outbox } = run.services
  const answerable = posts.filter(({ isNotice }) => !isNotice)
  for (const { intentId: id, target } of answerable) {
    const intent = newIntent({ id, direction: "outbound", channel, target }, 0)
    const stop = outbox.watchers.watch(intent, { changed: (now) => now._tag === "Failed" && run.announceChange() })
    yield* Effect.addFinalizer(() => Effect.sync(stop))
  }
  return Effect.every(answerable, ({ intentId }) =>
    Effect.map(retryWhileUnavailable(state.outbox.get(intentId)), (post) => post?._tag === "Failed")
  )
})

/** Waits until the question is settled. It settles it itself at `expiresAt`, or if nobody could be shown it. */
const awaitOutcome = Effect.fnUntraced(function* (run: Run, question: Question, expiresAt: number) {
  const { state, inbox, timers } = run.services
  const changed = yield* run.watchChanges
  yield* Effect.acquireRelease(
    Effect.sync(() => inbox.asking.add(question)),
    (asking) => Effect.sync(() => asking.delete(question))
  )
  const hasReachedNobody = yield* watchPosts(run, question)
  while (true) {
    const stored = yield* retryWhileUnavailable(readQuestion(state, question.channel, question.code))
    if (stored === undefined || stored.outcome) return stored?.outcome ?? withdrawn
    const timeLeft = expiresAt - timers.now()
    if (timeLeft <= 0) yield* end(run, question, { _tag: "Expired" })
    else if (!(yield* hasReachedNobody)) yield* Effect.ignore(Effect.timeout(changed, timeLeft))
    else if ((yield* end(run, question, withdrawn)) === "settled") {
      const why = question.posts.some(({ isNotice }) => isNotice) ? "noOperatorReached" : "couldNotBeSent"
      yield* Effect.logWarning(`The question ${question.code} is withdrawn, since ${phrase({}, why)}`)
      yield* sayWhyNot(run, question, why)
    }
  }
}, Effect.scoped)

const isAllowedInSession = ({ services: { state }, head }: Run, asks: Asks) =>
  asks.kind === "approval" && asks.toolKind !== undefined
    ? Effect.map(
        retryWhileUnavailable(state.read(storedSessions, head.sessionKey)),
        (session) => session?.allowed?.some((kind) => kind === asks.toolKind) === true
      )
    : Effect.succeed(false)

/** Ends the questions that an earlier run has left open, and that this one has not asked again. */
export const withdrawLeftQuestions: (run: Run) => Effect.Effect<void, StoreError> = Effect.fnUntraced(function* (run) {
  if (!run.followsAnother) return
  const open = yield* retryWhileUnavailable(openQuestions(run.services.state, run.head.message))
  const { id, journal } = run.head
  const asked = Object.entries(journal?.questions ?? {}).flatMap(([key, code]) => (run.keys.has(key) ? code : []))
  for (const question of open)
    if (question.turnId === id && !asked.includes(question.code)) yield* end(run, question, withdrawn)
})

/** An answer that was sent while no gateway ran has this long to come in, if its question's time ran out meanwhile. */
const catchUpMs = 10_000

const outcomeOf = Effect.fnUntraced(function* (run: Run, request: AgentQuestion, key: string) {
  const { state, timers } = run.services
  const wait = (asking: Effect.Effect<Question | undefined, StoreError>, atLeastUntil = 0) =>
    Effect.acquireUseRelease(
      asking,
      (question) =>
        question ? awaitOutcome(run, question, Math.max(question.expiresAt, atLeastUntil)) : Effect.succeed(withdrawn),
      // The agent has stopped waiting, so an answer could have no effect. After a shutdown, the next run waits on.
      (question, exit) =>
        question && Exit.isFailure(exit) && !run.isInterrupted
          ? Effect.ignore(end(run, question, withdrawn))
          : Effect.void
    )

  const code = run.head.journal?.questions?.[key]
  if (code !== undefined) {
    const earlier = yield* retryWhileUnavailable(readQuestion(state, run.head.channel, code))
    if (earlier?.outcome?._tag !== "Withdrawn") return yield* wait(Effect.succeed(earlier), timers.now() + catchUpMs)
  }
  if (yield* isAllowedInSession(run, request.asks)) return { _tag: "Approved", forSession: true } as const
  yield* withdrawLeftQuestions(run)
  yield* run.answer.postSoFar()
  return yield* wait(postQuestion(run, request, key))
})

/** Asks people, after all that the agent has said so far, and waits for the outcome. */
export const ask: (run: Run, request: AgentQuestion) => Effect.Effect<QuestionOutcome, StoreError> = Effect.fnUntraced(
  function* (run, request) {
    // An answer belongs to exactly what was shown, so a rerun that asks anything else asks anew.
    const { id, title, detail, asks } = request
    const digest = hash("sha256", JSON.stringify([id, title, detail, asks]), "base64url")
    const outcome = yield* outcomeOf(run, request, run.keys.take(digest, yield* CurrentStep))
    // An approval counts only while its turn runs, and a cancel may have come with it.
    if (outcome._tag === "Approved")
      yield* run.head.acted ? run.reload() : run.update((record) => withJournal(record, { isUnderWay: true }))
    return run.isRunning ? outcome : withdrawn
  }
)
