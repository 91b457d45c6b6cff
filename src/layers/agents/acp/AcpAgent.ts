import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { AgentError, ConfigError } from "../../../schema/Failure.js"
import { Agent, type AgentService, type SessionRef } from "../../../services/Agent.js"
import { Limits } from "../../../services/Limits.js"
import { Secrets } from "../../../services/Secrets.js"
import type { Send } from "../../../services/Send.js"
import { Turn } from "../../../services/Turn.js"
import { type AcpAgentInfo, type CheckOptions, examine } from "./Check.js"
import type { ConnectOptions, KeepOptions } from "./Connect.js"
import { runFollowUp } from "./FollowUp.js"
import { makeKeptTurns } from "./keeper/KeptTurns.js"
import { type AcpTurn, listen, type TurnRules } from "./Listen.js"
import { goesInline } from "./PromptContent.js"
import { describeSession, hasCommand, listSessions } from "./SessionInfo.js"
import { canResume, makeSessions, type SessionOptions } from "./Sessions.js"
import { supervise } from "./Supervisor.js"
import { runPrompt } from "./Turn.js"
import { makeUploads } from "./Uploads.js"

export type { AcpAgentInfo, CheckOptions, KeepOptions }

/** `cwd` is the current folder if absent. */
export interface AcpOptions
  extends Omit<ConnectOptions, "cwd">,
    Partial<SessionOptions>,
    Pick<TurnRules, "protectedPaths" | "watchTools"> {}

const withCwd = (options: AcpOptions) => ({ ...options, cwd: resolve(options.cwd ?? ".") })

const noKeeperOnWindows = () =>
  new ConfigError({ message: "keep: an agent cannot outlive its gateway on Windows. Leave this option out." })

/**
 * Any Agent Client Protocol agent. Its process starts with the first turn and ends with the scope, unless `keep` lets
 * it finish its turns for the next gateway.
 */
export const make = (given: AcpOptions): Effect.Effect<AgentService, never, Scope.Scope> =>
  Effect.gen(function* () {
    if (given.keep && process.platform === "win32") return yield* Effect.die(noKeeperOnWindows())
    const options = { ...withCwd(given), keep: given.keep && { ...given.keep, folder: resolve(given.keep.folder) } }
    const supervisor = yield* supervise(options)
    const sessions = makeSessions(options)
    const uploads = makeUploads(options.cwd)

    /** A session that is open, and the process that has it. */
    const find = (sessionId = ""): Pick<AcpTurn, "connection" | "session"> | undefined => {
      for (const connection of supervisor.running()) {
        const session = connection.sessions.states.get(sessionId)
        if (session?.key !== undefined) return { connection, session }
      }
      return undefined
    }

    const open: AgentService["open"] = Effect.fnUntraced(function* (request) {
      const { resume } = request
      const connection = yield* supervisor.connection
      const before = find(resume)
      if (before?.session.key === request.sessionKey) {
        // A turn that was cancelled while no gateway listened may still be at work.
        const left = before.connection.ledger?.turnIn(before.session)
        if (left !== undefined && kept) yield* kept.release(left)
        if (before.connection !== connection) sessions.close(before.connection, before.session.id)
        supervisor.stopFinished()
      }
      const { id } = yield* sessions.open(connection, request)
      if (resume !== undefined && find(resume) === undefined) yield* uploads.remove(resume)
      return id
    })

    const asTurn = (
      found: ReturnType<typeof find>,
      run: (turn: AcpTurn) => Effect.Effect<void, AgentError, Send>
    ): AgentService["prompt"] =>
      Effect.fnUntraced(function* (prompt, emit) {
        if (found === undefined)
          return yield* new AgentError({ reason: "session_died", message: "The agent no longer has this session open" })
        const { connection, session } = found
        const turn = yield* Turn
        const limits = yield* Limits
        const { cwd = options.cwd } = connection
        const rules: TurnRules = {
          cwd,
          protectedPaths: options.protectedPaths,
          secrets: (yield* Secrets).of(prompt.channel),
          maxBytes: limits.attachmentBytes,
          maxFiles: limits.attachments,
          watchTools: options.watchTools,
          uploads: cwd === options.cwd ? uploads : makeUploads(cwd),
          retire: () => sessions.retire(connection, session.id)
        }
        return yield* Effect.tapError(
          run({ connection, session, prompt, chat: { ...turn, emit }, rules }),
          ({ reason }) =>
            Effect.sync(() => {
              if (reason === "session_died") connection.sessions.forget(session.id)
              // The file stays in the session's history, where the model would refuse it again at every turn.
              if (reason === "file_refused") rules.retire()
            })
        )
      })

    const kept =
      options.keep &&
      makeKeptTurns({
        folder: options.keep.folder,
        supervisor,
        sessions,
        listen: (course) => asTurn(course, (turn) => (course ? listen(turn, () => course.work) : Effect.void))
      })

    const close = ({ sessionId }: SessionRef) =>
      Effect.suspend(() => {
        for (const connection of supervisor.running()) sessions.close(connection, sessionId)
        supervisor.stopFinished()
        return uploads.remove(sessionId)
      })

    return {
      open,
      prompt: (prompt, emit) => Effect.suspend(() => asTurn(find(prompt.sessionId), runPrompt)(prompt, emit)),
      // If the process has ended, so has its backlog.
      followUp: (prompt, emit) =>
        Effect.suspend(() => {
          const found = find(prompt.sessionId)
          return found ? asTurn(found, runFollowUp)(prompt, emit) : Effect.void
        }),
      kept,
      close,
      forget: (session) =>
        Effect.flatMap(Effect.zipRight(close(session), supervisor.connection), (connection) =>
          sessions.remove(connection, session.sessionId)
        ),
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
      canHear: ({ sessionId }, audio) =>
        Effect.sync(() => {
          const found = find(sessionId)
          return found !== undefined && goesInline(found.connection, audio)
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
