/** Which of a session's waiting messages make one turn, and when that turn is due. */

import { parseAgentCommand } from "../../schema/Command.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { burstGapMs, continues, expectsMore } from "../../schema/inbound/Bursts.js"
import { isSameConversation } from "../../schema/Keys.js"
import type { OpenChannel } from "../../services/internal/channels/OpenChannels.js"
import type { Records } from "./Run.js"

const maxLengthOf = ({ adapter }: OpenChannel) => adapter.capabilities.text.maxLength

const fileCount = ({ message }: InboxRecord) => message.attachments?.length ?? 0

const mayJoin = (head: InboxRecord, record: InboxRecord) =>
  record.turnId === undefined &&
  !record.answerAs &&
  !head.answerAs &&
  // An agent takes a command only at the very start of a prompt, and all that follows it as its arguments.
  !(parseAgentCommand(head.message) ?? parseAgentCommand(record.message)) &&
  isSameConversation(record.message, head.message) &&
  record.message.sender?.id === head.message.sender?.id

/** The first of `waiting` that can be answered together with a turn's `records`. None of them overtakes another. */
export const joining = (
  records: Records,
  waiting: ReadonlyArray<InboxRecord>,
  channel: OpenChannel,
  { maxFiles, onlyBurst }: { readonly maxFiles: number; readonly onlyBurst: boolean }
): ReadonlyArray<InboxRecord> => {
  let files = records.reduce((sum, record) => sum + fileCount(record), 0)
  const end = waiting.findIndex((record, index) => {
    const previous = waiting[index - 1] ?? records.at(-1) ?? records[0]
    if (onlyBurst && !continues(previous, record, maxLengthOf(channel))) return true
    return !mayJoin(records[0], record) || (files += fileCount(record)) > maxFiles
  })
  return end === -1 ? waiting : waiting.slice(0, end)
}

/** The messages that make the next turn. A rerun has the same ones as the run before it. */
export const nextTurn = ([head, ...rest]: Records, channel: OpenChannel, maxFiles: number): Records => {
  if (rest.length === 0) return [head]
  if (head.turnId !== undefined) return [head, ...rest.filter(({ turnId }) => turnId === head.turnId)]
  return [
    head,
    ...joining([head], rest, channel, { maxFiles, onlyBurst: channel.settings.dispatchMode === "followup" })
  ]
}

/** A turn waits out the pause after a failed run, and a burst that may not have ended. */
export const dueAt = (records: Records, channel: OpenChannel): number => {
  const [head] = records
  const last = records.at(-1) ?? head
  const waitsForMore = head.turnId === undefined && expectsMore(last.message, maxLengthOf(channel))
  return Math.max(head.nextAttemptAt ?? 0, last.nextAttemptAt ?? 0, waitsForMore ? last.createdAt + burstGapMs : 0)
}
