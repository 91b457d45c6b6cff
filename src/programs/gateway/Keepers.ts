/** The keepers of a gateway's agents, which may be there when the gateway is not. */
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { askKeeper, keeperFolders } from "../../layers/agents/acp/keeper/Client.js"
import type { Status } from "../../layers/agents/acp/keeper/Protocol.js"
import { agentsFolder, type StateConfig } from "../config/StateFiles.js"

export interface KeptAgent extends Omit<Status, "version"> {
  readonly agent: string
}

const askAll = (state: StateConfig, wants: "status" | "stop"): Effect.Effect<ReadonlyArray<KeptAgent>> =>
  Effect.promise(async () => {
    const ask = async (agent: string) => {
      const folders = await keeperFolders(join(agentsFolder(state), agent))
      const found = await Promise.all(folders.map((folder) => askKeeper(folder, wants).catch(() => undefined)))
      return found.flatMap((status) => (status ? [{ ...status, agent }] : []))
    }
    const agents = await readdir(agentsFolder(state)).catch(() => [])
    return (await Promise.all(agents.map(ask))).flat()
  })

export const keptAgents = (state: StateConfig): Effect.Effect<ReadonlyArray<KeptAgent>> => askAll(state, "status")

/** Gives those that there were, once they have gone. */
export const stopKeptAgents = (state: StateConfig): Effect.Effect<ReadonlyArray<KeptAgent>> => askAll(state, "stop")
