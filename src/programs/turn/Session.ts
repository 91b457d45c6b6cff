/** Works one session's queue: picks the next turn's messages, recovers a turn that was cut short, and runs it. */

import * as Effect from "effect/Effect"
import type { ChannelSettings } from "../../schema/Config.js"
import type { StoreError } from "../../schema/Failure.js"
import { begun, type InboxRecord } from "../../schema/Inbox.js"
import { conversationKey } from "../../schema/Keys.js"
import * as Eager from "../../services/Eager.js"
import type { Lane } from "../../services/Lane.js"
import { notices } from "../../services/receive/Notices.js"
import type { Route } from "../../services/send/Route.js"
import { insist } from "../../services/state/Retries.js"
import { abandon, withdrawPreview } from "./Ending.js"
import type { Slots } from "./Slots.js"
import { supervise } from "./Supervise.js"
import { type Members, Turn, type TurnServices } from "./Turn.js"

/** The photos of an album arrive as messages of their own, moments apart. */
const albumGapMs = 1000

const addressKey = ({ channel, message }: InboxRecord) =>
  `${conversationKey(channel, message.target)} ${message.sender?.id}`

const fileCount = ({ message }: InboxRecord) => message.attachments?.length ?? 0

/** The messages that make the next turn. A rerun has the same ones as the run before it. */
export const nextMembers = (
  [head, ...rest]: Members,
  mode: ChannelSettings["dispatchMode"],
  maxFiles: number
): Members => {
  if (rest.length === 0) return [head]
  if (head.turnId !== undefined) return [head, ...rest.filter(({ turnId }) => turnId === head.turnId)]
  const joins = (record: InboxRecord) =>
    record.turnId === undefined &&
    !record.answerAs &&
    !head.answerAs &&
    addressKey(record) === addressKey(head) &&
    (mode !== "followup" || (head.message.albumId !== undefined && record.message.albumId === head.message.albumId))
  let files = fileCount(head)
  const end = rest.findIndex((record) => !joins(record) || (files += fileCount(record)) > maxFiles)
  return [head, ...(end === -1 ? rest : rest.slice(0, end))]
}

/** Counts the attempt. Undefined if a command has changed one of the records since they were read. */
const begin = ({ state, inbox }: TurnServices, lane: Lane, [head, ...rest]: Members) =>
  state.transact(
    (tx) =>
      Effect.sync((): Members | undefined => {
        const put = (record: InboxRecord) => inbox.update(tx, begun(record, head.id, tx.now), record)
        return tx.isRerun ? undefined : [put(head), ...rest.map(put)]
      }),
    { lease: lane.lease, insist: true }
  )

/** Ends a turn that a crash cut short, and that must not run again. */
const setAside = Effect.fnUntraced(function* (turn: Turn) {
  const { id, acted, attempt } = turn.head
  const reason = acted ? "The turn was interrupted after it had acted" : `The process ended in each of ${attempt} runs`
  yield* insist(turn.answer.draft.resume())
  const isSetAside = yield* abandon(turn, { status: "failed", reason }, acted ? notices.interrupted : notices.setAside)
  yield* isSetAside ? Effect.logWarning(`The turn ${id} is not run again: ${reason}`) : withdrawPreview(turn)
})

/** True if the turn has its answer, or stayed silent. */
const runTurn = (turn: Turn): Effect.Effect<boolean, StoreError> => {
  const run =
    turn.head.attempt > 1 ? Effect.zipRight(insist(turn.answer.draft.resume()), supervise(turn)) : supervise(turn)
  return Eager.map(run, () => turn.head.status === "answered" || turn.head.status === "silent")
}

/** Returns how many records at the front it has finished with. */
export const workSession = (
  services: TurnServices,
  slots: Slots,
  lane: Lane,
  route: Route,
  front: Members,
  isClaimed: boolean
): Effect.Effect<number, StoreError> => {
  const { dispatchMode } = route.channel.settings
  const { turnAttempts } = services.limits
  const members = nextMembers(front, dispatchMode, services.limits.attachments)
  const [head] = members
  const last = members.at(-1) ?? head
  const wasCutShort = !isClaimed && head.status === "running"
  if (wasCutShort && (head.acted || head.attempt >= turnAttempts))
    return Effect.as(setAside(new Turn(services, lane, route, members)), 0)

  const albumDue = head.turnId === undefined && last.message.albumId ? last.createdAt + albumGapMs : 0
  const wait = isClaimed ? 0 : Math.max(head.nextAttemptAt ?? 0, albumDue) - services.alarms.now()
  if (wait > 0) return Effect.as(lane.rest(Math.min(wait, 60_000)), 0)

  const run = Effect.flatMap(isClaimed ? Effect.succeed(members) : begin(services, lane, members), (claimed) =>
    claimed ? runTurn(new Turn(services, lane, route, claimed)) : Effect.succeed(false)
  )
  const isSuspect = wasCutShort && head.attempt === turnAttempts - 1
  return Eager.map(isSuspect ? slots.runAlone(run) : slots.run(run, isClaimed), (isDone) => {
    const isPrefix = members.every((record, index) => record === front[index])
    // What came meanwhile may belong with what was already read, so then the lane is read again.
    const mayJoin = lane.isStale && (dispatchMode !== "followup" || front[members.length]?.message.albumId)
    return isDone && isPrefix && !mayJoin ? members.length : 0
  })
}
