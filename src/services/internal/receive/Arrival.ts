import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { MessagePreflightResult } from "../../Adapter.js"

/**
 * What the inlet knows about a platform's message, beyond the message itself.
 * @internal
 */
export interface Arrival {
  /** The adapter's own check. */
  readonly preflight: Effect.Effect<MessagePreflightResult, StoreError> | undefined
  /** Waits until the messages that came before it in its chat have been stored. */
  readonly afterEarlier: Effect.Effect<void, StoreError>
  /** The next message of its chat, in the same delivery, is a further part of it. */
  readonly isContinued?: boolean | undefined
}

/** @internal */
export const fromElsewhere: Arrival = { preflight: undefined, afterEarlier: Effect.void }

/**
 * An arrival passes through whatever the host has wrapped around `Receive.accept` by travelling in the context.
 * @internal
 */
export class CurrentArrival extends Context.Reference<CurrentArrival>()("postrider/CurrentArrival", {
  defaultValue: (): Arrival => fromElsewhere
}) {}
