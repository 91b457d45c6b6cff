/** Turns the life of an intent into what its caller gets. */
import * as Effect from "effect/Effect"
import { type DeliveryFailure, type SendFailure, sendFailure } from "../../../schema/Failure.js"
import { type DurableSendIntent, isSettled } from "../../../schema/Intent.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { TimersService } from "../runtime/Timers.js"
import type { Delay } from "./Throttle.js"
import type { Watcher, Watchers } from "./Watchers.js"

/** A failure for which nothing was stored. */
export const refusal = (
  kind: DeliveryFailure["kind"],
  intentId: string,
  message: string
): Effect.Effect<never, SendFailure> => Effect.fail(sendFailure(kind, { message, intentId, willRetry: false }))

const failureOf = (intent: DurableSendIntent, delay?: Delay): SendFailure => {
  // The delay may be that of an intent ahead of this one, whose doubts and refusals are its own.
  const isShared = ["auth", "rate_limit", "transient"].includes(delay?.failure?.kind ?? "")
  const failure = isShared ? delay?.failure : intent.failure
  return sendFailure(failure?.kind ?? "transient", {
    message: failure?.message ?? "The message is still queued",
    intentId: intent.id,
    partialReceipt: intent.partialReceipt,
    willRetry: !isSettled(intent),
    nextAttemptAt: delay?.until ?? intent.nextAttemptAt
  })
}

type Result = Effect.Effect<MessageReceipt, SendFailure>

interface Wait {
  readonly resume: (result: Result) => void
  readonly deadline: number
  /** The revision when it began. A hold that was stored before then may be over: the next trial says so. */
  readonly since: number
}

/** Follows one intent for one caller. It is made before the intent is read or stored, so that it misses no change. */
export class Outcome implements Watcher {
  #latest: DurableSendIntent | undefined
  #wait: Wait | undefined
  #cancelTimer: (() => void) | undefined
  readonly #unwatch: () => void

  constructor(
    private readonly watchers: Watchers,
    private readonly timers: TimersService,
    intent: DurableSendIntent
  ) {
    this.#unwatch = watchers.watch(intent, this)
  }

  changed(intent: DurableSendIntent): void {
    if (intent.revision >= (this.#latest?.revision ?? 0)) this.#latest = intent
    this.#resumeIfOver(false)
  }

  delayed(): void {
    this.#resumeIfOver(false)
  }

  /** The receipt. It fails as soon as the intent is failed, held or parked, or would wait past `maxWaitMs`. */
  wait(current: DurableSendIntent, maxWaitMs: number): Effect.Effect<MessageReceipt, SendFailure> {
    this.changed(current)
    return Effect.async((resume) => {
      this.#wait = { resume, deadline: this.timers.now() + maxWaitMs, since: this.#latest?.revision ?? 0 }
      if (Number.isFinite(maxWaitMs)) this.#cancelTimer = this.timers.after(maxWaitMs, () => this.#resumeIfOver(true))
      this.#resumeIfOver(maxWaitMs <= 0)
    })
  }

  /** Its maker calls this, however the wait ends. */
  stop(): void {
    this.#unwatch()
    this.#cancelTimer?.()
  }

  #resumeIfOver(isLate: boolean): void {
    const result = this.#latest && this.#wait && this.#resultOf(this.#latest, this.#wait, isLate)
    if (result === undefined) return
    this.#wait?.resume(result)
    this.#wait = undefined
  }

  #resultOf(intent: DurableSendIntent, { deadline, since }: Wait, isLate: boolean): Result | undefined {
    if (intent.receipt && (isLate || isSettled(intent))) return Effect.succeed(intent.receipt)
    if (isSettled(intent)) return Effect.fail(failureOf(intent))
    const delay = this.watchers.delayOf(intent)
    const stored = intent._tag === "Pending" && intent.revision > since ? intent.failure : undefined
    const isHeld = (delay ? delay.failure : stored)?.kind === "auth"
    const isOver = isLate || isHeld || Math.max(delay?.until ?? 0, intent.nextAttemptAt ?? 0) > deadline
    return isOver ? Effect.fail(failureOf(intent, delay)) : undefined
  }
}
