import * as Schema from "effect/Schema"
import { conversationKey, segment } from "./Keys.js"
import { ChannelMessage, isRoomish, MessageRelation } from "./Message.js"

export const InboxStatus = Schema.Literal("pending", "running", "answered", "silent", "cancelled", "refused", "failed")
export type InboxStatus = typeof InboxStatus.Type

/** An inbound message and what became of it. */
export const InboxRecord = Schema.Struct({
  /** It is made from the platform's own ids, so a redelivery finds it. */
  id: Schema.String,
  channel: Schema.String,
  sessionKey: Schema.String,
  /** `unscreened`: `Access` or `Sessions` failed, and is to be asked again. `hosted`: a host runs the turn itself. */
  kind: Schema.Literal("message", "command", "unscreened", "hosted"),
  message: ChannelMessage,
  /** For a turn that the gateway itself asked for (a hook, a schedule): the relation that its answer has. */
  answerAs: Schema.optional(MessageRelation),
  status: InboxStatus,
  /** Runs so far, counted before each begins. */
  attempt: Schema.Number,
  nextAttemptAt: Schema.optional(Schema.Number),
  /** The first record of the turn that took this message. */
  turnId: Schema.optional(Schema.String),
  /** The turn began a tool call or posted a block, so it must not run again. */
  acted: Schema.optional(Schema.Boolean),
  /** Why it was cancelled, refused or failed. */
  reason: Schema.optional(Schema.String),
  /** The intent that carries its answer or notice. */
  intentId: Schema.optional(Schema.String),
  /** An operator's retries. */
  retries: Schema.optional(Schema.Number),
  startedAt: Schema.optional(Schema.Number),
  createdAt: Schema.Number,
  updatedAt: Schema.Number,
  revision: Schema.Number
})
export type InboxRecord = typeof InboxRecord.Type

export const inboxId = (message: ChannelMessage): string => {
  const event =
    message.eventId === undefined ? `${segment(message.target.id)}/${segment(message.id)}` : segment(message.eventId)
  return `${message.channel}/${segment(message.accountId ?? "")}/${event}`
}

export const newRecord = (
  message: ChannelMessage,
  sessionKey: string,
  kind: InboxRecord["kind"],
  now: number
): InboxRecord => ({
  id: inboxId(message),
  channel: message.channel,
  sessionKey,
  kind,
  message,
  status: "pending",
  attempt: 0,
  createdAt: now,
  updatedAt: now,
  revision: 0,
  // Named from the start, since copying an object is several times faster when the copy adds no field.
  turnId: undefined,
  startedAt: undefined,
  nextAttemptAt: undefined,
  reason: undefined,
  intentId: undefined
})

export const isUnfinished = (record: InboxRecord): boolean => record.status === "pending" || record.status === "running"

/** Whether an operator can still stop it. A command, or a turn that a host runs, goes on to its end. */
export const isCancellable = (record: InboxRecord): boolean => record.kind === "message" && isUnfinished(record)

/** Messages wait in their session. The other kinds have lanes of their own, and so skip that queue. */
export const inboxLane = (record: InboxRecord): string => {
  if (record.kind === "message") return record.sessionKey
  if (record.kind === "command") return `${record.sessionKey}/~commands`
  return `${conversationKey(record.channel, record.message.target)}/~${record.kind}/${segment(record.id)}`
}

/** Stored before the agent is called, so that a run which kills the process still counts. */
export const begun = (record: InboxRecord, turnId: string, now: number): InboxRecord => ({
  ...record,
  status: "running",
  attempt: record.attempt + 1,
  turnId,
  startedAt: now,
  nextAttemptAt: undefined,
  reason: undefined
})

/** The id of the intent that answers a record. Previews, the final and a rerun all share it. */
export const answerId = (record: InboxRecord): string => `${record.id}/reply${record.retries ?? ""}`

/** How an answer relates to its question. In a room it points at the question; in a direct chat that is only noise. */
export const replyRelation = (message: ChannelMessage): MessageRelation => ({
  kind: "reply",
  inboundMessageId: message.id,
  replyToId: isRoomish(message.target) ? message.id : undefined,
  threadId: message.target.threadId
})

/** An operator's retry of a message that failed or was cancelled. */
export const requeued = (record: InboxRecord): InboxRecord | undefined =>
  (record.status === "failed" || record.status === "cancelled") && record.kind !== "hosted"
    ? {
        ...record,
        status: "pending",
        attempt: 0,
        retries: (record.retries ?? 0) + 1,
        turnId: undefined,
        acted: undefined,
        reason: undefined,
        intentId: undefined,
        nextAttemptAt: undefined
      }
    : undefined
