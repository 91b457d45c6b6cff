/** Turns the life of an intent into what its caller gets. */
import * as Effect from "effect/Effect"
import { type DeliveryFailure, type SendFailure, type StoreError, sendFailure } from "../../schema/Failure.js"
import { type DurableSendIntent, isSettled } from "../../schema/Intent.js"
import type { MessageReceipt } from "../../schema/Receipt.js"
import type { AlarmsService } from "../Alarms.js"
import type { Stall } from "./Gate.js"
import type { Watchers } from "./Watchers.js"

/** A failure for which nothing was stored. */
export const refusal = (
  kind: DeliveryFailure["kind"],
  intentId: string,
  message: string
): Effect.Effect<never, SendFailure> => Effect.fail(sendFailure(kind, { message, intentId, willRetry: false }))

const failureOf = (intent: DurableSendIntent, stall?: Stall): SendFailure => {
  // The stall may be that of an intent ahead of this one, whose doubts and refusals are its own.
  const isShared = ["auth", "rate_limit", "transient"].includes(stall?.failure?.kind ?? "")
  const failure = isShared ? stall?.failure : intent.failure
  return sendFailure(failure?.kind ?? "transient", {
    message: failure?.message ?? "The message is still queued",
    intentId: intent.id,
    partialReceipt: intent.partialReceipt,
    willRetry: !isSettled(intent),
    nextAttemptAt: stall?.until ?? intent.nextAttemptAt
  })
}

/** Follows one intent for one caller. It is made before the intent is read or stored, so that it misses no change. */
export class Outcome {
  #latest: DurableSendIntent | undefined
  #look = () => {}
  readonly stop: () => void

  constructor(
    private readonly watchers: Watchers,
    private readonly alarms: AlarmsService,
    intent: DurableSendIntent
  ) {
    this.stop = watchers.watch(intent, { changed: (next) => this.saw(next), stalled: () => this.#look() })
  }

  saw(intent: DurableSendIntent): void {
    if (intent.revision >= (this.#latest?.revision ?? 0)) this.#latest = intent
    this.#look()
  }

  /** The receipt. It fails as soon as the intent is failed, held or parked, or would wait past `maxWaitMs`. */
  wait(maxWaitMs: number): Effect.Effect<MessageReceipt, SendFailure | StoreError> {
    return Effect.async((resume) => {
      const deadline = this.alarms.now() + maxWaitMs
      const end = (result: Effect.Effect<MessageReceipt, SendFailure>) => {
        this.#look = () => {}
        this.stop()
        callOff()
        resume(result)
      }
      const look = (isLate: boolean) => {
        const intent = this.#latest
        if (intent === undefined) return
        if (intent.receipt && (isLate || isSettled(intent))) return end(Effect.succeed(intent.receipt))
        if (isSettled(intent)) return end(Effect.fail(failureOf(intent)))
        const stall = this.watchers.stallOf(intent)
        const isHeld =
          (stall ? stall.failure : intent.status === "pending" && intent.revision > since ? intent.failure : undefined)
            ?.kind === "auth"
        if (isLate || isHeld || Math.max(stall?.until ?? 0, intent.nextAttemptAt ?? 0) > deadline)
          end(Effect.fail(failureOf(intent, stall)))
      }
      // A hold that was stored before this wait began may be over: the next trial says so.
      const since = this.#latest?.revision ?? 0
      const callOff = Number.isFinite(maxWaitMs) ? this.alarms.set(maxWaitMs, () => look(true)) : () => {}
      this.#look = () => look(false)
      look(maxWaitMs <= 0)
      return Effect.sync(() => end(Effect.interrupt))
    })
  }
}
