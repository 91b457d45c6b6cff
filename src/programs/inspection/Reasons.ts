/** The stored codes of reasons and failures, in words. */
import type { DeliveryFailure } from "../../schema/Failure.js"

const reasons = new Map([
  ["cancel_command", "it was asked to stop"],
  ["operator", "an operator stopped it"],
  ["clear", "the session was cleared"],
  ["steer", "a newer message took its place"],
  ["timeout", "the turn took too long"],
  ["edited", "its sender edited it"],
  ["deleted", "its sender deleted it"],
  ["paused", "the conversation is paused"]
])

/** A record's reason is one of a few codes, or else is in words already. */
export const reasonInWords = (reason: string | undefined): string | undefined =>
  reasons.get(reason ?? "") ?? (reason || undefined)

const failures: Readonly<Record<DeliveryFailure["kind"], string | undefined>> = {
  transient: "A passing fault",
  rate_limit: "Too many sends",
  auth: "The credentials were refused",
  permission: "Not allowed",
  not_found: "Not found",
  invalid_payload: "The content was refused",
  conflict: "A conflict",
  cancelled: undefined,
  unknown: undefined,
  unknown_after_send: "The outcome is unknown"
}
const failureNames = new Map(Object.entries(failures))

export const failureInWords = (kind: string | undefined, message: string | undefined): string =>
  [failureNames.get(kind ?? ""), message].filter(Boolean).join(": ")
