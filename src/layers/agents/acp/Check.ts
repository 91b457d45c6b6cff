import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import { AgentError } from "../../../schema/Failure.js"
import { currentOf } from "./Choices.js"
import { connect } from "./Connect.js"
import type { Connection, ConnectionOptions } from "./Connection.js"
import { dismiss } from "./Heard.js"
import { outcomeOf } from "./Outcome.js"
import type { SessionState } from "./SessionState.js"
import { canResume, hasTransport, makeSessions, type SessionOptions } from "./Sessions.js"
import { Work } from "./Work.js"

/** What an agent says of itself, and of a new session. */
export interface AcpAgentInfo {
  readonly name: string
  readonly version: string | undefined
  /** Whether its sessions outlive its process. */
  readonly resumes: boolean
  readonly model: string | undefined
  readonly mode: string | undefined
  /** `tried`: its model has answered. `reported`: it says that it has credentials. `unknown`: it has no way to say. */
  readonly signIn: "tried" | "reported" | "unknown"
  /** The MCP servers that it is not given, since it lacks their transport. */
  readonly unreachableServers: ReadonlyArray<string>
}

export interface CheckOptions {
  /** Also send one short prompt. Only that shows whether the model accepts the key, and it is paid for. */
  readonly prompt?: boolean | undefined
}

const reportedSignIn = Effect.fnUntraced(function* ({ about, agent, call }: Connection) {
  if (!about.agentCapabilities?.auth?.status) return "unknown" as const
  const { state } = yield* call("auth/status", () => agent.request("auth/status", {}))
  if (state === "unauthenticated")
    return yield* new AgentError({ reason: "missing_api_key", message: "The agent says that it is not signed in" })
  return state === "authenticated" || state === "not_required" ? ("reported" as const) : ("unknown" as const)
})

const tryPrompt = Effect.fnUntraced(function* ({ agent, call, isOpen, signedIn }: Connection, session: SessionState) {
  const work = new Work("prompt")
  const { signs } = work
  session.work = work
  yield* Effect.forkScoped(Effect.forever(Effect.map(work.news, () => work.take().forEach(dismiss))))
  const text = "This is a test of the connection. Use no tool, and answer: OK"
  const request: Acp.PromptRequest = { sessionId: session.id, prompt: [{ type: "text", text }] }
  const send = () => signedIn(() => agent.request("session/prompt", request))
  const { stopReason } = yield* Effect.mapError(call("a prompt", send), (error) => {
    if (error.reason !== "session_died" || !isOpen()) return error
    const message = `${error.message}. Some agents retry for minutes when their key is wrong.`
    return new AgentError({ reason: "model_unavailable", message })
  })
  const outcome = outcomeOf({ ...signs, stopReason, hasOutput: signs.text !== undefined, isCommand: false })
  return outcome instanceof AgentError ? yield* outcome : ("tried" as const)
})

/** Starts the agent, opens a session just as a turn would, and stops it again. */
export const examine = (
  options: ConnectionOptions & SessionOptions,
  { prompt }: CheckOptions
): Effect.Effect<AcpAgentInfo, AgentError> =>
  Effect.flatMap(connect({ ...options, keep: undefined }), (connection) =>
    Effect.gen(function* () {
      const request = { sessionKey: "check", channel: "check", resume: undefined }
      const session = yield* makeSessions(options).open(connection, request)
      const servers = options.mcpServers?.({ ...request, caller: connection.newCaller() }) ?? []
      const { agentInfo } = connection.about
      return {
        name: agentInfo?.name ?? options.command,
        version: agentInfo?.version,
        resumes: canResume(connection),
        model: currentOf(session, "model"),
        mode: currentOf(session, "mode"),
        signIn: prompt ? yield* tryPrompt(connection, session) : yield* reportedSignIn(connection),
        unreachableServers: servers.filter((server) => !hasTransport(connection, server)).map(({ name }) => name)
      } satisfies AcpAgentInfo
    }).pipe(Effect.catchAll(connection.failWithStderr))
  ).pipe(Effect.scoped)
