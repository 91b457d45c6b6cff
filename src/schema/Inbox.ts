import * as Schema from "effect/Schema"
import type { Exclusive } from "./Exclusive.js"
import { burstGapMs } from "./inbound/Bursts.js"
import { Journal } from "./Journal.js"
import { conversationKey, segment } from "./Keys.js"
import { ChannelMessage, MessageRelation } from "./Message.js"
import { RouteNote } from "./Route.js"
import { TraceContext } from "./Trace.js"
import { Timeline } from "./timeline/Timeline.js"
import { Usage } from "./Usage.js"

export const InboxStatus = Schema.Literal("pending", "running", "answered", "silent", "cancelled", "refused", "failed")
export type InboxStatus = typeof InboxStatus.Type

const common = {
  /** It is made from the platform's own ids, so a redelivery finds it. */
  id: Schema.String,
  channel: Schema.String,
  sessionKey: Schema.String,
  /** `unscreened`: `Access`, `Sessions` or `Routes` failed, and is to be asked again. `hosted`: a host runs the turn itself. */
  kind: Schema.Literal("message", "command", "unscreened", "hosted"),
  message: ChannelMessage,
  route: Schema.optional(RouteNote),
  /** For a turn that the gateway itself asked for (a hook, a schedule): the relation that its answer has. */
  answerAs: Schema.optional(MessageRelation),
  /** The fingerprint of the channel's settings when `Access` let it in. Under other settings `Access` is asked again. */
  admittedUnder: Schema.optional(Schema.String),
  /** The id of the person whose words the message passes on, if that is not its sender. */
  writtenBy: Schema.optional(Schema.String),
  /** It came while its conversation was paused, and so began no turn. */
  paused: Schema.optional(Schema.Boolean),
  /** Runs so far, counted before each begins. */
  attempt: Schema.Number,
  /** The first record of the turn that took this message. */
  turnId: Schema.optional(Schema.String),
  startedAt: Schema.optional(Schema.Number),
  /** The turn has begun a tool call that could change something, so it must not simply run again. */
  acted: Schema.optional(Schema.Boolean),
  journal: Schema.optional(Journal),
  /** An operator's retries. */
  retries: Schema.optional(Schema.Number),
  /** What the turn has used, if its agent says. The first record of a turn has it. */
  usage: Schema.optional(Usage),
  trace: Schema.optional(TraceContext),
  /** All that has happened to it, once its other fields no longer tell that. */
  timeline: Schema.optional(Timeline),
  createdAt: Schema.Number,
  updatedAt: Schema.Number,
  revision: Schema.Number
}

const nextAttemptAt = Schema.optional(Schema.Number)

/** The intent that carries the answer, or the notice that there is none. */
const intentId = Schema.optional(Schema.String)

const States = Schema.Union(
  /** It waits for its turn. After a run that failed, `reason` says why and `nextAttemptAt` when the next is due. */
  Schema.Struct({
    ...common,
    status: Schema.Literal("pending"),
    nextAttemptAt,
    reason: Schema.optional(Schema.String)
  }),
  Schema.Struct({ ...common, status: Schema.Literal("running"), turnId: Schema.String, startedAt: Schema.Number }),
  Schema.Struct({ ...common, status: Schema.Literal("answered"), intentId }),
  Schema.Struct({ ...common, status: Schema.Literal("silent") }),
  Schema.Struct({
    ...common,
    status: Schema.Literal("cancelled", "refused", "failed"),
    reason: Schema.String,
    intentId
  })
)

/** An inbound message and what became of it. `status` is the tag. */
export type InboxRecord = Exclusive<typeof States.Type>

/** A record as store format 1 keeps it, and as the HTTP API shows it. */
export const InboxRecordV1 = Schema.Struct({
  ...common,
  status: InboxStatus,
  nextAttemptAt,
  reason: Schema.optional(Schema.String),
  intentId
})

export const InboxRecord: Schema.Schema<InboxRecord, typeof InboxRecordV1.Encoded> = Schema.transform(
  InboxRecordV1,
  Schema.typeSchema(States),
  {
    strict: false,
    decode: (stored) => ({ ...stored, reason: stored.reason ?? (stored.status === "pending" ? undefined : "") }),
    encode: (record) => record
  }
)

export type RunningRecord = Extract<InboxRecord, { readonly status: "running" }>

/** How a record ends. */
export type InboxOutcome =
  | { readonly status: "answered"; readonly intentId: string | undefined }
  | { readonly status: "silent" }
  | {
      readonly status: "cancelled" | "refused" | "failed"
      readonly reason: string
      readonly intentId?: string | undefined
    }

/** The fields that belong to some states only. Every change of state starts from these. */
const noState = { nextAttemptAt: undefined, reason: undefined, intentId: undefined }

