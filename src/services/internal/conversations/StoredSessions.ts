/** What is kept of each session, so that a later turn can resume the agent's own. */

import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import { personalKey } from "../../../schema/Keys.js"
import { MessageTarget } from "../../../schema/Message.js"
import { agentIn, withAgent } from "../../../schema/Route.js"
import { AgentCommand, PastSession, SessionInfo } from "../../../schema/SessionInfo.js"
import { addUsage, Usage } from "../../../schema/Usage.js"
import { days, type Keyspace, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

const StoredSession = Schema.Struct({
  /** Where it was last spoken to, which is where a follow-up goes. */
  channel: Schema.String,
  target: MessageTarget,
  /** The agent's own session. Absent after `/clear`, or once it has died. */
  sessionId: Schema.optional(Schema.String),
  /** The start of its first message, by which `/sessions` shows it. */
  title: Schema.optional(Schema.String),
  /** What store format 1 has in place of `instructedBy`. */
  instructed: Schema.optional(Schema.Boolean),
  /** Digests of the last instructions that it was given by a channel, and by a route. */
  instructedBy: Schema.optional(
    Schema.Struct({ channel: Schema.optional(Schema.String), route: Schema.optional(Schema.String) })
  ),
  /** The kinds of tool that have been approved for as long as the agent's session lasts. */
  allowed: Schema.optional(Schema.Array(Schema.String)),
  /** What `/model` and `/mode` have chosen. They last until `/clear`. */
  model: Schema.optional(Schema.String),
  mode: Schema.optional(Schema.String),
  /** Who has spoken in it, unless its key says so. Erasing one of them finds it by this, once their records are gone. */
  heard: Schema.optional(Schema.Array(Schema.String)),
  /** An agent session that is still to be closed. */
  retired: Schema.optional(Schema.String),
  /** The last `/clear`. Nothing from before it is told to the agent again, unless someone resumes that session. */
  clearedAt: Schema.optional(Schema.Number),
  /** When it was last used. It is exact only under `sessionIdleTimeout`, and otherwise up to a day old. */
  at: Schema.Number
})
export type StoredSession = typeof StoredSession.Type

const keptMs = days(30)

export const storedSessions: Keyspace<StoredSession> = keyspace("session", StoredSession, { ttlMs: keptMs })

/** By session key, newest first. */
export const pastSessions: Keyspace<ReadonlyArray<PastSession>> = keyspace("past-sessions", Schema.Array(PastSession), {
  ttlMs: keptMs
})

const pastSessionsKept = 10

const SessionStatus = Schema.Struct({
  sessionId: Schema.String,
  model: Schema.optional(Schema.String),
  mode: Schema.optional(Schema.String),
  context: SessionInfo.fields.context
})

/** What the agent last told of a session, for `/status`. It is written with each turn, and so kept apart from the rest. */
export const sessionStatus: Keyspace<typeof SessionStatus.Type> = keyspace("session-status", SessionStatus, {
  ttlMs: keptMs
})

export const writeSessionStatus = (
  tx: Transaction,
  sessionKey: string,
  sessionId: string,
  { model, mode, context }: SessionInfo
): void => tx.write(sessionStatus, sessionKey, { sessionId, model: model?.current, mode: mode?.current, context })

/** What a session's turns have used since it was last cleared. Only an agent that reports its usage has an entry. */
export const sessionUsage: Keyspace<Usage> = keyspace("session-usage", Usage, { ttlMs: keptMs })

export const countSessionUsage = (tx: Transaction, sessionKey: string, usage: Usage): Effect.Effect<void, StoreError> =>
  Effect.map(tx.read(sessionUsage, sessionKey), (sum = {}) => tx.write(sessionUsage, sessionKey, addUsage(sum, usage)))

/** By `commandsKey`: the commands that an agent last listed, for `/help`. */
export const agentCommands: Keyspace<ReadonlyArray<AgentCommand>> = keyspace(
  "agent-commands",
  Schema.Array(AgentCommand)
)

export const commandsKey = (channel: string, sessionKey: string): string => withAgent(channel, agentIn(sessionKey))

/** Changes a session, if it is stored. */
export const updateSession = (
  tx: Transaction,
  sessionKey: string,
  change: (session: StoredSession) => StoredSession
): Effect.Effect<void, StoreError> =>
  Effect.map(tx.read(storedSessions, sessionKey), (session) => {
    if (session) tx.write(storedSessions, sessionKey, change(session))
  })

export const allowInSession = (
  tx: Transaction,
  sessionKey: string,
  toolKind: string
): Effect.Effect<void, StoreError> =>
  updateSession(tx, sessionKey, (session) => ({ ...session, allowed: Arr.union(session.allowed ?? [], [toolKind]) }))

const mostHeard = 200

/**
 * What a session's `heard` is to be after a message: the same array if that adds nothing. Each person and chat is there
 * as a `personalKey`. Past a limit the channel's name stands for everyone in it.
 */
export const heardWith = (
  heard: StoredSession["heard"],
  { sessionKey, channel, message: { target, sender } }: InboxRecord
): StoredSession["heard"] => {
  const own = personalKey(channel, target, sender?.id ?? "")
  if (own === sessionKey || heard?.includes(own) || heard?.includes(channel)) return heard
  return [...(heard ?? []), (heard?.length ?? 0) < mostHeard ? own : channel]
}

/** The next turn starts a new agent session. */
export const withoutAgentSession = (session: StoredSession): StoredSession => ({
  ...session,
  sessionId: undefined,
  title: undefined,
  instructed: undefined,
  instructedBy: undefined,
  allowed: undefined,
  retired: session.sessionId ?? session.retired
})

/** Ends a session as `/clear` does, and returns what is then stored. `/resume` can bring the agent's session back. */
export const clearSession: (
  tx: Transaction,
  sessionKey: string
) => Effect.Effect<StoredSession | undefined, StoreError> = Effect.fnUntraced(function* (tx, sessionKey) {
  const session = yield* tx.read(storedSessions, sessionKey)
  if (session === undefined) return undefined
  const { sessionId, title, at } = session
  if (sessionId !== undefined) {
    const others = ((yield* tx.read(pastSessions, sessionKey)) ?? []).filter((past) => past.sessionId !== sessionId)
    tx.write(pastSessions, sessionKey, [{ sessionId, title, at }, ...others].slice(0, pastSessionsKept))
  }
  const cleared = { ...withoutAgentSession(session), model: undefined, mode: undefined, clearedAt: tx.now }
  tx.write(storedSessions, sessionKey, cleared)
  tx.remove(sessionUsage, sessionKey)
  return cleared
})
