/** What the API shows of the gateway. The console and `postrider status` read these. */
import * as Schema from "effect/Schema"
import { DeliveryFailure } from "../../schema/Failure.js"
import { InboxRecordV1 } from "../../schema/Inbox.js"
import { DurableSendIntentV1 } from "../../schema/Intent.js"

const text = Schema.optional(Schema.String)
const { Number: number } = Schema

export const ChannelStatus = Schema.Struct({
  channel: Schema.String,
  type: Schema.String,
  status: Schema.Literal("starting", "receiving", "failing", "standby", "send_only"),
  /** False once it has stopped receiving. */
  ok: Schema.Boolean,
  since: number,
  error: text,
  /** What holds back all of its sends. */
  outage: Schema.optional(DeliveryFailure),
  /** A line for each agent that has been failing every turn, with the cause. */
  agentFailure: text,
  /** The webhooks that have failed verification since the last one that passed. */
  refusedWebhooks: Schema.optional(Schema.Struct({ count: number, at: number, message: Schema.String })),
  inbox: Schema.Struct({ queued: number, failed: number }),
  outbox: Schema.Struct({ queued: number, failed: number, parked: number })
}).annotations({ identifier: "ChannelStatus" })
export type ChannelStatus = typeof ChannelStatus.Type

export const Status = Schema.Struct({
  ok: Schema.Boolean,
  /** Why the store takes no commit. */
  storeFailure: text,
  startedAt: number,
  /** The channel of the console's chat pane. */
  pane: text,
  channels: Schema.Array(ChannelStatus),
  /** Totals since the start, oldest first. The last is of now. */
  history: Schema.Array(Schema.Struct({ at: number, received: number, sent: number, backlog: number }))
}).annotations({ identifier: "Status" })
export type Status = typeof Status.Type

/** One line of a list. */
export const Summary = Schema.Struct({
  id: Schema.String,
  channel: Schema.String,
  chat: Schema.String,
  /** Its sender, or for what the gateway began, the reason. */
  from: text,
  status: Schema.String,
  /** The beginning of its text. */
  text: Schema.String,
  /** Why it is waiting, or did not succeed. */
  problem: text,
  createdAt: number,
  actions: Schema.Array(Schema.Literal("retry", "cancel"))
}).annotations({ identifier: "Summary" })
export type Summary = typeof Summary.Type

export const SummaryPage = Schema.Struct({
  items: Schema.Array(Summary),
  /** Pass it as `before` for the next page. A page may be empty and still have one. */
  next: Schema.optional(Schema.Union(number, Schema.String))
}).annotations({ identifier: "SummaryPage" })
export type SummaryPage = typeof SummaryPage.Type

export const TimelineStep = Schema.Struct({
  at: number,
  step: Schema.String,
  detail: text,
  isTrouble: Schema.optional(Schema.Boolean),
  /** It has not happened yet. */
  isExpected: Schema.optional(Schema.Boolean)
})
export type TimelineStep = typeof TimelineStep.Type

/** One message's way: the question's record, the answer's intent, and the steps of both. */
export const Story = Schema.Struct({
  summary: Summary,
  record: Schema.optional(InboxRecordV1.omit("journal")),
  intent: Schema.optional(DurableSendIntentV1),
  timeline: Schema.Array(TimelineStep)
}).annotations({ identifier: "Story" })
export type Story = typeof Story.Type
