/**
 * Tells which turn made an MCP call. An agent may share one MCP connection between all its sessions, so nothing in
 * the request can say. But each session reports its own tool calls, with their input, over ACP.
 */
import { isDeepStrictEqual } from "node:util"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { ToolWatcher, WatchedTurn } from "../../../layers/agents/acp/Turn.js"

/** The call does nothing. The message is for the agent. */
export class CallRefused extends Data.TaggedError("CallRefused")<{ readonly message: string }> {}

export interface Callers {
  readonly watch: ToolWatcher
  /** The one running turn that has reported a call with this input. Each report is good for one call. */
  readonly identify: (input: unknown) => Effect.Effect<WatchedTurn, CallRefused>
}

interface Report {
  input: unknown
  isOurs: boolean
  isSpent: boolean
}

/** A report travels on another pipe than its call, and waits for a commit. */
const reportWait = "10 seconds"

const maxReports = 1000

/** Some agents report an MCP call as `{ server, tool, arguments }`. */
const inputOf = (raw: unknown) => (Predicate.hasProperty(raw, "arguments") ? raw.arguments : raw)

/** Follows the calls to the tool that has this name. */
export const makeCallers = (tool: string): Callers => {
  const turns = new Map<WatchedTurn, Map<string, Report>>()
  const waiting = new Set<Effect.Latch>()

  const watch: ToolWatcher = (turn) =>
    Effect.acquireRelease(
      Effect.sync(() => {
        const reports = new Map<string, Report>()
        turns.set(turn, reports)
        return ({ toolCallId, title, status, rawInput }) => {
          const report = reports.get(toolCallId) ?? { input: undefined, isOurs: false, isSpent: false }
          reports.set(toolCallId, report)
          report.input = inputOf(rawInput) ?? report.input
          report.isOurs ||= title?.includes(tool) === true
          report.isSpent ||= status === "completed" || status === "failed"
          if (report.isSpent) report.input = undefined
          const [oldest] = reports.keys()
          if (oldest !== undefined && reports.size > maxReports) reports.delete(oldest)
          for (const latch of waiting) latch.unsafeOpen()
        }
      }),
      () => Effect.sync(() => turns.delete(turn))
    )

  const claim = (input: unknown, news: Effect.Latch): Effect.Effect<WatchedTurn, CallRefused> =>
    Effect.suspend(() => {
      const fits = (report: Report) => report.isOurs && !report.isSpent && isDeepStrictEqual(report.input, input)
      const [found, rival] = [...turns].flatMap(([turn, reports]) => {
        const report = [...reports.values()].find(fits)
        return report ? [{ turn, report }] : []
      })
      if (found === undefined) {
        news.unsafeClose()
        return Effect.zipRight(news.await, claim(input, news))
      }
      if (rival) {
        const message = "Nothing was sent: this call cannot be told apart from another. Word the text differently."
        return new CallRefused({ message })
      }
      found.report.isSpent = true
      return Effect.succeed(found.turn)
    })

  const identify: Callers["identify"] = (input) =>
    Effect.acquireUseRelease(
      Effect.tap(Effect.makeLatch(), (news) => void waiting.add(news)),
      (news) => claim(input, news),
      (news) => Effect.sync(() => waiting.delete(news))
    ).pipe(
      Effect.timeoutFail({
        duration: reportWait,
        onTimeout: () =>
          new CallRefused({
            message: "Nothing was sent: no running conversation has reported this call. Put the text in your answer."
          })
      })
    )

  return { watch, identify }
}
