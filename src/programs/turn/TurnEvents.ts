import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { TaskFields, TaskStep } from "../../schema/Events.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { ChannelIdentity } from "../../services/ChannelIdentity.js"
import { Outbox } from "../../services/internal/send/Outbox.js"
import { Lifecycle } from "../../services/Lifecycle.js"

/**
 * The task events of one run of a turn: `started` comes first, and nothing follows a terminal one. That one waits for the
 * delivery, which an outage can put off for a day, so this holds neither the question nor the answer.
 */
export interface TurnEvents {
  readonly publish: (step: TaskStep) => void
  /** Whether any listener would get a `text_chunk` now. */
  readonly wantsText: () => boolean
}

/** Publishes `started`. `sessionId` is undefined if the turn ends before the agent's session is open. */
export type BeginEvents = (record: InboxRecord, sessionId: string | undefined) => TurnEvents

/** Runs that have had no terminal event by the time that the outbox stops get one then. */
export const makeBeginEvents: Effect.Effect<BeginEvents, never, Lifecycle | ChannelIdentity | Outbox> = Effect.gen(
  function* () {
    const lifecycle = yield* Lifecycle
    const identities = yield* ChannelIdentity
    const unfinished = new Set<TurnEvents>()
    const error = "The gateway stopped before the answer was delivered"
    const failAll = Effect.sync(() => unfinished.forEach((events) => events.publish({ type: "failed", error })))
    yield* Scope.addFinalizer((yield* Outbox).scope, failAll)

    const eventsWith = (fields: TaskFields): TurnEvents => {
      const events: TurnEvents = {
        wantsText: () => lifecycle.wantsText(fields.channelName),
        publish: (step) => {
          if (step.type === "started" || !unfinished.has(events)) return
          if (step.type === "completed" || step.type === "failed" || step.type === "cancelled")
            unfinished.delete(events)
          lifecycle.task(Object.assign({}, step, fields))
        }
      }
      unfinished.add(events)
      lifecycle.task({ type: "started", ...fields })
      return events
    }

    return ({ id, channel, message, attempt, sessionKey }, sessionId) => {
      const { identity, memoryScope } = identities.of(channel)
      return eventsWith({
        channelName: channel,
        chatId: message.target.id,
        target: message.target,
        sessionId: sessionId ?? sessionKey,
        messageId: message.id,
        turnId: id,
        attempt,
        identity,
        memoryScope
      })
    }
  }
)
