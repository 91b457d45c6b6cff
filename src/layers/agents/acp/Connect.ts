/** Starts a new process of an agent, and shakes hands with it. */
import { hash, randomUUID } from "node:crypto"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { AgentError } from "../../../schema/Failure.js"
import { type Connection, type ConnectionOptions, openConnection } from "./Connection.js"
import { failureKind } from "./FailureKinds.js"
import { knownAs } from "./KnownAgents.js"
import { startKeeper } from "./keeper/Client.js"
import { processNote } from "./keeper/Notes.js"
import { acquireFor, maxLineBytes, startChild } from "./Process.js"

export interface KeepOptions {
  /** A folder for this agent's keepers alone. Only this user can enter it. Each gateway on the store names the same. */
  readonly folder: string
  /** How long the agent works on with no gateway. Two minutes if absent. */
  readonly keepFor?: Duration.DurationInput | undefined
  /** Anything else that only a new process would obey, such as the settings of its MCP servers. */
  readonly settings?: unknown
}

export interface ConnectOptions extends ConnectionOptions {
  /** Has a keeper hold the agent's process, so that its turns outlive the gateway. It is not offered on Windows. */
  readonly keep?: KeepOptions | undefined
}

const protocolVersion = 1

const clientCapabilities: Acp.ClientCapabilities = {
  // With these, an agent keeps its warnings and the summaries of its compactions out of its messages.
  session: { notices: {}, compaction: {} },
  elicitation: { form: {}, url: {} }
}

/** It differs if a process that was started with other options is not to be given new turns. */
export const settingsOf = ({ command, args = [], cwd, env = {}, toolServer, keep }: ConnectOptions): string =>
  hash("sha256", JSON.stringify([command, args, cwd, env, toolServer !== undefined, keep?.settings]))

const startKept = Effect.fnUntraced(function* (
  options: ConnectOptions,
  { folder, keepFor = "2 minutes" }: KeepOptions
) {
  const { command, args, cwd, createCwd, env, toolServer } = options
  const setup = {
    command,
    args,
    cwd,
    createCwd,
    env,
    keepForMs: Math.min(Duration.toMillis(keepFor), 2 ** 31 - 1),
    maxLineBytes: yield* maxLineBytes,
    relaysTools: toolServer !== undefined
  }
  // Its connection decides whether the agent is stopped.
  return yield* acquireFor(
    options,
    () => startKeeper(folder, setup, toolServer),
    (keeper) => keeper.leave()
  )
})

export const connect: (options: ConnectOptions) => Effect.Effect<Connection, AgentError, Scope.Scope> =
  Effect.fnUntraced(function* (options) {
    const child = yield* options.keep ? startKept(options, options.keep) : startChild(options)
    const identity = { id: randomUUID(), about: { protocolVersion }, cwd: options.cwd, settings: settingsOf(options) }
    const { connection, read } = yield* openConnection(options, child, identity)
    read()

    const handshake = () => connection.agent.request("initialize", { protocolVersion, clientCapabilities })
    const about = yield* connection.call("initialize", handshake).pipe(
      Effect.catchAll(connection.failWithStderr),
      Effect.mapError(({ reason, message }) => new AgentError({ reason: failureKind(message) ?? reason, message }))
    )
    if (about?.protocolVersion !== protocolVersion) {
      const message = `The agent speaks version ${about?.protocolVersion} of the protocol, not ${protocolVersion}`
      return yield* new AgentError({ reason: "failed", message })
    }
    connection.about = about
    connection.known = knownAs(about)
    connection.ledger?.flush({ [processNote]: JSON.stringify({ ...identity, about }) })
    return connection
  })
