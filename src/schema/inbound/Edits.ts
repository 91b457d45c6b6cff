/** The rules for a message that its sender changes or deletes. */
import type { InboxRecord } from "../Inbox.js"
import type { ChannelMessage } from "../Message.js"

/** An edit of a message that has no record counts as a new message for this long, so a forgotten mention can be added. */
const lateMentionMs = 15 * 60_000

/** The gateway passes on the words after `/deny` under the id of the turn's message, with an `eventId` that starts so. */
export const declinedPrefix = "declined:"

/** Whether a record holds what was written in this message of this chat. */
export const isRecordOf = ({ message, answerAs }: InboxRecord, { id, target }: Pick<ChannelMessage, "id" | "target">) =>
  message.id === id && message.target.id === target.id && !answerAs && !message.eventId?.startsWith(declinedPrefix)

/** Whether no turn has taken a record yet, so that the agent has heard nothing of it. */
export const isWaiting = ({ status, turnId, kind }: InboxRecord): boolean =>
  status === "pending" && turnId === undefined && (kind === "message" || kind === "unscreened")

/** A file's `ref` is left out, since some platforms sign it anew each time. */
const wordsOf = ({ body, forwarded = [], attachments = [] }: ChannelMessage) =>
  JSON.stringify([
    body?.text ?? "",
    forwarded.map(({ text }) => text),
    attachments.map(({ kind, name, size }) => [kind, name, size])
  ])

/**
 * Whether an edit says something new. Platforms also report a pin, a link's preview or a moderator's change as an edit.
 * `versions` are the message's records that have its content, newest first.
 */
export const isNews = (edit: ChannelMessage, versions: ReadonlyArray<InboxRecord>, now: number): boolean => {
  const latest = versions[0]?.message
  if (latest === undefined) return now - (edit.timestamp ?? now) <= lateMentionMs
  return latest.sender?.id === edit.sender?.id && wordsOf(latest) !== wordsOf(edit)
}

/** A waiting message with the content of its edit. It stays the same event, at the same address. */
export const withEdit = (waiting: ChannelMessage, edit: ChannelMessage): ChannelMessage => {
  const { body, attachments, forwarded, unreadable, raw, relation = waiting.relation } = edit
  return { ...waiting, body, attachments, forwarded, unreadable, raw, relation }
}
