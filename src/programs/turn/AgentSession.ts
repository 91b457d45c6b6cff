/** Opens the agent's session for a run: the stored one if it can go on, and otherwise a new one. */

import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { parseAgentCommand } from "../../schema/Command.js"
import type { AgentError, StoreError } from "../../schema/Failure.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { isSameConversation } from "../../schema/Keys.js"
import type { SessionInfo } from "../../schema/SessionInfo.js"
import { oneLine, shortened } from "../../schema/text/Plain.js"
import type { SessionRequest } from "../../services/Agent.js"
import {
  clearSession,
  heardWith,
  type StoredSession,
  storedSessions,
  withoutAgentSession
} from "../../services/internal/conversations/StoredSessions.js"
import { days } from "../../services/internal/queue/Keyspace.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { makeRequestFollowUp } from "./FollowUps.js"
import type { Run } from "./Run.js"

/** What `/model` and `/mode` have chosen. */
export type Chosen = Pick<StoredSession, "model" | "mode">

export interface OpenedSession {
  readonly sessionId: string
  readonly chosen: Chosen
  /** The stored session, if the agent goes on with it. */
  readonly resumed: StoredSession | undefined
  /** The stored session, if the agent could not resume it. */
  readonly lost: StoredSession | undefined
}

/** Commits a change to the stored session. False if the turn was cancelled first, as by `/clear`. */
export const keepSession = (
  run: Run,
  change: (stored: StoredSession | undefined, now: number) => StoredSession | undefined
): Effect.Effect<boolean, StoreError> =>
  run.commit((tx) =>
    Effect.map(tx.read(storedSessions, run.head.sessionKey), (stored) => {
      const session = change(stored, tx.now)
      if (session) tx.write(storedSessions, run.head.sessionKey, session)
      return (record) => record
    })
  )

/** Has the agent say how its session stands. That is stored with the run's next commit. */
export const describeSession = (
  { agent, head, reports }: Run,
  sessionId: string
): Effect.Effect<SessionInfo | undefined> =>
  agent.describe
    ? Effect.tap(agent.describe({ channel: head.channel, sessionId }), (info) => reports.described(sessionId, info))
    : Effect.succeed(undefined)

/** The stored session. One that has been idle for too long is first cleared. */
export const currentSession = ({
  services,
  transport,
  head
}: Run): Effect.Effect<StoredSession | undefined, StoreError> => {
  const { state, timers } = services
  const read = retryWhileUnavailable(state.read(storedSessions, head.sessionKey))
  const { sessionIdleTimeout } = transport.channel.settings
  if (sessionIdleTimeout === undefined) return read
  return Effect.flatMap(read, (stored) =>
    stored?.sessionId !== undefined && timers.now() - stored.at > Duration.toMillis(sessionIdleTimeout)
      ? state.transact((tx) => clearSession(tx, head.sessionKey), { waitForStore: true })
      : Effect.succeed(stored)
  )
}

/** Asks the agent to open a session, with everything that it may need later. */
export const askToOpen = (
  { services, agent, head }: Run,
  resume: string | undefined,
  chosen: Pick<SessionRequest, "model" | "mode" | "justChosen">
): Effect.Effect<string, AgentError> => {
  const requestFollowUp = agent.followUp && makeRequestFollowUp(services, head)
  return agent.open({ sessionKey: head.sessionKey, channel: head.channel, resume, requestFollowUp, ...chosen })
}

const nothingChosen: Chosen = { model: undefined, mode: undefined }

/** What was chosen in the chat may no longer be on offer. The session then goes back to the agent's configured choice. */
const openAsChosen = (run: Run, stored: StoredSession | undefined) => {
  const open = (chosen: Chosen) =>
    Effect.map(askToOpen(run, stored?.sessionId, chosen), (sessionId) => ({ sessionId, chosen }))
  const { model, mode } = stored ?? nothingChosen
  if (model === undefined && mode === undefined) return open(nothingChosen)
  return Effect.catchIf(
    open({ model, mode }),
    ({ reason }) => reason === "misconfigured",
    ({ message }) =>
      Effect.zipRight(Effect.logWarning(`A choice made in the chat is dropped. ${message}`), open(nothingChosen))
  )
}

/** The session as it is to be stored once it is open. What belonged to another agent session is left behind. */
export const withAgentSession = (
  stored: StoredSession | undefined,
  sessionId: string,
  record: InboxRecord,
  now: number
): StoredSession => ({
  ...(stored && stored.sessionId !== sessionId ? withoutAgentSession(stored) : stored),
  channel: record.channel,
  target: record.message.target,
  heard: heardWith(stored?.heard, record),
  sessionId,
  retired: undefined,
  at: now
})

/** A session is known by the start of its first message that is no command. */
const titleOf = ({ message }: InboxRecord) =>
  parseAgentCommand(message) ? undefined : shortened(oneLine(message.body?.text.slice(0, 200) ?? ""), 60)

/** Opens the agent's session, and stores it if it is new. Undefined if the turn was cancelled meanwhile. */
export const openSession: (run: Run) => Effect.Effect<OpenedSession | undefined, AgentError | StoreError> =
  Effect.fnUntraced(function* (run) {
    const { timers } = run.services
    const { agent, head } = run
    const before = yield* currentSession(run)
    if (before?.retired && agent.close) yield* agent.close({ channel: before.channel, sessionId: before.retired })
    const { sessionId, chosen } = yield* openAsChosen(run, before)
    run.sessionId = sessionId
    run.events.publish({ type: "started" })

    const resumed = before?.sessionId === sessionId ? before : undefined
    const staleAfterMs = run.transport.channel.settings.sessionIdleTimeout ? 0 : days(1)
    const isUpToDate =
      resumed?.title !== undefined &&
      resumed.retired === undefined &&
      resumed.model === chosen.model &&
      resumed.mode === chosen.mode &&
      resumed.heard === heardWith(resumed.heard, head) &&
      isSameConversation(resumed, head.message) &&
      timers.now() - resumed.at < staleAfterMs
    // Stored before the prompt, so that a rerun resumes the session in which the agent may have acted.
    if (!isUpToDate) {
      yield* describeSession(run, sessionId)
      const isStored = yield* keepSession(run, (stored, now) => {
        const session = withAgentSession(stored, sessionId, head, now)
        return { ...session, ...chosen, title: session.title ?? titleOf(head) }
      })
      if (!isStored) return undefined
    }
    const lost = before?.sessionId !== undefined && !resumed ? before : undefined
    return { sessionId, chosen, resumed, lost }
  })
