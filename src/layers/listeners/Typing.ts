import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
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
  /** For each working turn, the way to cancel its next call and to take the indicator away. */
  const working = new Map<string, () => void>()

  const schedule = (turn: TaskFields, ms: number, lastCall?: Fiber.RuntimeFiber<unknown, unknown>) => {
    const transport = transports.get(turn.channelName)
    const typing = transport?.channel.settings.typing ? transport.channel.adapter.live?.typing : undefined
    if (transport === undefined || typing === undefined) return
    const show = () => {
      const hasRoom = transport.throttle.bookSpare(turn.target, timers.now())
      const call = () => (working.has(turn.turnId) ? typing.show(turn.target, turn.messageId) : Effect.void)
      if (hasRoom) schedule(turn, Math.round(typing.lastsMs * 0.8), fork(transport.attemptOptional(turn.target, call)))
      else schedule(turn, 1000, lastCall)
    }
    const cancel = timers.after(ms, show)
    working.set(turn.turnId, () => {
      cancel()
      const { hide } = typing
      if (hide === undefined || lastCall === undefined) return
      // A call that is still on its way would put the indicator back.
      fork(
        Effect.zipRight(
          lastCall.await,
          transport.attemptOptional(turn.target, () => hide(turn.target))
        )
      )
    })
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
