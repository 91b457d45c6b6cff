/** The sessions that are open in one process of an agent, and where each thing that it sends about them goes. */
import * as Effect from "effect/Effect"
import { dismiss, type Heard, needsTurn, textOf } from "./Heard.js"
import type { SessionUpdate } from "./Incoming.js"
import type { KnownAgent } from "./KnownAgents.js"
import { noticeText } from "./Outcome.js"
import { applyUpdate, newSession, type SessionState } from "./SessionState.js"
import { Work } from "./Work.js"

export interface SessionTable {
  /** By id, the least recently used first. */
  readonly states: ReadonlyMap<string, SessionState>
  /** The state of a session that is open, or that is being opened. */
  readonly stateOf: (sessionId: string) => SessionState
  /** Makes a session the most recently used. */
  readonly touch: (session: SessionState) => void
  /** False if the session was not open. Output that still waited for a turn goes to the log. */
  readonly forget: (sessionId: string) => boolean
  /**
   * Runs `open`, and meanwhile keeps what comes for any session, since an agent may speak of a new one before it has
   * said its id. A session that has no key once all opening is over is forgotten.
   */
  readonly whileOpening: <A, E>(open: Effect.Effect<A, E>) => Effect.Effect<A, E>
  readonly hasTurns: () => boolean
  readonly update: (sessionId: string, update: SessionUpdate, known: KnownAgent | undefined) => void
  /** Passes something on to the session's work. Outside any turn it begins a backlog. */
  readonly hear: (sessionId: string | undefined, heard: Heard) => void
}

const maxWarnedOf = 1000

/** `run` starts an effect in the background. */
export const makeSessionTable = (
  warn: (text: string) => void,
  run: (effect: Effect.Effect<void>) => void,
  onForget: (session: SessionState) => void
): SessionTable => {
  const states = new Map<string, SessionState>()
  const unclaimed = new Set<SessionState>()
  const warnedOf = new Set<string | undefined>()
  let opening = 0

  const stateOf = (id: string): SessionState => {
    const session = states.get(id) ?? newSession(id)
    states.set(id, session)
    if (session.key === undefined) unclaimed.add(session)
    return session
  }

  const forgetUnclaimed = () => {
    for (const { id } of unclaimed) if (states.get(id)?.key === undefined) states.delete(id)
    unclaimed.clear()
  }

  const forget: SessionTable["forget"] = (id) => {
    const session = states.get(id)
    if (session === undefined) return false
    onForget(session)
    const { key, work } = session
    session.key = undefined
    if (work?.kind === "backlog") {
      work.openRequests.forEach(dismiss)
      const text = work
        .take()
        .map((heard) => textOf(heard) ?? "")
        .join("")
      warn(`The session of ${key} ended before ${text.length} characters that the agent wrote in it were sent`)
    }
    return states.delete(id)
  }

  const drop = (sessionId: string | undefined, heard: Heard, where: string) => {
    dismiss(heard)
    if (!needsTurn(heard) || warnedOf.has(sessionId)) return
    if (warnedOf.size >= maxWarnedOf) warnedOf.clear()
    warnedOf.add(sessionId)
    warn(`The agent spoke ${where}, and that was not sent`)
  }

  const hear: SessionTable["hear"] = (sessionId, heard) => {
    const session = states.get(sessionId ?? "")
    if (session === undefined) return drop(sessionId, heard, "outside any open session")
    if (session.work) return session.work.hear(heard)
    // While a session is being opened, this is the replay of its history. That can go on after the opening, too.
    if (session.key === undefined) return dismiss(heard)
    if (!session.wasPrompted) return drop(sessionId, heard, `in ${session.key} before its first prompt`)
    if (!needsTurn(heard)) return
    if (!session.requestFollowUp) return drop(sessionId, heard, `in ${session.key} when no turn was running`)
    session.work = new Work("backlog")
    session.work.hear(heard)
    run(session.requestFollowUp)
  }

  return {
    states,
    stateOf,
    touch: (session) => {
      states.delete(session.id)
      states.set(session.id, session)
      warnedOf.delete(session.id)
    },
    forget,
    whileOpening: (open) =>
      Effect.acquireUseRelease(
        Effect.sync(() => opening++),
        () => open,
        () => Effect.sync(() => --opening === 0 && forgetUnclaimed())
      ),
    hasTurns: () => [...states.values()].some(({ work }) => work !== undefined && work.kind !== "backlog"),
    update: (sessionId, update, known) => {
      const session = opening > 0 ? stateOf(sessionId) : states.get(sessionId)
      if (session?.wasPrompted && update.sessionUpdate === "agent_message_chunk")
        session.meter.addTokens(update._meta, known)
      const output = applyUpdate(session ?? newSession(sessionId), update)
      if (output?.type === "notice" && output.notice.severity !== "info")
        warn(`The agent warns: ${noticeText(output.notice)}`)
      if (output) hear(sessionId, output)
    },
    hear
  }
}
