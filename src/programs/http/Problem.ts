/** How the API says no: `{ error, message }`, where `error` decides the status. */
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import { type ProblemKind, statusOf } from "../../schema/HttpStatus.js"
import type { MessageReceipt } from "../../schema/Receipt.js"

export { type ProblemKind, statusOf }

export interface Problem {
  readonly error: ProblemKind
  readonly message: string
  readonly intentId?: string | undefined
  /** The parts that did arrive. */
  readonly partialReceipt?: MessageReceipt | undefined
}

export const problem = (error: ProblemKind, message: string): Problem => ({ error, message })

/** A driver's own words, such as `connect ECONNREFUSED`, do not say what it is that has failed. */
export const storeProblem = ({ message }: StoreError): Problem => problem("unavailable", `The store failed: ${message}`)

/** A store that fails has stored nothing, so the caller may ask again. */
export const orUnavailable = <A, R>(effect: Effect.Effect<A, StoreError, R>): Effect.Effect<A, Problem, R> =>
  Effect.mapError(effect, storeProblem)

/** The result of a look-up or an action, or `not_found` if that gives `false` or nothing. */
export const orNotFound = <A, R>(
  effect: Effect.Effect<A | false | undefined, StoreError, R>,
  message: string
): Effect.Effect<A, Problem, R> =>
  Effect.flatMap(orUnavailable(effect), (result) =>
    result ? Effect.succeed(result) : Effect.fail(problem("not_found", message))
  )

/** For a refusal that is made before the API's own handlers are reached. */
export const refuse = (error: ProblemKind, message: string): HttpServerResponse.HttpServerResponse =>
  HttpServerResponse.unsafeJson(problem(error, message), {
    status: statusOf[error],
    headers: error === "unauthorized" ? { "www-authenticate": "Bearer" } : undefined
  })
