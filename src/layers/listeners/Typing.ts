import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { TaskFields } from "../../schema/Events.js"
import { Timers } from "../../services/internal/runtime/Timers.js"
import { Outbox } from "../../services/internal/send/Outbox.js"
import type { Listener } from "../../services/Lifecycle.js"

/** A turn that ends sooner than this makes no typing call. */
const delayMs = 300

/** A preview can go away, as it does before a question. While one shows, that is checked this often. */
const lookAgainMs = 2000

/** Shows the typing indicator while a turn works and has nothing else to show. It uses only what the rate has to spare. */
export const typingListener: Effect.Effect<Listener, never, Outbox | Timers | Scope.Scope> = Effect.gen(function* () {
  const { transports, previews } = yield* Outbox
  const timers = yield* Timers
  const fork = yield* FiberSet.makeRuntime()
  /** For each working turn, the way to cancel its next call and to take the indicator away. */
  const working = new Map<string, () => void>()

  const start = ({ channelName, turnId, target, messageId }: TaskFields) => {
    const transport = transports.get(channelName)
    const typingNow = () => (transport?.channel.settings.typing ? transport.channel.adapter.live?.typing : undefined)
    if (transport === undefined || typingNow() === undefined) return
    let isWorking = true
    let lastCall: Fiber.RuntimeFiber<unknown> | undefined

    // An indicator that has to be hidden stays on beside a preview, and may carry a Stop button.
    const isWanted = () => isWorking && (typingNow()?.hide !== undefined || !previews.get(turnId)?.isShowing)
    const call = Effect.suspend(() => {
      const typing = typingNow()
      if (typing === undefined || !isWorking) return Effect.succeed(true)
      showAfter(Math.round(typing.lastsMs * 0.8))
      const show = () => (isWorking ? typing.show(target, messageId) : Effect.void)
      lastCall = fork(transport.attemptOptional(target, show))
      return Effect.as(lastCall.await, true)
    })
    const showInTurn = Effect.map(transport.pacer.inTurn({ target, priority: "extra" }, isWanted, call), (isMade) => {
      if (!isMade && isWorking) showAfter(lookAgainMs)
    })
    let cancel = () => {}
    const showAfter = (ms: number) => {
      cancel = timers.after(ms, () => {
        if (isWanted()) fork(showInTurn)
        else showAfter(lookAgainMs)
      })
    }

    showAfter(delayMs)
    working.set(turnId, () => {
      isWorking = false
      cancel()
      const hide = typingNow()?.hide
      if (hide === undefined || lastCall === undefined) return
      // A call that is still on its way would put the indicator back.
      fork(
        Effect.zipRight(
          lastCall.await,
          transport.attemptOptional(target, () => hide(target))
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
    textChunks: false,
    onTaskLifecycle: (event) => {
      if (event.type === "tool_call") return
      stop(event.turnId)
      if (event.type === "started") start(event)
    },
    // The terminal event waits for delivery, but the agent has stopped typing once its answer is queued.
    onDelivery: ({ type, turnId, intentId }) => {
      if (type === "queued" && turnId !== undefined && /^\/reply\d*$/.test(intentId.slice(turnId.length))) stop(turnId)
    }
  }
})
