import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { AgentError } from "../../../schema/Failure.js"
import { Agent, type AgentService, type Prompt } from "../../../services/Agent.js"
import { Limits } from "../../../services/Limits.js"
import { Secrets } from "../../../services/Secrets.js"
import { type Emit, Turn } from "../../../services/Turn.js"
import { type AcpAgentInfo, type CheckOptions, examine } from "./Check.js"
import type { ConnectionOptions } from "./Connection.js"
import { runFollowUp } from "./FollowUp.js"
import type { AcpTurn, TurnRules } from "./Listen.js"
import { describeSession, hasCommand, listSessions } from "./SessionInfo.js"
import { canResume, makeSessions, type SessionOptions } from "./Sessions.js"
import { supervise } from "./Supervisor.js"
import { runPrompt } from "./Turn.js"
import { makeUploads } from "./Uploads.js"

export type { AcpAgentInfo, CheckOptions }

/** `cwd` is the current folder if absent. */
export interface AcpOptions
  extends Omit<ConnectionOptions, "cwd">,
    Partial<SessionOptions>,
    Pick<TurnRules, "protectedPaths" | "watchTools"> {}

const withCwd = (options: AcpOptions) => ({ ...options, cwd: resolve(options.cwd ?? ".") })

/** Any Agent Client Protocol agent, as a child process that starts with the first turn and ends with the scope. */
export const make = (given: AcpOptions): Effect.Effect<AgentService, never, Scope.Scope> =>
  Effect.gen(function* () {
    const options = withCwd(given)
    const supervisor = yield* supervise(options)
    const sessions = makeSessions(options)
    const uploads = makeUploads(options.cwd)

    const open: AgentService["open"] = Effect.fnUntraced(function* (request) {
      const connection = yield* supervisor.connection
      const { id } = yield* sessions.open(connection, request)
      const { resume } = request
      if (resume !== undefined && connection.sessions.states.get(resume)?.key === undefined)
        yield* uploads.remove(resume)
      return id
    })

    /** A session that is open, and the process that has it. */
    const find = (sessionId: string) => {
      const connection = supervisor.running()
      const session = connection?.sessions.states.get(sessionId)
      return connection && session?.key !== undefined ? { connection, session } : undefined
    }

    const runTurn = Effect.fnUntraced(function* <R>(
      run: (turn: AcpTurn) => Effect.Effect<void, AgentError, R>,
      prompt: Prompt,
      emit: Emit
    ) {
      const found = find(prompt.sessionId)
      if (found === undefined)
        return yield* new AgentError({ reason: "session_died", message: "The agent no longer has this session open" })
      const { connection, session } = found
      const { ask } = yield* Turn
      const limits = yield* Limits
      const rules: TurnRules = {
        cwd: options.cwd,
        protectedPaths: options.protectedPaths,
        secrets: (yield* Secrets).of(prompt.channel),
        maxBytes: limits.attachmentBytes,
        maxFiles: limits.attachments,
        cancelGraceMs: limits.cancelGraceMs,
        watchTools: options.watchTools,
        uploads,
        retire: () => sessions.retire(connection, session.id)
      }
      return yield* Effect.tapError(run({ ...found, prompt, chat: { emit, ask }, rules }), ({ reason }) =>
        Effect.sync(() => {
          if (reason === "session_died") connection.sessions.forget(session.id)
          // The file stays in the session's history, where the model would refuse it again at every turn.
          if (reason === "file_refused") rules.retire()
        })
      )
    })

    return {
      open,
      prompt: (prompt, emit) => runTurn(runPrompt, prompt, emit),
      // There is no backlog if a person's turn has taken it, or if the process has ended.
      followUp: (prompt, emit) =>
        Effect.suspend(() =>
          find(prompt.sessionId)?.session.backlog ? runTurn(runFollowUp, prompt, emit) : Effect.void
        ),
      close: ({ sessionId }) =>
        Effect.suspend(() => {
          const connection = supervisor.running()
          if (connection) sessions.close(connection, sessionId)
          return uploads.remove(sessionId)
        }),
      describe: ({ sessionId }) =>
        Effect.sync(() => {
          const found = find(sessionId)
          return found && describeSession(found.connection, found.session)
        }),
      hasCommand: ({ sessionId }, name) =>
        Effect.promise(async () => {
          const found = find(sessionId)
          return found !== undefined && hasCommand(found.connection, found.session, name)
        }),
      listSessions: () =>
        Effect.flatMap(supervisor.connection, (connection) =>
          canResume(connection) ? listSessions(connection, options.cwd) : Effect.succeed([])
        )
    } satisfies AgentService
  })

/** Provides an Agent Client Protocol agent. */
export const layer = (options: AcpOptions): Layer.Layer<Agent> => Layer.scoped(Agent, make(options))

/** Starts the agent, opens a session and stops it again. Unless a prompt is asked for, no model is paid for. */
export const check = (options: AcpOptions, how: CheckOptions = {}): Effect.Effect<AcpAgentInfo, AgentError> =>
  examine(withCwd(options), how)
