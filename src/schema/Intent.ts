import * as Schema from "effect/Schema"
import { capitalize } from "effect/String"
import { BatchAtomicity, RenderedMessageBatch, UnitPayload } from "./Batch.js"
import type { Exclusive } from "./Exclusive.js"
import { DeliveryFailure } from "./Failure.js"
import { LiveMessageState } from "./LiveState.js"
import { ChannelMessage } from "./Message.js"
import { MessageReceipt, type MessageReceiptPart } from "./Receipt.js"
import { TraceContext } from "./Trace.js"
import { Timeline } from "./timeline/Timeline.js"

const time = Schema.optional(Schema.Number)
const count = Schema.optional(Schema.Number)
const flag = Schema.optional(Schema.Boolean)

export type MessageDurabilityPolicy = "required" | "best_effort" | "disabled"

/** What is known about the platform call that is next. */
const CallProgress = Schema.Struct({
  firstAttemptAt: Schema.Number,
  /** When a try last ended without an answer. Only proof that it did not land clears this. */
  unknownAt: time,
  /** Set once the ladder's last rung is reached: every further copy carries the note. */
  marked: flag,
  resends: count,
  reconciliations: count,
  /** An operator has allowed one more marked copy. */
  released: flag,
  /** The formatted form was refused. */
  plain: flag,
  /** The unit's files were refused, and this notice goes in their place. */
  notice: Schema.optional(UnitPayload),
  /** The final was written once already, while a preview edit could still land on it. */
  written: flag
})
export type CallProgress = typeof CallProgress.Type

export const IntentStatus = Schema.Literal(
  "pending",
  "sending",
  "committing",
  "unknown_after_send",
  "sent",
  "failed",
  "cancelled"
)
export type IntentStatus = typeof IntentStatus.Type

export const TextSource = Schema.Struct({ length: Schema.Number, digest: Schema.String })
export type TextSource = typeof TextSource.Type

const common = {
  id: Schema.String,
  idempotencyKey: Schema.String,
  channel: Schema.String,
  /** The bot that is to send it. */
  accountId: Schema.optional(Schema.String),
  /** Stands in for `accountId` if the bot was not known yet: the fingerprint of the channel's settings at the time. */
  storedUnder: Schema.optional(Schema.String),
  message: ChannelMessage,
  liveState: Schema.optional(LiveMessageState),
  /** The message that this intent edits, or deletes if its batch is empty. */
  replaces: Schema.optional(MessageReceipt),
  /** An earlier intent of its conversation. If that one gets a receipt, this one edits its message, and otherwise it is posted. */
  supersedes: Schema.optional(Schema.String),
  /** The unit that is next. */
  unit: Schema.Number,
  /** Tries of the call that is next. */
  attempt: Schema.Number,
  call: Schema.optional(CallProgress),
  /** The parts that have arrived, while some have not. */
  partialReceipt: Schema.optional(MessageReceipt),
  /** The latest failure. */
  failure: Schema.optional(DeliveryFailure),
  /** The latest failures, oldest first. */
  history: Schema.optional(Schema.Array(DeliveryFailure)),
  /** The units that had a try of unknown outcome, whatever became of them. */
  mayHaveSent: Schema.optional(Schema.Array(Schema.Number)),
  /** A part of it, or of the message that it edits, has gone as a marked repeat. The edit then keeps the note. */
  wasRepeated: flag,
  /** How many standing messages were written over, and how many removed after them. */
  reused: count,
  removed: count,
  cancelRequested: flag,
  /** Why its caller gave it up. Once its preview is removed it ends as this failure, and not as cancelled. */
  givenUp: Schema.optional(DeliveryFailure),
  /** While it is open: if its holder dies, `message` is rendered in this way and sent. Without this it is cancelled. */
  ifAbandoned: Schema.optional(Schema.Struct({ atomicity: Schema.optional(BatchAtomicity) })),
  turnId: Schema.optional(Schema.String),
  /** It is the reply to a command, and so is urgent. */
  answersCommand: flag,
  /** For a block of an answer: the text as it was written, before any filter. A rerun leaves that text out. */
  source: Schema.optional(TextSource),
  /** Tells a repeat of a caller's key from other content under it. */
  contentHash: Schema.optional(Schema.String),
  trace: Schema.optional(TraceContext),
  /** All that has happened to it, once its other fields no longer tell that. */
  timeline: Schema.optional(Timeline),
  /** `maxAge` counts from here. */
  queuedAt: Schema.Number,
  createdAt: Schema.Number,
  updatedAt: Schema.Number,
  revision: Schema.Number
}

/** `status` is the specification's coarser name for a state: it does not tell open from pending, or parked from in doubt. */
const state = <const Tag extends string, const Status extends IntentStatus>(tag: Tag, status: Status) => ({
  ...common,
  _tag: Schema.Literal(tag),
  status: Schema.Literal(status)
})

const batch = RenderedMessageBatch

/** An intent can end without ever having been rendered. */
const anyBatch = Schema.optional(RenderedMessageBatch)

/** The fingerprint of the channel's settings when permission was refused. Other settings earn another try. */
const refusedUnder = Schema.optional(Schema.String)

