/** Stores a question, together with the messages that show it. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import { ChannelError, type StoreError } from "../../../schema/Failure.js"
import { withJournal } from "../../../schema/Inbox.js"
import type { OutboundMessage } from "../../../schema/Message.js"
import type { Asks, Question } from "../../../schema/Question.js"
import { addressOf, answerId } from "../../../schema/Reply.js"
import { oneLine, shortened } from "../../../schema/text/Plain.js"
import { type PlainWord, phrase } from "../../../schema/Words.js"
import { writeQuestion } from "../../../services/internal/questions/StoredQuestions.js"
import { postFor } from "../../../services/internal/receive/Notices.js"
import { shortCode } from "../../../services/internal/receive/Pairing.js"
import { overLimit, type Rendered } from "../../../services/internal/send/Render.js"
import type { RecordChange, Run } from "../Run.js"
import { showingsOf } from "./Audience.js"
import { questionShown } from "./QuestionText.js"

/** A question as the agent has put it. */
export interface AgentQuestion {
  readonly id?: string | undefined
  readonly title: string
  readonly detail?: string | undefined
  readonly asks: Asks
}

/** Nobody reads a question that takes more messages than this, and it would hold up the chat. */
const mostParts = 50

/** Whatever is stored of a question passes the host's filters, as its messages do. */
const filtered = ({ services: { composer }, transport, head }: Run, text: string) =>
  composer.filterText(addressOf(head), transport.channel.scrub(text))

const filteredAsks = (run: Run, asks: Asks): Effect.Effect<Asks> =>
  asks.kind === "choice"
    ? Effect.map(
        Effect.forEach(asks.options, (label, index) =>
          Effect.map(
            filtered(run, label),
            (passed = "") =>
              shortened(oneLine(passed), 500) ||
              phrase(run.transport.channel.settings, "unnamedOption", { number: index + 1 })
          )
        ),
        (options) => ({ ...asks, options })
      )
    : Effect.succeed(asks)

class CannotShow extends Data.TaggedError("CannotShow")<{ readonly why: "tooLongToShow" | "mayNotBeShown" }> {}

/** The messages that show a question. */
const composePosts = Effect.fnUntraced(function* (run: Run, text: string, asks: Asks, code: string) {
  const { composer, limits } = run.services
  const {
    settings,
    adapter: { capabilities }
  } = run.transport.channel
  // A filter cannot read a file, so a request that goes as one is filtered while it is still text.
  const shown = questionShown(settings, text, asks, code, capabilities).attachments ? yield* filtered(run, text) : text
  if (shown === undefined) return yield* new CannotShow({ why: "mayNotBeShown" })
  const { markdown, attachments } = questionShown(settings, shown, asks, code, capabilities)
  const posts: Array<Question["posts"][number] & { readonly rendered: Rendered }> = []
  for (const { target, lead, prompt, buttons, isNotice } of yield* showingsOf(run, asks, code)) {
    const body = { format: "markdown", text: [lead, markdown, prompt].filter(Boolean).join("\n\n"), buttons } as const
    const message = { ...addressOf(run.head, { kind: "system", reason: "approval" }), target, body, attachments }
    if (overLimit(message, limits)) return yield* new CannotShow({ why: "tooLongToShow" })
    const rendered = yield* composer.composeNotice(message, `${answerId(run.head)}/${code}/${posts.length}`)
    if (rendered === undefined) return yield* new CannotShow({ why: "mayNotBeShown" })
    if (ChannelError.is(rendered.batch) || rendered.batch.units.length > mostParts)
      return yield* new CannotShow({ why: "tooLongToShow" })
    posts.push({ intentId: rendered.message.id, target, prompt, isNotice, rendered })
  }
  return posts
})

/** Says why a question was not asked. */
export const sayWhyNot = (
  run: Run,
  { code, asks, title }: Pick<Question, "code" | "asks" | "title">,
  why: PlainWord,
  change: RecordChange = identity
): Effect.Effect<unknown, StoreError> => {
  const { head } = run
  const { settings } = run.transport.channel
  const reason = phrase(settings, why)
  const text = phrase(settings, asks.kind === "approval" ? "deniedSince" : "skippedSince", { reason, title })
  const notice: OutboundMessage = {
    ...addressOf(head, { kind: "system", reason: "approval" }),
    body: { text, format: "plain" }
  }
  return run.commit((tx, compose) =>
    Effect.map(compose(notice, `${answerId(head)}/${code}`), (rendered) => {
      postFor(tx, run.services.outbox, head, rendered)
      return change
    })
  )
}

/** Stores the question and its messages in one commit, and its code under `key`. Undefined if it could not be asked. */
export const postQuestion: (
  run: Run,
  request: AgentQuestion,
  key: string
) => Effect.Effect<Question | undefined, StoreError> = Effect.fnUntraced(function* (run, request, key) {
  const { outbox, timers, limits } = run.services
  const { head } = run
  const code = shortCode(6)
  const noted: RecordChange = (record) =>
    withJournal(record, { questions: { ...record.journal?.questions, [key]: code } })
  const whole = run.transport.channel.scrub([request.title, request.detail].filter(Boolean).join("\n\n"))
  const title = shortened(oneLine((yield* filtered(run, request.title)) ?? ""), 500)
  const asks = yield* filteredAsks(run, request.asks)
  const posts = yield* Effect.catchTag(composePosts(run, whole, asks, code), "CannotShow", ({ why }) =>
    Effect.as(sayWhyNot(run, { code, asks, title }, why, noted), undefined)
  )
  if (posts === undefined) return undefined

  const question: Question = {
    code,
    channel: head.channel,
    target: head.message.target,
    sessionKey: head.sessionKey,
    turnId: head.id,
    answerId: answerId(head),
    asker: head.message.sender,
    title,
    text: yield* filtered(run, whole),
    asks,
    posts: posts.map(({ intentId, target, prompt, isNotice }) => ({ intentId, target, prompt, isNotice })),
    askedAt: timers.now(),
    expiresAt: timers.now() + limits.approvalTimeoutMs
  }
  const isStored = yield* run.commit((tx) =>
    Effect.sync(() => {
      writeQuestion(tx, question)
      for (const { rendered } of posts) postFor(tx, outbox, head, rendered)
      return noted
    })
  )
  return isStored ? question : undefined
})
