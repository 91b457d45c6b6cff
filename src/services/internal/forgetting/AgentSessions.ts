/** The agent's own sessions that have heard a subject. */
import * as Effect from "effect/Effect"
import { describe, type StoreError } from "../../../schema/Failure.js"
import type { Erased } from "../../../schema/forgetting/Subject.js"
import type { AgentService, SessionRef } from "../../Agent.js"
import { Secrets } from "../../Secrets.js"
import type { StateService } from "../../State.js"
import { pastSessions, storedSessions } from "../conversations/StoredSessions.js"
import type { Footprint } from "./Footprint.js"

interface KeyedSession extends SessionRef {
  readonly sessionKey: string
}

/** Those in use, and those that `/resume` could bring back. */
export const agentSessionsOf = Effect.fnUntraced(function* (
  state: StateService,
  footprint: Footprint
): Effect.fn.Return<ReadonlyArray<KeyedSession>, StoreError> {
  const found: Array<KeyedSession> = []
  for (const key of footprint.sessions) {
    const { channel = footprint.channel, sessionId, retired } = (yield* state.read(storedSessions, key)) ?? {}
    const past = (yield* state.read(pastSessions, key)) ?? []
    for (const id of new Set([sessionId, retired, ...past.map((session) => session.sessionId)]))
      if (id !== undefined) found.push({ channel, sessionId: id, sessionKey: key })
  }
  return found
})

/** An agent that fails or hangs must not keep the store from being erased, so the outcome is only reported. */
export const deleteAgentSession = (
  agent: AgentService,
  session: SessionRef
): Effect.Effect<Erased["agentSessions"][number]> =>
  Effect.suspend(() => agent.forget?.(session) ?? Effect.as(agent.close?.(session) ?? Effect.void, false)).pipe(
    Effect.interruptible,
    Effect.timeoutFail({ duration: "1 minute", onTimeout: () => "The agent did not answer in time" }),
    Effect.catchAllDefect(Effect.fail),
    Effect.matchEffect({
      onSuccess: (deleted) =>
        Effect.succeed({ ...session, deleted, reason: deleted ? undefined : "The agent cannot delete sessions" }),
      onFailure: (error) =>
        Effect.map(Secrets, ({ forLogs }) => ({ ...session, deleted: false, reason: forLogs.scrub(describe(error)) }))
    })
  )
