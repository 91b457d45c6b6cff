import { existsSync } from "node:fs"
import { isAbsolute, join } from "node:path"
import * as Duration from "effect/Duration"
import * as Record from "effect/Record"
import type * as AcpAgent from "../../layers/agents/acp/AcpAgent.js"
import type { ProcessOptions } from "../../layers/agents/acp/Launch.js"
import { agentOfChannel, defaultAgent } from "../../schema/Route.js"
import type { AgentSettings, McpServerSettings } from "./ConfigFile.js"
import { expandHome, resolvePath } from "./Conform.js"

/** An agent's settings, with every path absolute. */
export type AgentConfig =
  | Extract<AgentSettings, { type: "echo" }>
  | (Extract<AgentSettings, { type: "acp" }> & Pick<ProcessOptions, "cwd" | "createCwd">)

export type AcpConfig = Extract<AgentConfig, { type: "acp" }>

/** The part of a loaded config that says who answers. */
export interface AgentsConfig {
  readonly agent: AgentConfig
  /** The others, by name. */
  readonly agents: Readonly<Record<string, AgentConfig>>
  /** Where keepers have their folders. Without it, an agent ends with its gateway. */
  readonly keepersIn: string | undefined
  /** The config and the state, which no agent may send. */
  readonly protectedPaths: ReadonlyArray<string>
}

/** The words of a command line, without their quotes. */
export const wordsOf = (line: string): ReadonlyArray<string> =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"))

/** An argument such as `agent.js` or `./bot` that names something in `folder`, as an absolute path. */
const anchored = (arg: string, folder: string): string =>
  /[.\\/]/.test(arg) && !isAbsolute(arg) && existsSync(resolvePath(arg, folder)) ? resolvePath(arg, folder) : arg

interface Program {
  readonly command: string
  readonly args: ReadonlyArray<string>
}

/** A `command` may be a whole command line, which no shell reads. A path in its place is read from `folder`. */
const resolveProgram = ({ command: line, args }: Program, folder: string): Program => {
  const [command = line, ...words] = existsSync(resolvePath(line, folder)) ? [line] : wordsOf(line)
  return {
    command: /[\\/]/.test(command) ? resolvePath(command, folder) : command,
    args: [...words, ...args].map(expandHome)
  }
}

/** For a program that runs elsewhere, from where a relative argument would not reach the file that its author meant. */
export const resolveAndAnchor = (program: Program, folder: string): Program => {
  const { command, args } = resolveProgram(program, folder)
  return { command, args: args.map((arg) => anchored(arg, folder)) }
}

/** Resolves the paths of an agent and of its MCP servers from `folder`. With no `cwd` it works in `workspace`. */
export const resolveAgent = (settings: AgentSettings, folder: string, workspace: string): AgentConfig => {
  if (settings.type === "echo") return settings
  const { cwd, mcpServers } = settings
  const resolveServer = (server: McpServerSettings) =>
    "url" in server ? server : { ...server, ...resolveAndAnchor(server, folder) }
  const agent = mcpServers ? { ...settings, mcpServers: Record.map(mcpServers, resolveServer) } : settings
  return cwd === undefined
    ? { ...agent, ...resolveAndAnchor(settings, folder), cwd: workspace, createCwd: true }
    : { ...agent, ...resolveProgram(settings, folder), cwd }
}

type GatewayOptions = Pick<AcpAgent.AcpOptions, "mcpServers" | "watchTools" | "toolServer" | "protectedPaths">

const pairs = (values: Readonly<Record<string, string>>) =>
  Object.entries(values).map(([name, value]) => ({ name, value }))

/** An agent's settings as `AcpAgent` takes them. Its own MCP servers come after those of the gateway. */
export const acpOptions = (agent: AcpConfig, options: GatewayOptions = {}): AcpAgent.AcpOptions => {
  const own = Object.entries(agent.mcpServers ?? {}).map(([name, server]) =>
    "url" in server
      ? { name, type: server.type, url: server.url, headers: pairs(server.headers) }
      : { name, command: server.command, args: [...server.args], env: pairs(server.env) }
  )
  return { ...agent, ...options, mcpServers: (session) => [...(options.mcpServers?.(session) ?? []), ...own] }
}

/** Where in the config the agent of this name is written. */
export const pathOfAgent = (name: string): string => {
  if (name === defaultAgent) return "agent"
  return name.startsWith(agentOfChannel("")) ? `${name}.agent` : `agents.${name}`
}

const keepOptions = (folder: string, { keepFor, mcpServers }: AcpConfig) =>
  keepFor && Duration.isZero(keepFor) ? undefined : { folder, keepFor, settings: mcpServers }

/** `acpOptions` for an agent of a gateway, which may not send that gateway's files, and may have a keeper. */
export const acpOptionsIn = (
  config: AgentsConfig,
  name: string,
  agent: AcpConfig,
  options: GatewayOptions = {}
): AcpAgent.AcpOptions => {
  const protectedPaths = [...config.protectedPaths, ...(options.protectedPaths ?? [])]
  const keep = config.keepersIn === undefined ? undefined : keepOptions(join(config.keepersIn, name), agent)
  return { ...acpOptions(agent, { ...options, protectedPaths }), keep }
}
