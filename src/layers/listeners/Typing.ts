import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { TaskFields } from "../../schema/Events.js"
import { Outbox } from "../../services/internal/send/Outbox.js"
import { Timers } from "../../services/internal/Timers.js"
import type { Listener } from "../../services/Lifecycle.js"

/** A turn that ends sooner than this makes no typing call. */
const delayMs = 300

/** Shows the typing indicator while a turn works. It draws on the chat's budget only when that has room to spare. */
export const typingListener: Effect.Effect<Listener, never, Outbox | Timers | Scope.Scope> = Effect.gen(function* () {
  const { transports } = yield* Outbox
  const timers = yield* Timers
  const fork = yield* FiberSet.makeRuntime()
  /** For each working turn, the way to cancel its next call. */
  const working = new Map<string, () => void>()

  const schedule = (turn: TaskFields, ms: number) => {
    const transport = transports.get(turn.channelName)
    const typing = transport?.channel.settings.typing ? transport.channel.adapter.live?.typing : undefined
    if (transport === undefined || typing === undefined) return
    const show = () => {
      const hasRoom = transport.throttle.bookSpare(turn.target, timers.now())
      schedule(turn, hasRoom ? Math.round(typing.lastsMs * 0.8) : 1000)
      const call = () => (working.has(turn.turnId) ? typing.show(turn.target, turn.messageId) : Effect.void)
      if (hasRoom) fork(transport.attemptOptional(turn.target, call))
    }
    working.set(turn.turnId, timers.after(ms, show))
  }

  const stop = (turnId: string) => {
    working.get(turnId)?.()
    working.delete(turnId)
  }

  return {
    name: "The typing indicator",
    onTaskLifecycle: (event) => {
      if (event.type === "text_chunk" || event.type === "tool_call") return
      stop(event.turnId)
      if (event.type === "started") schedule(event, delayMs)
    },
    // The terminal event waits for delivery, but the agent has stopped typing once its answer is queued.
    onDelivery: ({ type, turnId, intentId }) => {
      if (type === "queued" && turnId !== undefined && /^\/reply\d*$/.test(intentId.slice(turnId.length))) stop(turnId)
    }
  }
})
