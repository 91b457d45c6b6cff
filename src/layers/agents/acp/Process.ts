/** An agent's process, as the gateway sees it: its own child, or one that a keeper holds. */
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { AgentError, describe } from "../../../schema/Failure.js"
import { Limits } from "../../../services/Limits.js"
import type { ToolServer } from "./CallerTokens.js"
import { hideValues } from "./Environment.js"
import type { Order } from "./keeper/Protocol.js"
import { type Ending, launch, type ProcessOptions } from "./Launch.js"

export interface AgentProcess {
  /** A private folder that goes when the process does. */
  readonly scratch: string
  /** Where the agent reaches the gateway's own tools, if that is not where they are served. */
  readonly toolServer?: ToolServer | undefined
  /** Starts the flow of its output. Lines are numbered from 1. `onPause` follows those that came together. */
  readonly read: (onLine: (line: string, number: number) => void, onPause: () => void) => void
  /** With no keeper, only the order's `line` has any effect. */
  readonly tell: (order: Order) => void
  readonly ended: Promise<Ending>
  /** Ends the process and all that it started. */
  readonly stop: () => Promise<Ending>
}

/** The longest message that an agent may send. It must hold the largest file that is allowed, in base64. */
export const maxLineBytes: Effect.Effect<number> = Effect.map(Limits, ({ attachmentBytes }) =>
  Math.max(32 * 1024 * 1024, 2 * attachmentBytes)
)

/** Gets something that starting the agent needs, and gives it back when the scope closes. */
export const acquireFor = <A>(
  { command, env = {} }: ProcessOptions,
  acquire: () => Promise<A>,
  release: (resource: A) => Promise<unknown>
): Effect.Effect<A, AgentError, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: acquire,
      catch: (error) => {
        const message = `Cannot start the agent "${command}": ${hideValues(describe(error), env)}`
        return new AgentError({ reason: "failed", message })
      }
    }),
    (resource) => Effect.ignoreLogged(Effect.tryPromise(() => release(resource)))
  )

/** Starts the agent as a child, which ends with the scope or with the gateway. */
export const startChild: (options: ProcessOptions) => Effect.Effect<AgentProcess, AgentError, Scope.Scope> =
  Effect.fnUntraced(function* (options) {
    const maxBytes = yield* maxLineBytes
    const scratch = yield* acquireFor(
      options,
      () => mkdtemp(join(tmpdir(), "postrider-agent-")),
      (folder) => rm(folder, { recursive: true, force: true })
    )
    const { read, write, ended, stop } = yield* acquireFor(
      options,
      () => launch(options, scratch),
      (agent) => agent.stop()
    )
    let lines = 0
    return {
      scratch,
      read: (onLine, onPause) => void read({ maxBytes, onPause, onLine: (line) => onLine(line, ++lines) }),
      tell: ({ line }) => line !== undefined && write(line),
      ended,
      stop
    } satisfies AgentProcess
  })
