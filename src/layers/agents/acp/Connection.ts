/** The conversation with one process of an agent: where its lines go, and how it is called. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import { AgentError, describe } from "../../../schema/Failure.js"
import { type Caller, newCaller } from "./Caller.js"
import type { ToolServer } from "./CallerTokens.js"
import { hideValues } from "./Environment.js"
import { authRequired, failureKind } from "./FailureKinds.js"
import { dismiss, readRequest } from "./Heard.js"
import { readUpdate } from "./Incoming.js"
import { type KnownAgent, knownAs } from "./KnownAgents.js"
import type { KeptProcess } from "./keeper/Client.js"
import { Ledger } from "./keeper/Ledger.js"
import type { ProcessNote } from "./keeper/Notes.js"
import type { ProcessOptions } from "./Launch.js"
import type { AgentProcess } from "./Process.js"
import { makeRpc, type Rpc, RpcError } from "./Rpc.js"
import { makeSessionTable, type SessionTable } from "./SessionTable.js"
import { unattendedMethod } from "./SignIn.js"

export interface ConnectionOptions extends ProcessOptions {
  /** The longest that any call but a prompt may take. One minute if absent. */
  readonly callTimeoutMs?: number | undefined
  /** Where the gateway's own tools are served. `MessageTool.make` gives this. */
  readonly toolServer?: ToolServer | undefined
}

/** One run of the agent's process. */
export interface Connection {
  readonly agent: Rpc
  /** Its answer to the handshake. */
  about: Acp.InitializeResponse
  known: KnownAgent | undefined
  /** The settings that it was started with. */
  readonly settings: string
  /** Where it works, which an earlier gateway may have chosen. */
  readonly cwd: string | undefined
  readonly scratch: string
  readonly sessions: SessionTable
  /** Only an agent that a keeper holds has one. */
  readonly ledger: Ledger | undefined
  /** By session, the least recently used first. It outlasts a close, since the agent may keep the session's servers. */
  readonly callers: Map<string, Caller>
  readonly newCaller: () => Caller
  readonly isOpen: () => boolean
  /** Logs a warning, without the values that the agent was given. */
  readonly warn: (text: string) => void
  /** Waits for the process to end. */
  readonly ended: Effect.Effect<AgentError>
  /** Adds the end of stderr to a death. That may hold any session's words, so it must not go on one turn's record. */
  readonly failWithStderr: (error: AgentError) => Effect.Effect<never, AgentError>
  /** Why a request was rejected. */
  readonly explain: (error: unknown) => Promise<AgentError>
  /** Makes a request. If the agent wants a sign-in that needs nobody, it gets one and, if `mayRepeat`, is asked again. */
  readonly signedIn: <A>(request: () => Promise<A>, mayRepeat?: () => boolean) => Promise<A>
  /** Makes a request under the deadline. Past it, as at the agent's death, the failure is `session_died`. */
  readonly call: <A>(name: string, request: () => Promise<A>) => Effect.Effect<A, AgentError>
  /** Ends the process if, from now on, it says nothing for a deadline and then does not answer a ping either. */
  readonly expectLife: Effect.Effect<void>
}

export interface OpenedConnection {
  readonly connection: Connection
  /** Starts to read the agent's output. `afterLine` is given the number of each line. */
  readonly read: (afterLine?: (line: number) => void) => void
}

const maxJunkLogged = 10

const died = (what: string) => new AgentError({ reason: "session_died", message: `The agent ${what}` })

