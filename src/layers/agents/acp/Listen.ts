/** Passes a stretch of the agent's work on to a turn, from its start, and the people's answers back to the agent. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { AgentError } from "../../../schema/Failure.js"
import type { Prompt } from "../../../schema/Prompt.js"
import { isActing } from "../../../schema/ToolKind.js"
import { phrase } from "../../../schema/Words.js"
import type { TurnService } from "../../../services/Turn.js"
import { type AnswerRules, makeAnswer } from "./Answer.js"
import { makeAsides } from "./Asides.js"
import type { Caller } from "./Caller.js"
import type { Connection } from "./Connection.js"
import { stopWork } from "./Course.js"
import { elicit } from "./Elicitation.js"
import type { Heard, Reply } from "./Heard.js"
import type { ToolReport } from "./Incoming.js"
import { nameOf } from "./KnownAgents.js"
import { outcomeOf } from "./Outcome.js"
import { askPermission } from "./Permission.js"
import { makeReporter } from "./Reporter.js"
import type { SessionState } from "./SessionState.js"
import { canSteer, steer } from "./Steering.js"
import type { Uploads } from "./Uploads.js"
import type { Work } from "./Work.js"

export interface WatchedTurn {
  readonly prompt: Prompt
  readonly rules: AnswerRules
  readonly chat: Pick<TurnService, "react" | "history">
  readonly caller: Caller
  /** The tool calls that have asked for approval, and have not been given it. */
  readonly unapproved: ReadonlySet<string>
  /** The agent was at work before the turn was there, and may have made calls then. */
  readonly hasHeadStart?: boolean
}

/** Hears those of a turn's tool calls that could change something, each once it is stored. The scope ends with the turn. */
export type ToolWatcher = (turn: WatchedTurn) => Effect.Effect<(update: ToolReport) => void, never, Scope.Scope>

export interface TurnRules extends AnswerRules {
  readonly watchTools?: ToolWatcher | undefined
  /** Called for a session that cannot be trusted with another prompt. */
  readonly retire: () => void
  readonly uploads: Uploads
}

export interface AcpTurn {
  readonly connection: Connection
  readonly session: SessionState
  readonly prompt: Prompt
  readonly chat: Omit<TurnService, "id" | "address" | "step" | "addToCommit" | "takeMessages">
  readonly rules: TurnRules
}

/** A question waits beside the turn, since other tools go on meanwhile. It ends early if the agent withdraws it. */
const askBeside = <A>(request: Reply<A>, ask: Effect.Effect<A>) =>
  request.isAnswered()
    ? Effect.void
    : Effect.forkScoped(Effect.raceFirst(Effect.map(ask, request.respond), request.answered))

/** `begin` gives the work, which may be under way already. Interrupting this cancels it, and waits for it to stop. */
export const listen = (
  { connection, session, prompt, chat, rules }: AcpTurn,
  begin: () => Work,
  { hasHeadStart = true } = {}
): Effect.Effect<void, AgentError> =>
  Effect.gen(function* () {
    const asides = makeAsides(connection.known?.summaryHeadings)
    const reporter = yield* makeReporter(session, prompt, chat.emit)
    const answer = makeAnswer(reporter.report, rules, asides, prompt)

    // This runs last, so that it counts what a cancelled or failed turn has used too.
    yield* Effect.addFinalizer(() => {
      const usage = session.meter.take()
      return usage ? chat.emit({ type: "usage", usage, agent: nameOf(connection.about) }) : Effect.void
    })
    const work = yield* Effect.acquireRelease(Effect.sync(begin), (work) =>
      stopWork({ connection, session, work }, rules.retire)
    )
    const { unapproved, signs, kind } = work
    yield* Effect.forkScoped(connection.expectLife)
    if (chat.offerMessages && kind === "prompt" && canSteer(connection))
      yield* chat.offerMessages((more) => steer({ connection, session, work }, rules.uploads, more))
    const caller = connection.callers.get(session.id)
    // Acquired last, so that it ends at a cancel and not once the agent has stopped.
    const watcher =
      rules.watchTools && caller && (yield* rules.watchTools({ prompt, rules, chat, caller, unapproved, hasHeadStart }))

    const toolCall = (update: ToolReport) =>
      Effect.tap(answer.toolCall(update), (call) => {
        if (isActing(call)) watcher?.(update)
      })

    const handle = (heard: Heard): Effect.Effect<unknown, never, Scope.Scope> => {
      switch (heard.type) {
        case "content":
          return answer.content(heard.content, heard.messageId)
        case "tool_call":
          return toolCall(heard.update)
        case "plan":
          return reporter.report({
            type: "plan",
            steps: heard.entries.map(({ content, status }) => ({ text: content, status }))
          })
        case "elicitation":
          return askBeside(
            heard,
            elicit((question) => chat.ask({ ...question, id: heard.id }), heard.params, prompt)
          )
        case "permission": {
          const call = heard.params.toolCall
          const earlier = answer.reported(call.toolCallId)
          const onApproved = () => void unapproved.delete(call.toolCallId)
          const reports = earlier ? [earlier, call] : [call]
          return Effect.flatMap(toolCall(call), ({ title }) =>
            askBeside(heard, askPermission(chat, heard.params, { id: heard.id, title, reports, onApproved }))
          )
        }
        default:
          return Effect.void
      }
    }

    while (true) {
      const isOver = work.end !== undefined
      for (const heard of work.take()) yield* handle(heard)
      if (work.isFull && kind !== "follow_up")
        return yield* new AgentError({ reason: "failed", message: "The agent's output came too fast" })
      if (isOver) break
      yield* work.news
    }
    const stopReason = yield* work.end ?? Either.right(undefined)
    yield* answer.end(stopReason === "end_turn")
    if (work.isFull) yield* answer.note(phrase(prompt, "restIsLost"))
    signs.hasCompacted ||= asides.hasSummary()
    // Where nobody has asked anything, having no answer is no failure.
    const hasOutput = answer.hasOutput() || kind === "follow_up"
    const outcome = outcomeOf({ ...signs, stopReason, hasOutput, isCommand: kind === "command" }, prompt)
    if (outcome instanceof AgentError) return yield* outcome
    if (outcome !== undefined) yield* answer.note(outcome)
    if (!answer.endsInSilence()) yield* reporter.flush
  }).pipe(Effect.scoped)
