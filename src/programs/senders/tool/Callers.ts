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
  readonly identify: (callerId: string, input: unknown) => Effect.Effect<WatchedTurn, CallRefused>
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

  /** The turn that made the call, or undefined if that cannot be said yet. Each report is good for one call. */
  const claim = (candidates: ReadonlyArray<WatchedTurn>, input: unknown): WatchedTurn | CallRefused | undefined => {
    // A turn that has reported a tool is stored as having acted, so a crash cannot make it post twice.
    const own = candidates.find((turn) => !turn.caller.isShared && turns.get(turn)?.size)
    if (own) return own
    const [found, rival] = candidates.flatMap((turn) => {
      const [, report] =
        [...(turns.get(turn) ?? [])].find(
          ([id, report]) =>
            report.isOurs && !report.isSpent && !turn.unapproved.has(id) && isDeepStrictEqual(report.input, input)
        ) ?? []
      return report ? [{ turn, report }] : []
    })
    if (rival) {
      const message = "Nothing was sent: this call cannot be told apart from another. Word the text differently."
      return new CallRefused({ message })
    }
    if (found) found.report.isSpent = true
    return found?.turn
  }

  const awaitClaim = Effect.fnUntraced(function* (callerId: string, input: unknown, news: Effect.Latch) {
    // A prompt that starts after the call cannot have made it, and may be in another chat.
    const running = new Set(turns.keys())
    const mayHaveCalled = (turn: WatchedTurn) => turn.caller.id === callerId && (running.has(turn) || turn.hasHeadStart)
    while (true) {
      news.unsafeClose()
      const claimed = claim([...turns.keys()].filter(mayHaveCalled), input)
      if (claimed instanceof CallRefused) return yield* claimed
      if (claimed) return claimed
      yield* news.await
    }
  })

  const identify: Callers["identify"] = (callerId, input) =>
    Effect.acquireUseRelease(
      Effect.tap(Effect.makeLatch(), (news) => void waiting.add(news)),
      (news) => awaitClaim(callerId, input, news),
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