export const openConnection: (
  options: ConnectionOptions,
  child: AgentProcess | KeptProcess,
  identity: ProcessNote
) => Effect.Effect<OpenedConnection, never, Scope.Scope> = Effect.fnUntraced(function* (options, child, identity) {
  const { callTimeoutMs = 60_000, env = {} } = options
  const run = yield* FiberSet.makeRuntime()
  const printable = (text: string) => hideValues(text, env).slice(0, 2000)
  const runtime = yield* Effect.runtime()
  const warn = (text: string) => void Runtime.runFork(runtime)(Effect.logWarning(printable(text)))
  const callers = new Map<string, Caller>()
  const ledger = "leave" in child ? new Ledger(child, callers) : undefined
  const sessions = makeSessionTable(warn, run, (session) => ledger?.closeSession(session))

  let junkLines = 0
  const agent = makeRpc((order) => ledger?.isHandedOver || child.tell(order), ledger?.keeper.sent ?? 0, {
    onJunk: (junk) => {
      if (++junkLines <= maxJunkLogged) warn(`The agent wrote something that is no message to stdout: ${junk}`)
    },
    onNotification: ({ method, sessionId, params }) => {
      const update = method === "session/update" ? readUpdate(params.update) : undefined
      if (update && sessionId !== undefined) sessions.update(sessionId, update, connection.known)
    },
    onRequest: (incoming) => {
      const request = readRequest(incoming, identity.id)
      if (request) sessions.hear(incoming.sessionId, request)
      return request && (() => dismiss(request))
    }
  })

  const read: OpenedConnection["read"] = (afterLine) =>
    child.read(
      (text, line) => {
        const session = sessions.states.get(agent.receive(text, line) ?? "")
        if (session?.work) session.work.length += text.length
        ledger?.noteLine(line, text.length, session)
        afterLine?.(line)
      },
      () => ledger?.flush()
    )

  let isStuck = false
  const ended = child.ended.then(({ how }) => {
    agent.close()
    return died(isStuck ? "no longer answered, and was stopped" : how)
  })
  yield* Effect.addFinalizer(() =>
    Effect.promise(async () => {
      // A keeper with work in hand waits for the next gateway. An idle agent is stopped.
      if (ledger?.isHandedOver && !ledger.isIdle) return ledger.keeper.leave()
      for (const id of sessions.states.keys()) sessions.forget(id)
      return child.stop()
    })
  )

  const refusal = (error: unknown) => {
    const { code, data } = error instanceof RpcError ? error : { code: undefined, data: undefined }
    const text = printable([describe(error), JSON.stringify(data)].filter(Boolean).join(" "))
    return { code, text, reason: failureKind(text, code) ?? "failed" }
  }
  const explain = async (error: unknown): Promise<AgentError> => {
    if (!(error instanceof RpcError) && !agent.isOpen()) return ended
    const { reason, text } = refusal(error)
    return new AgentError({ reason, message: `The agent reported: ${text}` })
  }
  const failWithStderr: Connection["failWithStderr"] = Effect.fnUntraced(function* (error) {
    const { reason, message } = error
    const stderr = reason === "session_died" && !agent.isOpen() && (yield* Effect.promise(() => child.ended)).stderr
    return yield* stderr ? new AgentError({ reason, message: `${message}. Its last output:\n${stderr}` }) : error
  })

  const replace = () => {
    isStuck = true
    agent.close()
    void child.stop()
  }

  // The protocol has no ping. An agent that reads its input answers this with "method not found", which will do.
  const ping = Effect.suspend(() => {
    const before = agent.received()
    const answered = Effect.ignore(Effect.tryPromise(() => agent.request("_postrider/ping", {})))
    return Effect.map(Effect.timeoutOption(answered, callTimeoutMs), () => {
      if (agent.received() === before && agent.isOpen() && !ledger?.isHandedOver) replace()
    })
  })

  const expectLife = Effect.suspend(() => {
    const before = agent.received()
    return Effect.flatMap(Effect.sleep(callTimeoutMs), () => (agent.received() === before ? ping : Effect.void))
  })

  const call: Connection["call"] = (name, request) =>
    Effect.tryPromise(request).pipe(
      Effect.catchAll(({ error }) => Effect.flip(Effect.promise(() => explain(error)))),
      Effect.interruptible,
      Effect.timeoutFail({
        duration: callTimeoutMs,
        onTimeout: () => {
          // A stuck agent is replaced. That would cut its running turns short, so if it has any it gets a ping first.
          if (sessions.hasTurns()) run(ping)
          else replace()
          return died(`did not answer ${name} within ${callTimeoutMs / 1000} s`)
        }
      })
    )

  /** Requests that are refused together share one sign-in. */
  let signingIn: Promise<unknown> | undefined
  const signedIn: Connection["signedIn"] = (request, mayRepeat = () => true) =>
    request().catch(async (error: unknown) => {
      const { code, reason } = refusal(error)
      const method = unattendedMethod(connection.about.authMethods ?? [], env)
      if (method === undefined || code !== authRequired || reason !== "missing_api_key") throw error
      signingIn ??= agent.request("authenticate", { methodId: method.id }).finally(() => (signingIn = undefined))
      await signingIn.catch((failure: unknown) => {
        warn(`The agent could not sign in by "${method.id}": ${refusal(failure).text}`)
        throw error
      })
      if (!mayRepeat()) throw error
      return request()
    })

  const connection: Connection = {
    agent,
    about: identity.about,
    known: knownAs(identity.about),
    settings: identity.settings,
    cwd: identity.cwd,
    scratch: child.scratch,
    sessions,
    ledger,
    callers,
    newCaller: () => newCaller(connection.known, identity.id, child.toolServer),
    isOpen: agent.isOpen,
    ended: Effect.promise(() => ended),
    warn,
    failWithStderr,
    explain,
    signedIn,
    call,
    expectLife
  }
  return { connection, read }
})
