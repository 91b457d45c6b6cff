/** Runs the agent on a fiber of its own, and watches for whatever ends the turn first. */

import * as Cause from "effect/Cause"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as Predicate from "effect/Predicate"
import { type AgentError, describe, StoreError } from "../../schema/Failure.js"
import * as CleanUp from "../../services/CleanUp.js"
import { notices } from "../../services/receive/Notices.js"
import { insist } from "../../services/state/Retries.js"
import { converse } from "./Converse.js"
import * as Ending from "./Ending.js"
import type { Turn } from "./Turn.js"

const isAgentError = (error: unknown): error is AgentError => Predicate.isTagged(error, "AgentError")

const conclude = (turn: Turn, exit: Exit.Exit<void, AgentError | StoreError>): Effect.Effect<void, StoreError> => {
  if (!turn.isRunning) return Ending.acceptCancel(turn)
  if (exit._tag === "Success") return Ending.answered(turn)
  const error = Cause.squash(exit.cause)
  if (error instanceof StoreError && error.reason === "fenced") return error
  const reason = turn.route.channel.scrub(describe(error)).slice(0, 2000)
  if (isAgentError(error)) {
    const notice =
      error.reason === "missing_api_key" || error.reason === "model_login_expired"
        ? notices[error.reason]
        : notices.failed
    return Ending.failed(turn, reason, notice, error.reason === "session_died")
  }
  const { acted, attempt } = turn.head
  if (acted) return Ending.failed(turn, reason, notices.interrupted)
  if (attempt >= turn.services.limits.turnAttempts) return Ending.failed(turn, reason, notices.setAside)
  return Ending.postponed(turn, reason, 1000 * 2 ** (attempt - 1))
}

/**
 * Whether a person has written since the turn began, in a session where that steers it. The agent gets the prompt
 * first, or the new message would go on from words that it never heard.
 */
const isSteered = ({ route, lane, members, services, isPrompted }: Turn) =>
  isPrompted && route.channel.settings.dispatchMode === "steer"
    ? Effect.map(services.state.inbox.lane(lane.key, members.length + 16), (front) =>
        front.some(({ status, answerAs, message }) => status === "pending" && !answerAs && !message.sender?.isBot)
      )
    : Effect.succeed(false)

/** A session whose agent will not stop is not used again, so its late output can reach nothing. */
const stopAgent = (turn: Turn, agent: Fiber.RuntimeFiber<unknown, unknown>) => {
  const { state, alarms, limits } = turn.services
  return Effect.catchAll(
    // The agent is given the same grace by its own layer, and a little more here so that it can say so.
    alarms.within(limits.cancelGraceMs + 500, Fiber.interrupt(agent), () => "ignored"),
    () => state.transact((tx) => Ending.retireSession(tx, turn), { lease: turn.lane.lease, insist: true })
  )
}

const watch = Effect.fnUntraced(function* (turn: Turn, agent: Fiber.RuntimeFiber<void, AgentError | StoreError>) {
  const { lane } = turn
  let wakes = lane.wakes
  let shouldLook = lane.isStale
  while (true) {
    const exit = agent.unsafePoll()
    if (turn.halt) {
      yield* Ending.failed(turn, turn.halt.reason, turn.halt.notice)
    } else if (exit) {
      turn.isOver = true
      return yield* conclude(turn, exit)
    } else if (turn.isLate) {
      turn.isOver = true
      yield* Ending.cancelled(turn, "timeout", notices.timeout)
    } else if (shouldLook) {
      wakes = lane.wakes
      yield* insist(turn.reload())
      for (const listener of turn.listeners ?? []) listener()
      shouldLook = lane.wakes !== wakes
      if (turn.isRunning && (!(yield* insist(isSteered(turn))) || agent.unsafePoll())) continue
      turn.isOver = true
      yield* turn.isRunning ? Ending.cancelled(turn, "steer") : Ending.acceptCancel(turn)
    } else {
      yield* lane.bell()
      shouldLook = lane.wakes !== wakes
      continue
    }
    return yield* Effect.asVoid(stopAgent(turn, agent))
  }
})

/** Interruption, as at shutdown, stops the agent and records nothing: the turn is then recovered like any other. */
export const supervise = (turn: Turn): Effect.Effect<void, StoreError> =>
  CleanUp.ensuring(() => {
    const { alarms, crew } = turn.services
    const agent = crew.fork(converse(turn))
    if (!agent.unsafePoll()) agent.addObserver(() => turn.isOver || turn.lane.ring())
    const callOff = alarms.set(Duration.toMillis(turn.route.channel.settings.turnTimeout), () => {
      turn.isLate = true
      turn.lane.ring()
    })
    const cleanUp = (hasEnded: boolean) => {
      callOff()
      if (hasEnded) return
      turn.isOver = true
      turn.answer.stop()
      if (turn.isRunning && turn.sessionId !== undefined)
        turn.publish({ type: "failed", error: "The gateway stopped during the turn" })
      agent.unsafeInterruptAsFork(FiberId.none)
    }
    return [watch(turn, agent), cleanUp]
  })
