/** Answers "where did that message go?" from the timelines of a record and of its answers. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import { type InboxRecord, isFollowUp } from "../../schema/Inbox.js"
import { type DurableSendIntent as Intent, isSettled } from "../../schema/Intent.js"
import { answerId } from "../../schema/Reply.js"
import { intentTimeline } from "../../schema/timeline/IntentTimeline.js"
import { recordTimeline } from "../../schema/timeline/RecordTimeline.js"
import { type TimelineEntry, timelineOf } from "../../schema/timeline/Timeline.js"
import { usageText } from "../../schema/UsageText.js"
import type { StateService } from "../../services/State.js"
import { failureInWords, reasonInWords } from "./Reasons.js"
import { intentSummary, recordSummary } from "./Summaries.js"
import type { Story, Summary, TimelineStep } from "./Views.js"

const outcomes = new Map([
  ["answered", "Answer stored"],
  ["silent", "Ended with no answer"],
  ["cancelled", "Cancelled"],
  ["refused", "Refused"],
  ["failed", "Failed"]
])

const stopped = (step: string, { code, text }: TimelineEntry, isTrouble: boolean) => ({
  step: code === "in_doubt" ? `${step}, but may have been delivered` : step,
  detail: text && `some of it had arrived: platform id ${text}`,
  isTrouble: isTrouble || code === "in_doubt"
})

const inWords = (entry: TimelineEntry, { channel, message }: InboxRecord | Intent): Omit<TimelineStep, "at"> => {
  const { code = "", text, count = 1, usage = {} } = entry
  switch (entry.kind) {
    case "received":
      return { step: "Received", detail: `${channel}, message ${message.id}` }
    case "started":
      return { step: "Turn started", detail: count > 1 ? `run ${count}` : undefined }
    case "interrupted":
      return { step: "Found interrupted", detail: "the gateway had stopped during the run", isTrouble: true }
    case "taken_up":
      return { step: "Taken up after a restart", detail: "the gateway had stopped during the run" }
    case "postponed":
      return { step: "Put back in its queue", detail: text ?? "to join a newer message", isTrouble: text !== undefined }
    case "retried":
      return { step: "Retried by an operator", detail: count > 1 ? `retry ${count}` : undefined }
    case "used":
      return { step: "Used", detail: usageText(usage) }
    case "ended": {
      const isTrouble = code === "failed" || code === "refused"
      return { step: outcomes.get(code) ?? code, detail: reasonInWords(text), isTrouble }
    }
    case "preview_shown":
      return { step: "Preview shown" }
    case "preview_withdrawn":
      return { step: "Preview withdrawn" }
    case "queued":
      return { step: "Queued", detail: count > 1 ? `${count} parts` : undefined }
    case "queued_again":
      return { step: "Queued again" }
    case "attempt_failed":
      return {
        step: code === "expired" ? "Expired" : "Attempt failed",
        detail: failureInWords(code, text),
        isTrouble: true
      }
    case "cancel_requested":
      return { step: "Cancel requested" }
    case "sent":
      return { step: "Sent", detail: text && `platform id ${text}` }
    case "not_sent":
      return stopped(code === "in_doubt" ? "Given up" : "Not sent", entry, true)
    case "parked":
      return stopped("Parked", { ...entry, code: "in_doubt" }, true)
    case "send_cancelled":
      return stopped("Send cancelled", entry, false)
    case "omitted":
      return { step: `${count} more steps`, detail: "only the first and the latest are kept" }
  }
}

const recordSteps = (record: InboxRecord): ReadonlyArray<TimelineStep> => [
  ...timelineOf(recordTimeline, record).map((entry) =>
    entry.kind === "received" && isFollowUp(record)
      ? { at: entry.at, step: "Follow-up", detail: `the agent has more to say after message ${record.message.id}` }
      : { at: entry.at, ...inWords(entry, record) }
  ),
  ...(record.nextAttemptAt === undefined ? [] : [{ at: record.nextAttemptAt, step: "Next run due", isExpected: true }])
]

const intentSteps = (intent: Intent): ReadonlyArray<TimelineStep> => {
  const steps = timelineOf(intentTimeline, intent).map((entry) => ({ at: entry.at, ...inWords(entry, intent) }))
  if (isSettled(intent) || intent.nextAttemptAt === undefined) return steps
  const detail = intent.unit > 0 ? `for part ${intent.unit + 1}` : undefined
  return [...steps, { at: intent.nextAttemptAt, step: "Next attempt due", detail, isExpected: true }]
}

/** Each of an operator's retries has an answer of its own. This many of the earlier ones are shown. */
const earlierAnswers = 10

const earlierAnswersOf = (state: StateService, record: InboxRecord | undefined) => {
  if (!record?.retries) return Effect.succeed([])
  const retries = Arr.range(Math.max(0, record.retries - earlierAnswers), record.retries - 1)
  return Effect.map(
    Effect.forEach(retries, (count) => state.outbox.get(answerId({ ...record, retries: count || undefined }))),
    (found) => found.flatMap((intent) => intent ?? [])
  )
}

const storyOf = (state: StateService, summary: Summary, record: InboxRecord | undefined, intent: Intent | undefined) =>
  Effect.map(earlierAnswersOf(state, record), (earlier): Story => {
    const intents = [...earlier.filter(({ id }) => id !== intent?.id), ...(intent ? [intent] : [])]
    const steps = [...(record ? recordSteps(record) : []), ...intents.flatMap(intentSteps)]
    return { summary, record, intent, timeline: steps.sort((a, b) => a.at - b.at) }
  })

/** A question, with its answer. Undefined if no record has this id. */
export const recordStory = (state: StateService, id: string): Effect.Effect<Story | undefined, StoreError> =>
  Effect.gen(function* () {
    const record = yield* state.inbox.get(id)
    if (record === undefined) return undefined
    const answer = yield* state.outbox.get(record.intentId ?? answerId(record))
    return yield* storyOf(state, recordSummary(record, answer), record, answer)
  })

/** An outbound message, with the question that it answers. Undefined if no intent has this id. */
export const intentStory = (state: StateService, id: string): Effect.Effect<Story | undefined, StoreError> =>
  Effect.gen(function* () {
    const intent = yield* state.outbox.get(id)
    if (intent === undefined) return undefined
    const record = intent.turnId === undefined ? undefined : yield* state.inbox.get(intent.turnId)
    return yield* storyOf(state, intentSummary(intent), record, intent)
  })
