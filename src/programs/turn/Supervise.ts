/** Runs the agent on a fiber of its own, waits for whatever ends the run first, and stores the outcome. */

import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { sessionCommandIn } from "../../schema/Command.js"
import type { StoreError } from "../../schema/Failure.js"
import { type InboxRecord, isFollowUp, isFromPerson } from "../../schema/Inbox.js"
import { burstSpanMs } from "../../schema/inbound/Bursts.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { stopFiber } from "../../services/internal/runtime/Background.js"
import { converse } from "./Converse.js"
import { retireSession, storeEnd, storeLateReports } from "./Ending.js"
import { joining } from "./Grouping.js"
import { askWhetherToGoOn } from "./questions/GoOn.js"
import type { Run } from "./Run.js"

/**
 * The time after which a person's message takes over from the run, if one does. The agent gets the prompt first, or the
 * new message would go on from words that it never heard. Whoever is asked whether to go on may write of something else.
 */
const steeredAfter = ({ transport, head, state, beginning, begunAt }: Run): number | undefined => {
  if (beginning === "ask") return begunAt
  return state._tag === "Prompted" && transport.channel.settings.dispatchMode === "steer" && !isFollowUp(head)
    ? -1
    : undefined
}

const isSteered = (run: Run) => {
  const after = steeredAfter(run)
  if (after === undefined) return Effect.succeed(false)
  const takesOver = (record: InboxRecord) =>
    record.status === "pending" &&
    (record.message.timestamp ?? record.createdAt) > after &&
    isFromPerson(record) &&
    !sessionCommandIn(record, run.transport.channel.settings)
  const front = run.services.state.inbox.lane(run.lane.key, run.records.length + 16)
  return Effect.map(retryWhileUnavailable(front), (records) => records.some(takesOver))
}

/**
 * Whether the rest of a burst has come just after its first part, such as a forward after its comment. The turn did not
 * wait for that, so it begins again, as long as the agent has done nothing yet. Undefined until the next message has come.
 */
const isCutOff = (run: Run): Effect.Effect<boolean | undefined, StoreError> => {
  const { head, records, answer, services, transport, lane } = run
  const isUntouched = !run.followsAnother && !head.acted && !head.journal && answer.isUntouched
  const isFresh = services.timers.now() <= run.begunAt + burstSpanMs
  if (!isUntouched || !isFresh || !isFromPerson(head)) return Effect.succeed(false)
  const rule = { maxFiles: services.limits.attachments, onlyBurst: true }
  return Effect.map(retryWhileUnavailable(services.state.inbox.lane(lane.key, records.length + 1)), (front) =>
    front.length > records.length ? joining(records, front.slice(-1), transport.channel, rule).length > 0 : undefined
  )
}

/** A turn that is taken up keeps its deadline, but has the time to hand in an answer that was finished meanwhile. */
const timeLeft = ({ transport, head, beginning, begunAt }: Run): number => {
  const allowed = Duration.toMillis(transport.channel.settings.turnTimeout)
  return beginning === "take_up" ? Math.max((head.startedAt ?? begunAt) + allowed - begunAt, 2000) : allowed
}

/** Waits until the run is over. Meanwhile it looks at each change to the session, which may be what ends it. */
const awaitEnd = Effect.fnUntraced(function* (run: Run) {
  const { lane } = run
  let changesSeen = lane.isStale ? -1 : lane.changes
  let wasCutOff: boolean | undefined
  while (run.state._tag !== "Over") {
    if (changesSeen === lane.changes) {
      yield* lane.nextSignal
      continue
    }
    changesSeen = lane.changes
    yield* run.reload()
    run.announceChange()
    if (!run.isRunning) run.end({ _tag: "Cancelled" })
    else if ((wasCutOff ??= yield* isCutOff(run))) run.end({ _tag: "CutOff" })
    else if (yield* isSteered(run)) run.end({ _tag: "Steered" })
  }
  return run.state.end
})

/** A session whose agent will not stop is not used again, so that its late output can reach nothing. */
const stopAgent = (run: Run, agent: Fiber.RuntimeFiber<unknown>) => {
  const { state, timers, limits } = run.services
  // The agent is given the same grace by its own layer, and a little more here so that it can say so.
  const stopped = timers.timeout(Fiber.await(agent), limits.cancelGraceMs + 500, () => "ignored")
  return Effect.catchAll(Effect.zipRight(Fiber.interruptFork(agent), stopped), () =>
    state.transact((tx) => retireSession(tx, run), { lease: run.lane.lease, waitForStore: true })
  )
}

/** At shutdown nothing is stored, so the turn is recovered like one that a crash cut short. The agent's finalizers still run. */
const leave = (run: Run, agent: Fiber.RuntimeFiber<unknown>) =>
  Effect.suspend(() => {
    run.end({ _tag: "Interrupted" })
    run.answer.stop()
    if (run.isRunning && run.sessionId !== undefined)
      run.events.publish({ type: "failed", error: "The gateway stopped during the turn" })
    return Effect.asVoid(stopFiber(agent, run.services.limits.cancelGraceMs))
  })

export const supervise = (run: Run): Effect.Effect<void, StoreError> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      // With `Effect.exit` the fiber does not fail, so Effect does not log an error that has yet to be scrubbed.
      const agent = yield* Effect.forkDaemon(
        Effect.exit(Effect.interruptible(run.beginning === "ask" ? askWhetherToGoOn(run) : converse(run)))
      )
      agent.addObserver((exit) => run.end({ _tag: "AgentStopped", exit: Exit.flatten(exit) }))
      const cancelTimer = run.services.timers.after(timeLeft(run), () => run.end({ _tag: "TimedOut" }))

      // The outcome is stored first, and only then is an agent that is still at work interrupted.
      const ending = Effect.flatMap(awaitEnd(run), (end): Effect.Effect<unknown, StoreError> => {
        if (end._tag === "Interrupted") return leave(run, agent)
        return end._tag === "AgentStopped"
          ? storeEnd(run, end)
          : Effect.zipRight(storeEnd(run, end), stopAgent(run, agent))
      })
      const exit = yield* Effect.exit(restore(ending))
      cancelTimer()
      if (Exit.isFailure(exit)) yield* leave(run, agent)
      yield* exit
      if (run.reports.hasNews && !run.isInterrupted) yield* restore(storeLateReports(run))
    })
  )
