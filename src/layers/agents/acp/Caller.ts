/** Who is behind a call to an MCP server: one session, or any session of one process. */
import { randomUUID } from "node:crypto"
import type { ToolServer } from "./CallerTokens.js"
import type { KnownAgent } from "./KnownAgents.js"

/** The sessions that use one set of MCP servers. No two processes have the same caller. */
export interface Caller {
  readonly id: string
  /** Whether it stands for every session of its process, and not for one alone. */
  readonly isShared: boolean
  /** Where it reaches the gateway's own tools, if a keeper stands in between. */
  readonly toolServer?: ToolServer | undefined
}

/**
 * The caller for a session that is opened in one process of this agent. The protocol has no way to say that
 * sessions do not share their servers, so an agent is taken to share them unless it is known not to.
 */
export const newCaller = (
  known: KnownAgent | undefined,
  processId: string,
  toolServer: ToolServer | undefined
): Caller =>
  known?.keepsServersApart
    ? { id: randomUUID(), isShared: false, toolServer }
    : { id: processId, isShared: true, toolServer }
