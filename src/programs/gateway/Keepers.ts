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

/** The folders of each agent's keepers, living or not. */
const foldersByAgent = async (keepersIn: string) => {
  const agents = await readdir(keepersIn).catch(() => [])
  return Promise.all(agents.map(async (agent) => ({ agent, folders: await keeperFolders(join(keepersIn, agent)) })))
}

/** The agents for which an earlier gateway has left a keeper, or what a keeper has written down. */
export const agentsLeftIn = (keepersIn: string): Effect.Effect<ReadonlyArray<string>> =>
  Effect.promise(async () =>
    (await foldersByAgent(keepersIn)).flatMap(({ agent, folders }) => (folders.length > 0 ? agent : []))
  )

const askAll = (state: StateConfig, wants: "status" | "stop"): Effect.Effect<ReadonlyArray<KeptAgent>> =>
  Effect.promise(async () => {
    const asked = (await foldersByAgent(agentsFolder(state))).flatMap(({ agent, folders }) =>
      folders.map(async (folder) => {
        const status = await askKeeper(folder, wants).catch(() => undefined)
        return status ? [{ ...status, agent }] : []
      })
    )
    return (await Promise.all(asked)).flat()
  })

export const keptAgents = (state: StateConfig): Effect.Effect<ReadonlyArray<KeptAgent>> => askAll(state, "status")

/** Gives those that there were, once they have gone. */
export const stopKeptAgents = (state: StateConfig): Effect.Effect<ReadonlyArray<KeptAgent>> => askAll(state, "stop")
