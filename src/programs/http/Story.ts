/** Answers "where did that message go?" from what is stored. */

import * as Effect from "effect/Effect"
import type { DeliveryFailure, StoreError } from "../../schema/Failure.js"
import { textWithForwards } from "../../schema/Forward.js"
import { answerId, type InboxRecord, isCancellable, isFollowUp, isUnfinished, requeued } from "../../schema/Inbox.js"
import { type DurableSendIntent as Intent, isOpen, isSettled } from "../../schema/Intent.js"
import type { ChannelMessage, MessageRelation } from "../../schema/Message.js"
import * as Transitions from "../../schema/Transitions.js"
import { usageText } from "../../schema/Usage.js"
import type { StateService } from "../../services/State.js"
import type { Story, Summary, TimelineStep } from "./Views.js"

const excerpt = ({ attachments = [], ...message }: ChannelMessage) =>
  (textWithForwards(message) || attachments.map(({ name, kind }) => name ?? kind).join(", ")).slice(0, 200)

const causeOf = (relation: MessageRelation | undefined) =>
  relation?.kind === "system" ? relation.reason : relation?.kind

const explain = ({ kind, message }: DeliveryFailure) => `${kind}: ${message}`

const summarize = (
  { id, channel, message, status, createdAt }: InboxRecord | Intent,
  canRetry: boolean,
  canCancel: boolean
): Summary => ({
  id,
  channel,
  chat: message.target.label ?? message.target.id,
  status,
  text: excerpt(message),
  createdAt,
  actions: (["retry", "cancel"] as const).filter((action) => (action === "retry" ? canRetry : canCancel))
})

export const recordSummary = (record: InboxRecord): Summary => ({
  ...summarize(record, requeued(record) !== undefined, isCancellable(record)),
  from: record.message.sender?.name ?? record.message.sender?.id ?? causeOf(record.answerAs),
  // A follow-up has the address of the message before it, though that message's sender has said nothing new.
  ...(isFollowUp(record) && { from: "agent", text: "(a follow-up by the agent)" }),
  problem: record.reason
})

export const intentSummary = (intent: Intent): Summary => ({
  ...summarize(
    intent,
    intent.status === "failed" || Transitions.retried(intent, 0) !== undefined,
    Transitions.cancelled(intent, 0) !== undefined
  ),
  from: causeOf(intent.message.relation),
  problem: intent.failure && intent.status !== "sent" ? explain(intent.failure) : undefined
})

/** A question is `answered` once its answer is stored, so its line also says if that answer is not getting out. */
export const recordSummaryWithDelivery = (
  state: StateService,
  record: InboxRecord
): Effect.Effect<Summary, StoreError> =>
  record.status === "answered" && record.intentId !== undefined
    ? Effect.map(state.outbox.get(record.intentId), (answer) => {
        const problem = answer && intentSummary(answer).problem
        return { ...recordSummary(record), problem: problem && `the answer is not delivered (${problem})` }
      })
    : Effect.succeed(recordSummary(record))

type Steps = ReadonlyArray<TimelineStep | false | undefined>

const outcomes: Readonly<Record<string, string>> = {
  answered: "Answer stored",
  silent: "Ended with no answer",
  cancelled: "Cancelled",
  refused: "Refused",
  failed: "Failed"
}

const recordSteps = (record: InboxRecord): Steps => {
  const { message, status, attempt, retries, startedAt, nextAttemptAt, reason } = record
  const runs = [attempt > 1 && `run ${attempt}`, retries && `retry ${retries}`].filter(Boolean).join(", ")
  return [
    isFollowUp(record)
      ? { at: record.createdAt, step: "Follow-up", detail: `the agent has more to say after message ${message.id}` }
      : { at: record.createdAt, step: "Received", detail: `${record.channel}, message ${message.id}` },
    attempt > 0 && startedAt !== undefined && { at: startedAt, step: "Turn started", detail: runs || undefined },
    record.usage && { at: record.updatedAt, step: "Used", detail: usageText(record.usage) },
    nextAttemptAt !== undefined &&
      status === "pending" && { at: nextAttemptAt, step: "Next run due", detail: reason, isTrouble: true },
    !isUnfinished(record) && {
      at: record.updatedAt,
      step: outcomes[status] ?? status,
      detail: record.paused ? "the conversation is paused" : reason,
      isTrouble: status === "failed" || status === "refused"
    }
  ]
}

const intentSteps = (intent: Intent): Steps => {
  const { status, liveState, receipt, partialReceipt, history = [], nextAttemptAt, updatedAt } = intent
  const ids = (receipt ?? partialReceipt)?.platformMessageIds.join(", ")
  const detail = ids ? `platform id ${ids}` : undefined
  const parts = intent.batch?.units.length ?? 0
  return [
    liveState?.visibleSince !== undefined && { at: liveState.visibleSince, step: "Preview shown" },
    !isOpen(intent) && { at: intent.queuedAt, step: "Queued", detail: parts > 1 ? `${parts} parts` : undefined },
    ...history.map((failure) => ({
      at: failure.at,
      step: "Attempt failed",
      detail: explain(failure),
      isTrouble: true
    })),
    !receipt && partialReceipt && { at: partialReceipt.sentAt, step: "Sent in part", detail },
    receipt && { at: receipt.sentAt, step: "Sent", detail },
    !isSettled(intent) && nextAttemptAt !== undefined && { at: nextAttemptAt, step: "Next attempt due" },
    isSettled(intent) &&
      status !== "sent" && {
        at: updatedAt,
        step: intent.parked ? "Parked, and may have been sent" : status === "failed" ? "Not sent" : "Send cancelled",
        detail: history.length === 0 && intent.failure ? explain(intent.failure) : undefined,
        isTrouble: status !== "cancelled"
      }
  ]
}

const storyOf = (summary: Summary, record: InboxRecord | undefined, intent: Intent | undefined): Story => ({
  summary,
  record,
  intent,
  timeline: [...(record ? recordSteps(record) : []), ...(intent ? intentSteps(intent) : [])]
    .flatMap((step) => step || [])
    .sort((a, b) => a.at - b.at)
})

/** A question, with its answer. Undefined if no record has this id. */
export const recordStory = (state: StateService, id: string): Effect.Effect<Story | undefined, StoreError> =>
  Effect.gen(function* () {
    const record = yield* state.inbox.get(id)
    if (record === undefined) return undefined
    return storyOf(recordSummary(record), record, yield* state.outbox.get(record.intentId ?? answerId(record)))
  })

/** An outbound message, with the question that it answers. Undefined if no intent has this id. */
export const intentStory = (state: StateService, id: string): Effect.Effect<Story | undefined, StoreError> =>
  Effect.gen(function* () {
    const intent = yield* state.outbox.get(id)
    if (intent === undefined) return undefined
    const record = intent.turnId === undefined ? undefined : yield* state.inbox.get(intent.turnId)
    return storyOf(intentSummary(intent), record, intent)
  })
