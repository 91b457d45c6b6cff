/** From HTTP's ways of saying no to the failure kinds. */
import * as Effect from "effect/Effect"
import { ChannelError, type DeliveryFailureKind } from "../../../../schema/Failure.js"
import type { HttpResponse } from "../../../../services/Http.js"

const kinds: Readonly<Record<number, DeliveryFailureKind>> = {
  // The configured address is wrong, and only the operator can mend that.
  301: "permission",
  307: "permission",
  308: "permission",
  401: "auth",
  403: "permission",
  404: "not_found",
  408: "transient",
  409: "conflict",
  410: "not_found",
  425: "transient",
  429: "rate_limit"
}

/** What a status proves. A 5xx proves nothing: the platform may have posted before it failed. */
export const kindOfStatus = (status: number): DeliveryFailureKind =>
  kinds[status] ?? (status >= 400 && status < 500 ? "invalid_payload" : "unknown")

/** The wait that `Retry-After` asks for. A date is measured against the server's own clock. */
export const retryAfterOf = ({ headers }: Pick<HttpResponse, "headers">): number | undefined => {
  const value = headers["retry-after"] ?? ""
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.parse(headers.date ?? "")
  return Number.isNaN(ms) ? undefined : Math.max(0, Math.ceil(ms))
}

/** The failure that a response's status and headers stand for. */
export const refusalOf = (response: Pick<HttpResponse, "status" | "headers">, message: string): ChannelError =>
  new ChannelError({ kind: kindOfStatus(response.status), message, retryAfterMs: retryAfterOf(response) })

/** For a call that posts nothing, such as an upload or a look-up before a send: its lost answer is just `transient`. */
export const postsNothing = <A, R>(call: Effect.Effect<A, ChannelError, R>): Effect.Effect<A, ChannelError, R> =>
  Effect.mapError(call, (error) =>
    error.kind === "unknown" ? new ChannelError({ kind: "transient", message: error.message }) : error
  )

/** Gives `otherwise` if what the call asked for does not exist. */
export const orIfMissing = <A, B, R>(
  call: Effect.Effect<A, ChannelError, R>,
  otherwise: B
): Effect.Effect<A | B, ChannelError, R> =>
  Effect.catchIf(
    call,
    ({ kind }) => kind === "not_found",
    () => Effect.succeed(otherwise)
  )

/**
 * Gives undefined if the platform refuses the call for good, and warns that the bot could not do `what`. Use it where
 * one chat that the bot may not read must not stop all the others.
 */
export const unlessRefused = <A>(
  call: Effect.Effect<A, ChannelError>,
  what = "read a chat"
): Effect.Effect<A | undefined, ChannelError> =>
  Effect.catchIf(
    call,
    ({ kind }) => kind === "permission" || kind === "not_found" || kind === "invalid_payload",
    (error) => Effect.as(Effect.logWarning(`Could not ${what}. ${error.message}`), undefined)
  )
