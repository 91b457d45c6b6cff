import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type { AgentError } from "../../../schema/Failure.js"
import type { SessionRequest } from "../../../services/Agent.js"
import { Limits } from "../../../services/Limits.js"
import type { Caller } from "./Caller.js"
import { choicesOf, choose } from "./Choices.js"
import type { Connection } from "./Connection.js"
import { errorCodes, RpcError } from "./Rpc.js"
import { applyOffers, type SessionState, untilQuiet } from "./SessionState.js"

export interface SessionOptions {
  readonly cwd: string
  /** The model of every session, by its id or its name. The agent's own default if absent. */
  readonly model?: string | undefined
  /** The mode of every session, which for most agents decides what they ask permission for. */
  readonly mode?: string | undefined
  /**
   * The MCP servers that a session gets. One that the agent has no transport for is left out. Some agents share them
   * between sessions, so a server's address or headers can prove the `caller`, and no more than that.
   */
  readonly mcpServers?:
    | ((session: SessionRequest & { readonly caller: Caller }) => ReadonlyArray<Acp.McpServer>)
    | undefined
  /**
   * How many sessions stay open in the agent. The least recently used is closed, and resumed when next needed. The
   * limit on concurrent turns if absent.
   */
  readonly maxSessions?: number | undefined
}

export interface Sessions {
  readonly open: (connection: Connection, request: SessionRequest) => Effect.Effect<SessionState, AgentError>
  /** The session can be resumed later. */
  readonly close: (connection: Connection, sessionId: string) => void
  /** The session is never resumed. */
  readonly retire: (connection: Connection | undefined, sessionId: string) => void
  /** Has the agent delete a session that has been closed. False if it has no `session/delete`. */
  readonly remove: (connection: Connection, sessionId: string) => Effect.Effect<boolean, AgentError>
}

const maxRetired = 10_000

/** Gemini CLI 0.61 goes on replaying a history after it has answered `session/load`. */
const replayQuietMs = 250

/** Whether the agent can reach this MCP server. */
export const hasTransport = ({ about }: Connection, server: Acp.McpServer): boolean =>
  !("type" in server) || about.agentCapabilities?.mcpCapabilities?.[server.type] === true

/** Whether the agent says that its sessions outlive its process. */
export const canResume = ({ about: { agentCapabilities: can } }: Connection): boolean =>
  Boolean(can?.sessionCapabilities?.resume ?? can?.loadSession)

const takeUp = async ({ agent, about, sessions }: Connection, request: Acp.LoadSessionRequest) => {
  const session = sessions.stateOf(request.sessionId)
  const load = async () => {
    applyOffers(session, await agent.request("session/load", request))
    await untilQuiet(session, replayQuietMs)
  }
  const can = about.agentCapabilities
  if (!can?.sessionCapabilities?.resume) return load()
  return agent.request("session/resume", request).then(
    (setup) => applyOffers(session, setup),
    (error: unknown) => {
      // Qwen Code 0.15 declares `resume` and lacks it.
      if (can.loadSession && error instanceof RpcError && error.code === errorCodes.methodNotFound) return load()
      throw error
    }
  )
}

