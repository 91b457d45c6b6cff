/** Works one session's queue: picks the next turn's messages, recovers a turn that was cut short, and runs it. */

import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import { begun, type InboxRecord, isFromPerson, takenUp } from "../../schema/Inbox.js"
import { afterRestart, type Beginning } from "../../schema/Journal.js"
import { storedBlocks } from "../../services/internal/live/Replay.js"
import type { Lane } from "../../services/internal/queue/Lane.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { needsReadmission } from "../../services/internal/receive/Readmission.js"
import type { Transport } from "../../services/internal/send/Transport.js"
import { inSpan } from "../../services/internal/telemetry/Spans.js"
import { storeEnd } from "./Ending.js"
import { dueAt, nextTurn } from "./Grouping.js"
import type { Lasting } from "./Lasting.js"
import { type Records, Run } from "./Run.js"
import type { RunServices } from "./RunServices.js"
import { supervise } from "./Supervise.js"
import type { TurnLimit } from "./TurnLimit.js"

/** Counts the attempt, or the restart. Undefined if a record or the channel has changed since it was read. */
const begin = (
  { state, inbox }: RunServices,
  lane: Lane,
  transport: Transport,
  records: Records,
  beginning: Beginning
) =>
  state.transact(
    Effect.fnUntraced(function* (tx): Effect.fn.Return<Records | undefined, StoreError> {
      if (transport.isRemoved || records.some((record) => needsReadmission(record, transport.channel))) return undefined
      for (const record of records)
        if ((yield* tx.latest(state.inbox, record.id, record))?.revision !== record.revision) return undefined
      const [head, ...rest] = records
      const put = (record: InboxRecord) =>
        inbox.update(tx, beginning === "prompt" ? begun(record, head.id, tx.now) : takenUp(record), record)
      return [put(head), ...rest.map(put)]
    }),
    { lease: lane.lease, waitForStore: true }
  )

/** Finds the preview and the blocks that an earlier run has left. */
const takeUpAnswer = Effect.fnUntraced(function* ({ services: { state }, answer }: Run) {
  const { id } = answer.preview.intent
  answer.preview.takeUp(yield* retryWhileUnavailable(state.outbox.get(id)))
  answer.follow(yield* retryWhileUnavailable(storedBlocks(state, id)))
})

const runTurn = (run: Run) => {
  const { id, channel, message, attempt, trace } = run.head
  return inSpan(
    "turn",
    run.followsAnother ? Effect.zipRight(takeUpAnswer(run), supervise(run)) : supervise(run),
    () => ({
      channel,
      chatId: message.target.id,
      parent: trace,
      attributes: { "postrider.turn_id": id, "postrider.attempt": attempt },
      outcomeOf: () => {
        const { status } = run.head
        const outcome =
          status === "answered" || status === "silent" ? "completed" : status === "cancelled" ? status : "failed"
        return { outcome, isError: outcome === "failed" }
      }
    })
  )
}

export interface SessionWork {
  readonly services: RunServices
  readonly turnLimit: TurnLimit
  readonly lasting: Lasting
  readonly lane: Lane
  readonly transport: Transport
}

/** Runs the turn at the front of a session. Returns how many records it has finished with, or 0 to have the lane read again. */
export const workSession: (work: SessionWork, front: Records, isClaimed: boolean) => Effect.Effect<number, StoreError> =
  Effect.fnUntraced(function* ({ services, turnLimit, lasting, lane, transport }, front, isClaimed) {
    const { limits, timers } = services
    const { channel } = transport
    const records = nextTurn(front, channel, limits.attachments)
    const [head] = records

    const agent = services.agentOf(head)
    if (lasting.hasLeft(agent)) return yield* Effect.as(lane.rest(60_000), 0)

    // A record that is found running was left so by a process that ended.
    const wasCutShort = !isClaimed && head.status === "running"
    const beginning = wasCutShort
      ? afterRestart(
          { ...head, isKept: agent.kept?.has(head.id) === true, canAsk: isFromPerson(head) },
          limits.turnAttempts
        )
      : "prompt"
    if (beginning === "set_aside") {
      const run = new Run(services, lane, transport, records, "ask")
      yield* takeUpAnswer(run)
      return yield* Effect.as(storeEnd(run, { _tag: "Abandoned", wasAsked: false }), 0)
    }

    const wait = isClaimed ? 0 : dueAt(records, channel) - timers.now()
    if (wait > 0) return yield* Effect.as(lane.rest(Math.min(wait, 60_000)), 0)

    const started = isClaimed
      ? Effect.succeed(records)
      : lane.restUntil(begin(services, lane, transport, records, beginning))
    const turn = Effect.flatMap(started, (running) => {
      const run = running && new Run(services, lane, transport, running, beginning)
      return run ? Effect.map(lasting.around(run, runTurn(run)), () => run.head.status) : Effect.succeed(undefined)
    })
    const isSuspect = wasCutShort && beginning === "prompt" && head.attempt === limits.turnAttempts - 1
    const status = yield* isSuspect
      ? turnLimit.runAlone(turn)
      : turnLimit.run(turn, [head.channel, head.message.sender?.id ?? ""], isClaimed)

    const wereAtFront = records.every((record, index) => record === front[index])
    // What came meanwhile may belong with what was already read, so then the lane is read again.
    const rest = lane.isStale ? front.slice(records.length) : []
    const mayJoin =
      Arr.isNonEmptyArray(rest) &&
      (channel.settings.dispatchMode !== "followup" ||
        nextTurn(rest, channel, limits.attachments).length === rest.length)
    return (status === "answered" || status === "silent") && wereAtFront && !mayJoin ? records.length : 0
  })
