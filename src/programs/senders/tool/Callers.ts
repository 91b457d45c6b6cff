/**
 * Tells which turn made an MCP call. The request's token names its caller, which is one session where the agent keeps
 * its sessions' servers apart. Otherwise it is one process, and the turn is the one in it that reported the same input.
 */
import { isDeepStrictEqual } from "node:util"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { ToolWatcher, WatchedTurn } from "../../../layers/agents/acp/Listen.js"

/** The call does nothing. The message is for the agent. */
export class CallRefused extends Data.TaggedError("CallRefused")<{ readonly message: string }> {}

export interface Callers {
  readonly watch: ToolWatcher
  /** The running turn of this caller that made the call. */
  readonly identify: (callerId: string, tool: string, input: unknown) => Effect.Effect<WatchedTurn, CallRefused>
}

interface Report {
  input: unknown
  /** Undefined unless it is one of ours. */
  tool: string | undefined
  isSpent: boolean
}

/** A call that waits for its report. */
interface Call {
  readonly callerId: string
  readonly tool: string
  readonly input: unknown
  readonly news: Effect.Latch
  /** The same call has waited beside it, so a report could be either's. */
  hasTwin: boolean
}

/** A report travels on another pipe than its call, and waits for a commit. */
const reportWait = "10 seconds"

const maxReports = 1000

/** Some agents report an MCP call as `{ server, tool, arguments }`. */
const inputOf = (raw: unknown) => (Predicate.hasProperty(raw, "arguments") ? raw.arguments : raw)

/** Follows the calls to the tools that have these names. */
export const makeCallers = (tools: ReadonlyArray<string>): Callers => {
  const turns = new Map<WatchedTurn, Map<string, Report>>()
  const waiting = new Set<Call>()

  const watch: ToolWatcher = (turn) =>
    Effect.acquireRelease(
      Effect.sync(() => {
        const reports = new Map<string, Report>()
        turns.set(turn, reports)
        return ({ toolCallId, title, status, rawInput }) => {
          const report = reports.get(toolCallId) ?? { input: undefined, tool: undefined, isSpent: false }
          reports.set(toolCallId, report)
          report.input = inputOf(rawInput) ?? report.input
          report.tool ??= tools.find((tool) => title?.includes(tool))
          report.isSpent ||= status === "completed" || status === "failed"
          if (report.isSpent) report.input = undefined
          const [oldest] = reports.keys()
          if (oldest !== undefined && reports.size > maxReports) reports.delete(oldest)
          for (const { news } of waiting) news.unsafeOpen()
        }
      }),
      () => Effect.sync(() => turns.delete(turn))
    )

  /** The turn that made the call, or undefined if that cannot be said yet. Each report is good for one call. */
  const claim = (candidates: ReadonlyArray<WatchedTurn>, call: Call): WatchedTurn | CallRefused | undefined => {
    const { tool, input, hasTwin } = call
    // A turn that has reported a tool is stored as having acted, so a crash cannot make it post twice.
    const own = candidates.find((turn) => !turn.caller.isShared && turns.get(turn)?.size)
    if (own) return own
    const [found, rival] = candidates.flatMap((turn) => {
      const [, report] =
        [...(turns.get(turn) ?? [])].find(
          ([id, report]) =>
            report.tool === tool &&
            !report.isSpent &&
            !turn.unapproved.has(id) &&
            isDeepStrictEqual(report.input, input)
        ) ?? []
      return report ? [{ turn, report }] : []
    })
    if (rival || (found && hasTwin)) {
      const message = "Nothing was done: this call cannot be told apart from another. Reword it, or try it again."
      return new CallRefused({ message })
    }
    if (found) found.report.isSpent = true
    return found?.turn
  }

  const awaitClaim = Effect.fnUntraced(function* (call: Call) {
    const { callerId, news } = call
    // A prompt that starts after the call cannot have made it, and may be in another chat.
    const running = new Set(turns.keys())
    const mayHaveCalled = (turn: WatchedTurn) => turn.caller.id === callerId && (running.has(turn) || turn.hasHeadStart)
    while (true) {
      news.unsafeClose()
      const claimed = claim([...turns.keys()].filter(mayHaveCalled), call)
      if (claimed instanceof CallRefused) return yield* claimed
      if (claimed) return claimed
      yield* news.await
    }
  })

  const enter = (callerId: string, tool: string, input: unknown): Call => {
    const call = { callerId, tool, input, news: Effect.unsafeMakeLatch(), hasTwin: false }
    for (const other of waiting)
      if (other.callerId === callerId && other.tool === tool && isDeepStrictEqual(other.input, input))
        call.hasTwin = other.hasTwin = true
    waiting.add(call)
    return call
  }

  const identify: Callers["identify"] = (callerId, tool, input) =>
    Effect.acquireUseRelease(
      Effect.sync(() => enter(callerId, tool, input)),
      awaitClaim,
      (call) => Effect.sync(() => waiting.delete(call))
    ).pipe(
      Effect.timeoutFail({
        duration: reportWait,
        onTimeout: () =>
          new CallRefused({
            message: "Nothing was done: no running conversation has reported this call. Say so in your answer."
          })
      })
    )

  return { watch, identify }
}