/** Decides, for each request, between an open session, a resumed one and a new one. */
export const makeSessions = (options: SessionOptions): Sessions => {
  const retired = new Set<string>()

  /** The closes that the agent has not answered yet. One that a resumption overtook would close the session again. */
  const closing = new Map<string, Promise<unknown>>()

  /** Frees what the agent holds for a session. */
  const release: Sessions["close"] = ({ sessions, about, agent }, sessionId) => {
    if (!sessions.forget(sessionId) || !about.agentCapabilities?.sessionCapabilities?.close) return
    const closed = agent.request("session/close", { sessionId }).catch(() => {})
    closing.set(
      sessionId,
      closed.finally(() => closing.delete(sessionId))
    )
  }

  const retire: Sessions["retire"] = (connection, sessionId) => {
    retired.add(sessionId)
    const [oldest] = retired
    if (oldest !== undefined && retired.size > maxRetired) retired.delete(oldest)
    if (connection !== undefined) release(connection, sessionId)
  }

  const remove: Sessions["remove"] = ({ about, agent, call, signedIn }, sessionId) => {
    if (!about.agentCapabilities?.sessionCapabilities?.delete) return Effect.succeed(false)
    return call("session/delete", async () => {
      // An agent may write the session out once more as it closes it.
      await closing.get(sessionId)
      await signedIn(() => agent.request("session/delete", { sessionId }))
      return true
    })
  }

  const leftOut = new Set<string>()
  const isUsable = (connection: Connection, server: Acp.McpServer): boolean => {
    if (hasTransport(connection, server)) return true
    if (!leftOut.has(server.name)) connection.warn(`The agent has no transport for the MCP server ${server.name}`)
    leftOut.add(server.name)
    return false
  }

  const use = (connection: Connection, session: SessionState, request: SessionRequest, caller: Caller) =>
    Effect.map(Limits, ({ concurrentTurns }) => {
      const { maxSessions = concurrentTurns } = options
      const { callers, sessions } = connection
      session.key = request.sessionKey
      session.requestFollowUp = request.requestFollowUp
      sessions.touch(session)
      for (const other of sessions.states.values()) {
        if (sessions.states.size <= maxSessions || other === session) break
        if (other.key !== undefined && !other.work && !connection.ledger?.turnIn(other)) release(connection, other.id)
      }
      callers.delete(session.id)
      callers.set(session.id, caller)
      const [oldest] = callers.keys()
      if (oldest !== undefined && callers.size > maxSessions + maxRetired) callers.delete(oldest)
      connection.ledger?.noteChange(session)
      return session
    })

  /** Sets what differs from the last request. The agent may have left a mode since, as when its plan is approved. */
  const applyChoices = Effect.fnUntraced(function* (
    connection: Connection,
    session: SessionState,
    request: SessionRequest
  ) {
    // The model comes first, because the modes on offer can depend on it.
    for (const setting of ["model", "mode"] as const) {
      const wanted = request[setting] ?? options[setting]
      if (wanted === session.requested[setting] && request.justChosen !== setting) continue
      session.defaults[setting] ??= choicesOf(session, setting)?.current.id
      const value = wanted ?? session.defaults[setting]
      if (value !== undefined) yield* choose(connection, session, setting, value)
      session.requested[setting] = wanted
    }
  })

  /** A session that cannot be given its mode is not used, since it might then act without asking. */
  const setUp = (connection: Connection, session: SessionState, request: SessionRequest, caller: Caller) =>
    applyChoices(connection, session, request).pipe(
      Effect.zipRight(use(connection, session, request, caller)),
      Effect.onError(() => Effect.sync(() => release(connection, session.id)))
    )

  const resumeOrCreate = Effect.fnUntraced(function* (connection: Connection, request: SessionRequest) {
    const { agent, call, callers, sessions, signedIn } = connection
    const { resume: sessionId } = request
    const setup = (caller: Caller): Acp.NewSessionRequest => {
      const servers = options.mcpServers?.({ ...request, caller }) ?? []
      return { cwd: options.cwd, mcpServers: servers.filter((server) => isUsable(connection, server)) }
    }

    if (sessionId !== undefined && canResume(connection) && !retired.has(sessionId)) {
      const caller = callers.get(sessionId) ?? connection.newCaller()
      const resume = async () => {
        await closing.get(sessionId)
        return signedIn(() => takeUp(connection, { ...setup(caller), sessionId }))
      }
      const resumed = yield* Effect.either(call("the resumption of a session", resume))
      if (resumed._tag === "Right") return yield* setUp(connection, sessions.stateOf(sessionId), request, caller)
      // A session that kills the agent as it loads would otherwise do so on every message. After any other failure it
      // is given up only if a new one does open, since the fault may be a missing key.
      if (!connection.isOpen()) {
        retire(connection, sessionId)
        return yield* resumed.left
      }
      yield* Effect.logWarning(`A session could not be resumed, so a new one is opened. ${resumed.left.message}`)
    }
    const caller = connection.newCaller()
    const created = yield* call("session/new", () => signedIn(() => agent.request("session/new", setup(caller))))
    const session = sessions.stateOf(created.sessionId)
    applyOffers(session, created)
    session.meter.startAtZero()
    return yield* setUp(connection, session, request, caller)
  })

  const open: Sessions["open"] = (connection, request) =>
    Effect.suspend(() => {
      const { sessions, callers, newCaller } = connection
      const session = sessions.states.get(request.resume ?? "")
      if (session?.key === request.sessionKey)
        return Effect.zipRight(
          use(connection, session, request, callers.get(session.id) ?? newCaller()),
          Effect.as(applyChoices(connection, session, request), session)
        )
      // An agent that counts its sessions from one gives an old id to someone else after a restart.
      const resume = session?.key === undefined ? request.resume : undefined
      return sessions.whileOpening(resumeOrCreate(connection, { ...request, resume }))
    })

  return { open, close: release, retire, remove }
}