export const inboxId = (message: ChannelMessage): string => {
  const event =
    message.eventId === undefined ? `${segment(message.target.id)}/${segment(message.id)}` : segment(message.eventId)
  return `${message.channel}/${segment(message.accountId ?? "")}/${event}`
}

/** Who runs a record's turn, and in which session, if that is settled before the record is screened. */
export type RecordOptions = Partial<Pick<InboxRecord, "kind" | "sessionKey" | "answerAs">> & {
  /** A further part of it has come in the same delivery, so its turn waits for that. */
  readonly isContinued?: boolean | undefined
  /** The agent that a hook or a schedule has named. */
  readonly agent?: string | undefined
}

export const newRecord = (message: ChannelMessage, now: number, options: RecordOptions = {}): InboxRecord => ({
  id: inboxId(message),
  channel: message.channel,
  sessionKey: options.sessionKey ?? "",
  kind: options.kind ?? "message",
  message,
  answerAs: options.answerAs,
  status: "pending",
  attempt: 0,
  createdAt: now,
  updatedAt: now,
  revision: 0,
  // Named from the start, since copying an object is several times faster when the copy adds no field.
  route: undefined,
  admittedUnder: undefined,
  turnId: undefined,
  startedAt: undefined,
  trace: undefined,
  journal: undefined,
  nextAttemptAt: options.isContinued ? now + burstGapMs : undefined,
  reason: undefined,
  intentId: undefined
})

export const isUnfinished = (record: InboxRecord): boolean => record.status === "pending" || record.status === "running"

/** Whether a person wrote the message, as against a bot, a hook, a schedule or the agent itself. */
export const isFromPerson = ({ answerAs, message }: InboxRecord): boolean => !answerAs && !message.sender?.isBot

/** Whether the agent itself has asked for this turn, in order to say something. Such a record has no message in it. */
export const isFollowUp = (record: InboxRecord): boolean => record.answerAs?.kind === "followup"

/** Whether a record still has what was said. One that was refused, or whose sender has deleted it, does not. */
export const hasContent = ({ message: { body, forwarded, attachments } }: InboxRecord): boolean =>
  (body ?? forwarded ?? attachments) !== undefined

/** Whether an operator can still stop it. A command, or a turn that a host runs, goes on to its end. */
export const isCancellable = (record: InboxRecord): boolean => record.kind === "message" && isUnfinished(record)

export const commandLane = (sessionKey: string): string => `${sessionKey}/~commands`

/** Messages wait in their session. The other kinds have lanes of their own, and so skip that queue. */
export const inboxLane = (record: InboxRecord): string => {
  if (record.kind === "message") return record.sessionKey
  if (record.kind === "command") return commandLane(record.sessionKey)
  return `${conversationKey(record.channel, record.message.target)}/~${record.kind}/${segment(record.id)}`
}

/** Stored before the agent is called, so that a run which kills the process still counts. */
export const begun = (record: InboxRecord, turnId: string, now: number): RunningRecord => ({
  ...record,
  ...noState,
  status: "running",
  attempt: record.attempt + 1,
  turnId,
  startedAt: now
})

export const withJournal = <Record extends InboxRecord>(record: Record, change: Journal): Record => ({
  ...record,
  journal: { ...record.journal, ...change }
})

/** Stored before a turn is taken up where it was, for the same reason. It is still the same attempt. */
export const takenUp = (record: InboxRecord): InboxRecord =>
  withJournal(record, { restarts: (record.journal?.restarts ?? 0) + 1 })

/** Puts a record back in its queue after a try that failed. */
export const postponed = (record: InboxRecord, reason: string, nextAttemptAt?: number): InboxRecord => ({
  ...record,
  ...noState,
  status: "pending",
  reason,
  nextAttemptAt
})

/** Puts back a record whose turn was stopped before the agent had done anything, so that more can join it. */
export const regrouped = (record: InboxRecord): InboxRecord => ({
  ...record,
  ...noState,
  status: "pending",
  turnId: undefined
})

export const finished = (record: InboxRecord, outcome: InboxOutcome): InboxRecord => ({
  ...record,
  ...noState,
  journal: undefined,
  ...outcome
})

/** An operator's retry of a message that failed or was cancelled. */
export const requeued = (record: InboxRecord): InboxRecord | undefined =>
  (record.status === "failed" || record.status === "cancelled") &&
  record.kind !== "hosted" &&
  (hasContent(record) || isFollowUp(record))
    ? {
        ...record,
        ...noState,
        status: "pending",
        attempt: 0,
        retries: (record.retries ?? 0) + 1,
        turnId: undefined,
        acted: undefined
      }
    : undefined
