import { createHash } from "node:crypto"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import * as Redacted from "effect/Redacted"
import { parseAddress } from "../../layers/state/postgres/Address.js"

export type StateConfig =
  { readonly type: "sqlite"; readonly path: string } | { readonly type: "postgres"; readonly url: Redacted.Redacted }

/** What the names of a gateway's own files begin with: its SQLite file, or for Postgres a name in `~/.postrider`. */
export const stateStem = (state: StateConfig): string => {
  if (state.type === "sqlite") return state.path
  const { host = "", pathname = "" } = parseAddress(Redacted.value(state.url)) ?? {}
  const name = createHash("sha256").update(`${host}${pathname}`).digest("hex").slice(0, 12)
  return join(homedir(), ".postrider", `postgres-${name}`)
}

/** It has a folder for the keepers of each agent. */
export const agentsFolder = (state: StateConfig): string => `${stateStem(state)}.agents`

/** Where an agent works if it is given no `cwd`. It is not the config's folder, since people keep secrets there. */
export const defaultWorkspace = (state: StateConfig): string => join(dirname(stateStem(state)), "workspace")
