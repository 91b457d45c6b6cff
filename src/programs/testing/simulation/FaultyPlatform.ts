import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Predicate from "effect/Predicate"
import { ChannelError } from "../../../schema/Failure.js"
import { type QaCall, type QaFault, type QaOptions, QaPlatform } from "../qa/QaPlatform.js"
import type { Entry, History } from "./History.js"
import { currentProcess } from "./Process.js"
import { secret } from "./Scenario.js"
import type { Timeline } from "./Timeline.js"

const killed = new ChannelError({ kind: "transient", message: "The process was killed" })

const recordedHooks = (history: History): QaOptions["hooks"] => {
  const hook = (name: Entry<"hook">["name"], intentId: string) =>
    Effect.delay(
      Effect.map(FiberRef.get(currentProcess), (process) => {
        if (process?.isAlive) history.add("hook", { name, intentId })
      }),
      20
    )
  return {
    afterSendSuccess: ({ id }) => hook("afterSendSuccess", id),
    afterCommit: ({ id }) => hook("afterCommit", id)
  }
}

/** The QA platform, with a scenario's faults, writing down every call. */
export class FaultyPlatform extends QaPlatform {
  /** The calls so far that a fault could have been planned for. */
  count = 0
  faults = 0
  unreachableUntil = 0
  revokedUntil = 0
  /** Until then, a call that was given up on may still land. */
  landingUntil = 0

  constructor(
    private readonly timeline: Timeline,
    private readonly history: History
  ) {
    super({ ...history.scenario.platform, hooks: history.scenario.hooks ? recordedHooks(history) : undefined })
  }

  override serve<A>(
    request: Omit<QaCall, "at">,
    apply: (now: number) => Effect.Effect<A, ChannelError>
  ): Effect.Effect<A, ChannelError> {
    const { history, timeline } = this
    return Effect.withFiberRuntime((fiber) => {
      const process = fiber.getFiberRef(currentProcess)
      if (!process?.isAlive) return Effect.fail(killed)
      const call = history.add("call", request, process.life)
      const fault = this.#faultFor(request)
      if (fault) this.faults++
      const land = (now: number) =>
        Effect.map(apply(now), (result) => {
          if (Predicate.hasProperty(result, "platformMessageId")) call.messageId = String(result.platformMessageId)
          return result
        })
      if (typeof fault === "string") {
        const landed = fault === "crash_after" ? land(timeline.clock.unsafeCurrentTimeMillis()) : Effect.void
        process.crash()
        return Effect.uninterruptible(Effect.zipRight(landed, Effect.fail(killed)))
      }
      if (typeof fault?.lands === "object")
        this.landingUntil = Math.max(this.landingUntil, timeline.elapsed + fault.lands.afterMs + 1)
      const isHeard = process.watchLife()
      return Effect.mapBoth(this.answer(fault, request.op, land), {
        onSuccess: (result) => {
          if (isHeard()) call.outcome = "ok"
          return result
        },
        onFailure: ({ kind, retryAfterMs, scope }) => {
          if (isHeard()) Object.assign(call, { outcome: kind, retryAfterMs, scope })
          return new ChannelError({ kind, retryAfterMs, scope, message: `/bot${secret}/${request.op}: ${kind}` })
        }
      })
    })
  }

  #faultFor({ op }: Omit<QaCall, "at">): QaFault | "crash_before" | "crash_after" | undefined {
    const now = this.timeline.elapsed
    if (now < this.unreachableUntil) return { kind: "transient", scope: "account" }
    if (now < this.revokedUntil) return { kind: "auth" }
    if (op === "listen") return undefined
    const index = this.count++
    for (const fault of this.history.scenario.faults) {
      if (fault.on === "call" && index >= fault.at && index < fault.at + fault.times) return fault.what
    }
    return undefined
  }
}
