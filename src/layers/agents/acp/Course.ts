/** What ends a stretch of an agent's work: the answer to its prompt, a silence, or a cancel. */
import { setTimeout as delay } from "node:timers/promises"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { Limits } from "../../../services/Limits.js"
import type { Connection } from "./Connection.js"
import { dismiss } from "./Heard.js"
import { type SessionState, untilQuiet } from "./SessionState.js"
import type { Work } from "./Work.js"

/** A stretch of work, and where it goes on. */
export interface Course {
  readonly connection: Connection
  readonly session: SessionState
  readonly work: Work
}

/** Whatever comes after the end is for the next turn. */
const endWith = ({ connection, session, work }: Course, stopReason: Promise<Acp.StopReason | undefined>): void =>
  void stopReason
    .then(Either.right, async (error: unknown) => Either.left(await connection.explain(error)))
    .then((end) => {
      if (session.work === work) session.work = undefined
      connection.ledger?.noteEnd(work)
      work.finish(end)
    })

/** How long a turn listens on after its prompt has ended, since a last chunk may be written just after the answer. */
const lingerMs = 50
/** The same when nothing at all has come, and the turn would otherwise fail. */
const lingerEmptyMs = 500

/** The work ends when its prompt has been answered. `send` is told whether the agent has yet to react to it. */
export const endWithAnswer = (
  course: Course,
  send: (isUnanswered: () => boolean) => Promise<Acp.PromptResponse>
): void => {
  const { connection, session, work } = course
  const before = session.pieces
  const isUnanswered = () => session.pieces === before && !work.isCancelled
  const stopReason = send(isUnanswered).then(async (response) => {
    session.meter.addTokens(response, connection.known)
    await untilQuiet(session, isUnanswered() ? lingerEmptyMs : lingerMs)
    return response?.stopReason
  })
  endWith(course, stopReason)
}

const tickMs = 100

/** How long a silence ends a follow-up. If that was too soon, what comes later gets a turn of its own. */
const patienceMs = ({ isCancelled, openTools, owesWords }: Work): number => {
  if (isCancelled) return 300
  // A tool that runs in the background may never be reported as ended, and people's messages wait behind this turn.
  if (openTools.size > 0) return 60_000
  return owesWords ? 10_000 : 1500
}

/** The protocol does not say when work ends that the agent has begun. This goes by real time, as its pipes do. */
export const endWithSilence = (course: Course): void => {
  const { connection, session, work } = course
  const untilSilent = async () => {
    for (let quietMs = 0; quietMs < patienceMs(work) && connection.isOpen() && session.work === work; ) {
      const before = session.pieces
      await delay(tickMs)
      const isAsking = [...work.openRequests].some((request) => !request.isAnswered())
      quietMs = session.pieces === before && !isAsking ? quietMs + tickMs : 0
    }
    return connection.isOpen() ? "end_turn" : "cancelled"
  }
  endWith(course, untilSilent())
}

/** Cancels work that has not ended, and waits for that. `retire` is for a session in which it goes on all the same. */
export const stopWork: (course: Course, retire: () => void) => Effect.Effect<void> = Effect.fnUntraced(function* (
  { connection, session, work },
  retire
) {
  if (connection.ledger?.isHandedOver) return
  const mustCancel = work.end === undefined && !work.isCancelled
  work.isCancelled ||= mustCancel
  if (mustCancel) connection.agent.cancel(session.id)
  work.openRequests.forEach(dismiss)
  if (work.end !== undefined) return
  const { cancelGraceMs } = yield* Limits
  if (Option.isSome(yield* Effect.timeoutOption(Effect.interruptible(work.ended), cancelGraceMs))) return
  work.finish(Either.right("cancelled"))
  retire()
  yield* Effect.logWarning("The agent did not stop when it was cancelled, so its session is retired")
})
