/** A record or an intent as one line of a list. */
import * as Effect from "effect/Effect"
import * as Interventions from "../../schema/delivery/Interventions.js"
import type { StoreError } from "../../schema/Failure.js"
import { type InboxRecord, isCancellable, isFollowUp, requeued } from "../../schema/Inbox.js"
import { type DurableSendIntent as Intent, isOpen, isSettled, isWithdrawn } from "../../schema/Intent.js"
import { textWithForwards } from "../../schema/inbound/Forward.js"
import type { ChannelMessage, MessageRelation } from "../../schema/Message.js"
import { mayHaveArrived } from "../../schema/timeline/IntentTimeline.js"
import type { StateService } from "../../services/State.js"
import { failureInWords, reasonInWords } from "./Reasons.js"
import type { Summary } from "./Views.js"

const excerpt = ({ attachments = [], ...message }: ChannelMessage) =>
  (textWithForwards(message) || attachments.map(({ name, kind }) => name ?? kind).join(", ")).slice(0, 200)

const causeOf = (relation: MessageRelation | undefined) =>
  relation?.kind === "system" ? relation.reason : relation?.kind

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

const problemOf = (intent: Intent) => {
  const { status, failure } = intent
  if (status === "sent" || (isWithdrawn(intent) && status !== "failed")) return undefined
  if (status === "cancelled")
    return mayHaveArrived(intent) ? "It was cancelled, but may have been delivered" : undefined
  if (intent.cancelRequested && !isSettled(intent)) return "Cancel requested. It takes effect when the call has ended."
  return failure && failureInWords(failure.expired ? undefined : failure.kind, failure.message)
}

export const intentSummary = (intent: Intent): Summary => {
  const summary = summarize(
    intent,
    intent.status === "failed" || (!intent.cancelRequested && Interventions.retried(intent, 0) !== undefined),
    (!intent.cancelRequested || isSettled(intent)) && Interventions.cancelled(intent, 0) !== undefined
  )
  const instead = isOpen(intent) ? "(a preview)" : isWithdrawn(intent) ? "(a preview that was withdrawn)" : ""
  return {
    ...summary,
    text: summary.text || instead,
    from: causeOf(intent.message.relation),
    problem: problemOf(intent)
  }
}

/** A question is `answered` once its answer is stored, so its line also says if that `answer` is not getting out. */
export const recordSummary = (record: InboxRecord, answer?: Intent): Summary => {
  const delivery = record.status === "answered" && answer ? intentSummary(answer) : undefined
  const trouble = delivery?.problem ?? (delivery?.status === "cancelled" ? "its send was cancelled" : undefined)
  const canRetry = requeued(record) !== undefined || (trouble !== undefined && !!delivery?.actions.includes("retry"))
  return {
    ...summarize(record, canRetry, isCancellable(record)),
    from: record.message.sender?.name ?? record.message.sender?.id ?? causeOf(record.answerAs),
    // A follow-up has the address of the message before it, though that message's sender has said nothing new.
    ...(isFollowUp(record) && { from: "agent", text: "(a follow-up by the agent)" }),
    problem: trouble
      ? `the answer is not delivered (${trouble})`
      : reasonInWords(record.paused ? "paused" : record.reason)
  }
}

/** The intent that carries a record's answer, if it has been answered. */
export const answerOf = (state: StateService, record: InboxRecord): Effect.Effect<Intent | undefined, StoreError> =>
  record.status === "answered" && record.intentId !== undefined
    ? state.outbox.get(record.intentId)
    : Effect.succeed(undefined)

export const recordSummaryWithDelivery = (
  state: StateService,
  record: InboxRecord
): Effect.Effect<Summary, StoreError> => Effect.map(answerOf(state, record), (answer) => recordSummary(record, answer))
