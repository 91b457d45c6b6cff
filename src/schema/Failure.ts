import { inspect } from "node:util"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { MessageReceipt } from "./Receipt.js"

export const DeliveryFailureKind = Schema.Literal(
  "transient",
  "rate_limit",
  "auth",
  "permission",
  "not_found",
  "invalid_payload",
  "conflict",
  "cancelled",
  "unknown"
)
export type DeliveryFailureKind = typeof DeliveryFailureKind.Type

/**
 * How an adapter reports a failed call. Every kind but `unknown` is a promise that nothing was posted, so a timeout,
 * a reset or a 5xx after the request left is `unknown`.
 */
export class ChannelError extends Data.TaggedError("ChannelError")<{
  readonly kind: DeliveryFailureKind
  readonly message: string
  /** With `rate_limit`: how long the platform told us to wait. */
  readonly retryAfterMs?: number | undefined
  /** `account` when the rate limit, or the `transient` outage, is not one chat's alone. */
  readonly scope?: "chat" | "account" | undefined
  /** The refusal says that the chat goes on under this id. The message is then sent there. */
  readonly movedTo?: string | undefined
}> {
  /** By tag, since a third-party adapter may have another copy of this class than the command does. */
  static readonly is = (error: unknown): error is ChannelError => Predicate.isTagged(error, "ChannelError")
}

/** A failure as it is stored on an intent. */
export const DeliveryFailure = Schema.Struct({
  kind: Schema.Union(DeliveryFailureKind, Schema.Literal("unknown_after_send")),
  message: Schema.String,
  at: Schema.Number,
  /** The intent grew older than `maxAge` before it could be sent. */
  expired: Schema.optional(Schema.Boolean)
})
export type DeliveryFailure = typeof DeliveryFailure.Type

const fields = {
  message: Schema.String,
  intentId: Schema.String,
  /** The parts that did arrive. */
  partialReceipt: Schema.optional(MessageReceipt),
  /** The intent is still queued, and will be sent without the caller's help. */
  willRetry: Schema.Boolean,
  nextAttemptAt: Schema.optional(Schema.Number)
}

export class TransientFailure extends Schema.TaggedError<TransientFailure>()("transient", fields) {}
export class RateLimitFailure extends Schema.TaggedError<RateLimitFailure>()("rate_limit", fields) {}
export class AuthFailure extends Schema.TaggedError<AuthFailure>()("auth", fields) {}
export class PermissionFailure extends Schema.TaggedError<PermissionFailure>()("permission", fields) {}
export class NotFoundFailure extends Schema.TaggedError<NotFoundFailure>()("not_found", fields) {}
export class InvalidPayloadFailure extends Schema.TaggedError<InvalidPayloadFailure>()("invalid_payload", fields) {}
export class ConflictFailure extends Schema.TaggedError<ConflictFailure>()("conflict", fields) {}
export class CancelledFailure extends Schema.TaggedError<CancelledFailure>()("cancelled", fields) {}
export class UnknownFailure extends Schema.TaggedError<UnknownFailure>()("unknown", fields) {}
export class UnknownAfterSend extends Schema.TaggedError<UnknownAfterSend>()("unknown_after_send", fields) {}

const byKind = {
  transient: TransientFailure,
  rate_limit: RateLimitFailure,
  auth: AuthFailure,
  permission: PermissionFailure,
  not_found: NotFoundFailure,
  invalid_payload: InvalidPayloadFailure,
  conflict: ConflictFailure,
  cancelled: CancelledFailure,
  unknown: UnknownFailure,
  unknown_after_send: UnknownAfterSend
}

/** The ten ways in which a send fails. Each `_tag` is its kind, for `Effect.catchTags`. */
export const SendFailure = Schema.Union(...Object.values(byKind))
export type SendFailure = typeof SendFailure.Type

export const sendFailure = (kind: DeliveryFailure["kind"], props: Schema.Struct.Type<typeof fields>): SendFailure =>
  new byKind[kind](props)

/** The store could not do what was asked. Nothing was sent or acknowledged on the strength of it. */
export class StoreError extends Data.TaggedError("StoreError")<{
  /**
   * `unavailable` may pass (a full disk, a restarting server). `locked`: another gateway has the store. `fenced`:
   * another owner has taken this work over. `newer` and `damaged`: the store is left untouched. `unsafe`: its
   * settings are not durable, or it is used in a way that cannot work. `rejected`: the database refused a statement
   * of the host's own.
   */
  readonly reason: "unavailable" | "locked" | "fenced" | "newer" | "damaged" | "unsafe" | "rejected"
  readonly message: string
}> {}

/** The result of anything that sends. */
export type Sent<A> = Effect.Effect<A, SendFailure | StoreError>

/** A setting is wrong. The message gives its path and what would be right. Effect's own `ConfigError` has another tag. */
export class ConfigError extends Data.TaggedError("PostriderConfigError")<{ readonly message: string }> {}

/** The agent could not answer. People see one short notice; `message` is for operators. */
export class AgentError extends Data.TaggedError("AgentError")<{
  readonly reason:
    | "session_died"
    | "missing_api_key"
    | "model_login_expired"
    /** The conversation no longer fits in the model's context. */
    | "context_full"
    | "no_credit"
    | "rate_limited"
    /** The model is overloaded, or cannot be reached. */
    | "model_unavailable"
    /** The model cannot take a file that is in the conversation. */
    | "file_refused"
    /** The model declined to answer. */
    | "refused"
    /** The agent ended its turn with no text and no tool call, and gave no cause. */
    | "no_answer"
    /** The agent does not have the model or the mode that it was told to use, or no agent has that name. */
    | "misconfigured"
    | "failed"
  readonly message: string
}> {}

/** The words of anything that was thrown. An error with no message is described by its name and its fields. */
export const describe = (error: unknown): string => {
  if (error instanceof Error && error.message !== "") return error.message
  if (!Predicate.isObject(error)) return String(error)
  const fields = Object.fromEntries(Object.entries(error).filter(([key]) => key !== "_tag"))
  const name = Predicate.hasProperty(error, "_tag") ? String(error._tag) : error instanceof Error && error.name
  const details = Object.keys(fields).length > 0 && inspect(fields, { breakLength: Number.POSITIVE_INFINITY })
  return [name, details].filter(Boolean).join(" ") || "An error with no message"
}

/** The first thing that is wrong with a caller's value, and where in it. */
export const firstMistake = (error: ParseResult.ParseError): string => {
  const [issue] = ParseResult.ArrayFormatter.formatErrorSync(error)
  return `${issue?.path.join(".")}: ${issue?.message.slice(0, 200)}`
}

/** Whether a call that changes nothing is worth another try. */
export const mayPass = ({ kind }: ChannelError): boolean =>
  kind === "transient" || kind === "unknown" || kind === "rate_limit"

/** The same for a call that can wait until an operator has mended the credentials. */
export const mayWorkLater = (error: ChannelError): boolean => mayPass(error) || error.kind === "auth"
