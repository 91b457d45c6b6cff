/** What the gateway itself says to people. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../schema/Failure.js"
import { answerId, type InboxRecord, replyRelation } from "../../schema/Inbox.js"
import { conversationKey } from "../../schema/Keys.js"
import type { MessageBody, MessageRelation, OutboundMessage } from "../../schema/Message.js"
import { type GatewayFailureCode, gatewayFailureOrigin } from "../../schema/Origin.js"
import type { Composed } from "../send/Compose.js"
import type { OutboxService } from "../send/Outbox.js"
import { defineSpace, minutes } from "../state/Space.js"
import type { Transaction } from "../state/Transaction.js"

export interface Notice {
  readonly text: string
  readonly code?: GatewayFailureCode
}

const failure = (text: string, code: GatewayFailureCode = "agent_failed_before_reply"): Notice => ({ text, code })

/** Short, and with nothing internal in them. Operators find the cause in the log and the inbox. */
export const notices = {
  failed: failure("Sorry, the agent failed before it could answer. Please try again."),
  missing_api_key: failure("The agent has no API key for its model. An operator needs to set one.", "missing_api_key"),
  model_login_expired: failure(
    "The agent's login to its model has expired. An operator needs to renew it.",
    "model_login_expired"
  ),
  interrupted: failure(
    "My work on your message was interrupted, and part of it may already be done. Ask again if you want me to go on."
  ),
  setAside: failure("I could not handle your message after several tries, and have set it aside."),
  timeout: failure("That took too long, so I stopped."),
  tooLarge: failure("The agent's answer grew too large to send, so I stopped it.")
} satisfies Record<string, Notice>

/** The address that was fixed when the question came in. */
export const addressOf = (
  record: InboxRecord,
  relation: MessageRelation = record.answerAs ?? replyRelation(record.message)
): Omit<OutboundMessage, "attachments"> => ({
  channel: record.channel,
  accountId: record.message.accountId,
  target: record.message.target,
  relation
})

export const composeReply = (outbox: OutboxService, record: InboxRecord, body: MessageBody): Effect.Effect<Composed> =>
  outbox.compose({ ...addressOf(record), body }, answerId(record))

const recentNotices = defineSpace("notice", Schema.Null, { ttlMs: minutes(1) })

/** A notice in answer to a record, unless its conversation has had the same one within a minute. */
export const composeNotice = (
  tx: Transaction,
  outbox: OutboxService,
  record: InboxRecord,
  { text, code }: Notice
): Effect.Effect<Composed | undefined, StoreError> => {
  const key = `${conversationKey(record.channel, record.message.target)} ${text.slice(0, 80)}`
  return Effect.flatMap(tx.read(recentNotices, key), (said) => {
    if (said !== undefined) return Effect.succeed(undefined)
    tx.write(recentNotices, key, null)
    const address = addressOf(record, { kind: "system", reason: "error" })
    return outbox.compose(
      { ...address, body: { text, format: "plain" }, origin: code && gatewayFailureOrigin(code) },
      answerId(record)
    )
  })
}
