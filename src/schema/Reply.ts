import type { InboxRecord } from "./Inbox.js"
import { type ChannelMessage, isRoomish, type MessageRelation, type OutboundMessage } from "./Message.js"

/** The id of the intent that answers a record. Previews, the final and a rerun all share it. */
export const answerId = (record: InboxRecord): string => `${record.id}/reply${record.retries ?? ""}`

/** How an answer relates to its question. In a room it points at the question; in a direct chat that is only noise. */
const replyRelation = (message: ChannelMessage): MessageRelation => ({
  kind: "reply",
  inboundMessageId: message.id,
  replyToId: isRoomish(message.target) ? message.id : undefined,
  threadId: message.target.threadId
})

/** Where whatever answers a record goes. The address was fixed when the question came in. */
export const addressOf = (
  record: InboxRecord,
  relation: MessageRelation = record.answerAs ?? replyRelation(record.message)
): Omit<OutboundMessage, "attachments"> => ({
  channel: record.channel,
  accountId: record.message.accountId,
  target: record.message.target,
  relation
})
