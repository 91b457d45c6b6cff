import { unescape } from "node:querystring"
import { isInherited } from "../../layers/agents/acp/Environment.js"
import { parseAddress } from "../../layers/state/postgres/Address.js"
import type { AgentConfig } from "./Agents.js"
import type { ConfigFile } from "./ConfigFile.js"
import type { VariableUse } from "./Variables.js"

const credentialName = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i

// Hiding every "1" or "true" that an agent's environment holds would garble its answers.
const longEnough = (value: string) => value.length >= 8

type Values = Readonly<Record<string, string>>

/** An agent, an MCP server or a transcriber, with the values that it is given. */
type Recipient = { readonly env: Values } | { readonly headers: Values }

const isInProgram = ([top, , inChannel]: VariableUse["path"]) =>
  top === "channels" ? inChannel === "agent" : top === "agent" || top === "agents" || top === "transcriber"

const isGivenToProgram = (path: VariableUse["path"]) =>
  isInProgram(path) && (path.at(-2) === "env" || path.at(-2) === "headers")

/** The values given to other programs that came from the environment, or are named as credentials. */
export const programSecrets = (
  agents: ReadonlyArray<AgentConfig>,
  transcriber: ConfigFile["transcriber"],
  uses: ReadonlyArray<VariableUse>
): ReadonlyArray<string> => {
  const read = uses.filter(
    ({ name, path }) => credentialName.test(name) || (isGivenToProgram(path) && !isInherited(name))
  )
  const recipients: ReadonlyArray<Recipient> = [
    ...agents.flatMap((agent) => (agent.type === "acp" ? [agent, ...Object.values(agent.mcpServers ?? {})] : [])),
    ...(transcriber?.type === "command" ? [transcriber] : [])
  ]
  const written = recipients
    .flatMap((given) => Object.entries("env" in given ? given.env : given.headers))
    .filter(([name]) => credentialName.test(name) || name.toLowerCase() === "authorization")
    .map(([, value]) => value.replace(/^(Bearer|Basic) +/i, ""))
  return [...read.map(({ value }) => value), ...written].filter(longEnough)
}

/** The password in a Postgres address, as it is written and as it is sent. */
export const postgresSecrets = (address: string): ReadonlyArray<string> => {
  const written = /^[^/]*\/\/[^:/]*:([^/?#]*)@/.exec(address)?.[1] ?? ""
  const inQuery = parseAddress(address)?.searchParams.getAll("password") ?? []
  return [written, unescape(written), ...inQuery].filter((secret) => secret !== "")
}
