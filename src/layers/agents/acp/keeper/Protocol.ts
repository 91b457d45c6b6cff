/**
 * What a gateway and a keeper say to each other, a line at a time. The gateway sends JSON. The keeper sends JSON too,
 * and each line of the agent's behind its number and a space. A keeper outlives an upgrade, so whoever changes any of
 * this raises `version`, and leaves `Greeting` and `Status` as they are. The gateway must then go on speaking the last
 * release's version too, which `Status` tells it: a keeper that it cannot attach to is stopped in the middle of its turns.
 */
import type { ToolServer } from "../CallerTokens.js"
import type { Ending, ProcessOptions } from "../Launch.js"

export const version = 1

/** The files in a keeper's folder. */
export const files = {
  socket: "socket",
  scratch: "scratch",
  /** The note of each turn that may have acted with no gateway to store that, one to a line. It outlasts the keeper. */
  acted: "acted"
}

/** Past this many characters of output held, the keeper reads no more, and the agent has to wait. */
export const mostHeld = 256 * 1024 * 1024

/** What a keeper reads from its stdin as it starts. It answers with one line, which is empty unless it has failed. */
export interface Setup extends ProcessOptions {
  readonly keepForMs: number
  readonly maxLineBytes: number
  readonly relaysTools: boolean
}

/** The first line of a connection. Only the latest connection that has attached is the gateway. */
export type Greeting =
  | { readonly wants: "attach"; readonly version: number; readonly toolServer: ToolServer | undefined }
  | { readonly wants: "status" | "stop" }

/** The keeper's answer to any greeting. */
export interface Status {
  readonly version: number
  readonly pid: number
  readonly agentPid: number
  readonly turns: number
  /** When it stops the agent, unless a gateway attaches first. Absent while one is attached. */
  readonly stopsAt?: number | undefined
}

/** It follows the lines that are held, for a gateway that attaches. */
export interface Handover {
  readonly notes: Readonly<Record<string, string>>
  /** How many lines the agent has been sent, which no id of a request exceeds. */
  readonly sent: number
  readonly toolServer: ToolServer | undefined
}

export type Report = { readonly status: Status } | { readonly handover: Handover } | { readonly ended: Ending }

/** Each later line from the gateway. The keeper carries out all of an order, or none if the gateway dies as it writes. */
export interface Order {
  /** For the agent. */
  readonly line?: string | undefined
  /** The number of the request that `line` answers. Only the first answer is passed on. */
  readonly answers?: number | undefined
  /** What the next gateway is to know. Null removes a note. */
  readonly notes?: Readonly<Record<string, string | null>> | undefined
  /** The agent's lines that no gateway will need again. */
  readonly forget?: ReadonlyArray<number> | undefined
}

/** The key of the note about the turn that a session is running. */
export const turnNote = (sessionId: string): string => `turn ${sessionId}`

/** The header by which the keeper tells the gateway that two deliveries of a tool's call are one call. */
export const callHeader = "postrider-call"