const States = Schema.Union(
  /** It may have a preview, and has no final content yet. */
  Schema.Struct(state("Open", "pending")),
  /** It waits in its conversation's queue. */
  Schema.Struct({ ...state("Pending", "pending"), batch, nextAttemptAt: time }),
  /** A call is under way. */
  Schema.Struct({ ...state("Sending", "sending"), batch, call: CallProgress }),
  /** The last call may or may not have landed. */
  Schema.Struct({ ...state("InDoubt", "unknown_after_send"), batch, call: CallProgress }),
  /** The doubt could not be settled, and an operator has to decide. */
  Schema.Struct({ ...state("Parked", "unknown_after_send"), batch, parked: Schema.Literal(true) }),
  /** Every part is posted, and the adapter's `afterSendSuccess` is still to run. */
  Schema.Struct({ ...state("Committing", "committing"), batch: anyBatch, receipt: MessageReceipt }),
  Schema.Struct({ ...state("Sent", "sent"), batch: anyBatch, receipt: MessageReceipt, afterCommitDue: flag }),
  Schema.Struct({ ...state("Failed", "failed"), batch: anyBatch, refusedUnder }),
  Schema.Struct({ ...state("Cancelled", "cancelled"), batch: anyBatch })
)

/** A message that is to be sent, and how far that has come. */
export type DurableSendIntent = Exclusive<typeof States.Type>

type InState<Tag extends DurableSendIntent["_tag"]> = Extract<DurableSendIntent, { readonly _tag: Tag }>

export type OpenIntent = InState<"Open">
export type PendingIntent = InState<"Pending">
export type SendingIntent = InState<"Sending">
export type IntentInDoubt = InState<"InDoubt">
export type FailedIntent = InState<"Failed">
/** The states in which calls to the platform are still to be made. */
export type IntentToDeliver = InState<"Pending" | "Sending" | "InDoubt">
/** The states that have a receipt. */
export type DeliveredIntent = InState<"Committing" | "Sent">

/** An intent as store format 1 keeps it, and as the HTTP API shows it. It has no tag. */
export const DurableSendIntentV1 = Schema.Struct({
  ...common,
  status: IntentStatus,
  batch: anyBatch,
  nextAttemptAt: time,
  parked: flag,
  receipt: Schema.optional(MessageReceipt),
  afterCommitDue: flag,
  refusedUnder
})

const tagOf = (stored: typeof DurableSendIntentV1.Type): DurableSendIntent["_tag"] => {
  if (stored.status === "pending") return stored.batch ? "Pending" : "Open"
  if (stored.status === "unknown_after_send") return stored.parked ? "Parked" : "InDoubt"
  return capitalize(stored.status)
}

export const DurableSendIntent: Schema.Schema<DurableSendIntent, typeof DurableSendIntentV1.Encoded> = Schema.transform(
  DurableSendIntentV1,
  Schema.typeSchema(States),
  { strict: false, decode: (stored) => ({ ...stored, _tag: tagOf(stored) }), encode: (intent) => intent }
)

export const newIntent = (
  message: ChannelMessage,
  now: number,
  more: Partial<Pick<DurableSendIntent, "idempotencyKey" | "turnId" | "contentHash" | "replaces">> = {}
): OpenIntent => ({
  _tag: "Open",
  status: "pending",
  id: message.id,
  channel: message.channel,
  accountId: message.accountId,
  message,
  attempt: 0,
  unit: 0,
  queuedAt: now,
  createdAt: now,
  updatedAt: now,
  revision: 0,
  idempotencyKey: more.idempotencyKey ?? message.id,
  turnId: more.turnId,
  contentHash: more.contentHash,
  replaces: more.replaces,
  // Named from the start, since copying an object is several times faster when the copy adds no field.
  batch: undefined,
  call: undefined,
  nextAttemptAt: undefined,
  reused: undefined,
  receipt: undefined,
  partialReceipt: undefined,
  failure: undefined,
  parked: undefined,
  afterCommitDue: undefined,
  refusedUnder: undefined,
  trace: undefined
})

/** Nothing more will happen to it, unless someone asks. */
export const isSettled = (intent: DurableSendIntent): boolean =>
  intent._tag === "Sent"
    ? !intent.afterCommitDue
    : intent._tag === "Failed" || intent._tag === "Cancelled" || intent._tag === "Parked"

export const isOpen = (intent: DurableSendIntent): intent is OpenIntent => intent._tag === "Open"

/** It was cancelled or given up while it was open, so it never had a final. */
export const isWithdrawn = (intent: DurableSendIntent): boolean =>
  intent.cancelRequested === true && intent.batch?.units.length === 0 && intent.replaces === undefined

/** Every platform message that an intent has posted so far. */
export const postedIds = ({ receipt, partialReceipt }: DurableSendIntent): ReadonlyArray<string> =>
  (receipt ?? partialReceipt)?.platformMessageIds ?? []

export const isText = (part: Pick<MessageReceiptPart, "kind">): boolean =>
  part.kind !== "media" && part.kind !== "voice"

/** The messages on screen that this intent writes over or removes. An edit leaves files where they are. */
export const standingParts = (intent: DurableSendIntent): ReadonlyArray<MessageReceiptPart> => {
  if (intent.replaces === undefined) return intent.liveState?.receipt?.parts ?? []
  return intent.batch?.units.length === 0 ? intent.replaces.parts : intent.replaces.parts.filter(isText)
}
