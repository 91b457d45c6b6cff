/** What the gateway itself says to people. */

import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { AgentError } from "../../../schema/Failure.js"
import { type InboxRecord, isFromPerson } from "../../../schema/Inbox.js"
import { newIntent } from "../../../schema/Intent.js"
import { conversationKey } from "../../../schema/Keys.js"
import { type GatewayFailureCode, gatewayFailureOrigin } from "../../../schema/Origin.js"
import { addressOf, answerId } from "../../../schema/Reply.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { operatorsChats } from "../questions/Approvers.js"
import { keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"
import type { OutboxService } from "../send/Outbox.js"
import type { Rendered } from "../send/Render.js"

export interface Notice {
  readonly text: string
  readonly code?: GatewayFailureCode
}

const failure = (text: string, code: GatewayFailureCode = "agent_failed_before_reply"): Notice => ({ text, code })

/** Short, and with nothing internal in them. Operators find the cause in the log and the inbox. */
export const notices = {
  failed: failure("Sorry, the agent failed before it could answer. Please try again."),
  interrupted: failure(
    "My work on your message was interrupted, and part of it may already be done. Ask again if you want me to go on."
  ),
  setAside: failure("I could not handle your message after several tries, and have set it aside."),
  notStored: failure("I could not save the result of my work, so I have not sent my answer. Please try again."),
  stopped: { text: "Cancelled." },
  timeout: failure("That took too long, so I stopped."),
  tooLarge: failure("The agent's answer grew too large to send, so I stopped it.")
} satisfies Record<string, Notice>

/** What people are told when the agent fails: the kind of cause, and the way out. */
export const agentFailures: Readonly<Record<AgentError["reason"], Notice>> = {
  failed: notices.failed,
  session_died: notices.failed,
  missing_api_key: failure("The agent has no API key for its model. An operator needs to set one.", "missing_api_key"),
  model_login_expired: failure(
    "The agent's login to its model has expired. An operator needs to renew it.",
    "model_login_expired"
  ),
  context_full: failure("This conversation no longer fits in the model's context. Send /clear to start a new one."),
  no_credit: failure("The account for the agent's model has run out of credit. An operator needs to add some."),
  rate_limited: failure("The agent's model is getting too many requests. Please try again in a minute."),
  model_unavailable: failure("The agent's model is overloaded or cannot be reached. Please try again later."),
  file_refused: failure("The model cannot read a file in this conversation. The next message starts a new session."),
  refused: failure("The model declined to answer that. Try putting it another way, or send /clear."),
  no_answer: failure("The agent finished without an answer. Please try again, or send /clear if it keeps happening."),
  misconfigured: failure(
    "The agent, or the model or mode that it is set to use, does not exist. An operator needs to fix that."
  )
}

/** By conversation and notice: who has been told it within the last minute. */
const recentNotices = keyspace("notified", Schema.Array(Schema.String), { ttlMs: minutes(1) })

/** How many people in one conversation are told the same thing in a minute, so that a flood gets no flood in return. */
const mostTold = 5

const recentOperatorNotices = keyspace("operators-notified", Schema.Null, { ttlMs: minutes(60) })

/** The key is stored, and the text has not passed the host's filters yet. */
const digestOf = (text: string) => hash("sha256", text, "base64url")

/** A notice in answer to a record. */
export const composeNoticeFor = (
  compose: ComposeNotice,
  record: InboxRecord,
  { text, code }: Notice
): Saying<Rendered | undefined> => {
  const address = addressOf(record, { kind: "system", reason: "error" })
  const origin = code && gatewayFailureOrigin(code)
  return compose({ ...address, body: { text, format: "plain" }, origin }, answerId(record))
}

/** The same, unless its sender has had that notice here within a minute. Hooks, schedules and bots count as one sender. */
export const noticeFor = (
  tx: Transaction,
  compose: ComposeNotice,
  record: InboxRecord,
  notice: Notice
): Saying<Rendered | undefined> => {
  const key = `${conversationKey(record.channel, record.message.target)} ${digestOf(notice.text.slice(0, 80))}`
  const who = (isFromPerson(record) && record.message.sender?.id) || ""
  return Effect.flatMap(tx.read(recentNotices, key), (told = []) => {
    if (told.includes(who) || told.length >= mostTold) return Effect.succeed(undefined)
    tx.write(recentNotices, key, [...told, who])
    return composeNoticeFor(compose, record, notice)
  })
}

/** Queues what the gateway says about a record, and returns the intent's id. */
export const postFor = (
  tx: Transaction,
  outbox: OutboxService,
  record: InboxRecord,
  rendered: Rendered | undefined
): string | undefined => {
  if (rendered === undefined) return undefined
  const open = newIntent(rendered.message, tx.now, { turnId: record.id })
  return outbox.add(tx, rendered, record.kind === "command" ? { ...open, answersCommand: true } : open).id
}

/** Says something about a record in each operator's direct chat, unless they have been told it within an hour. */
export const tellOperators: (
  using: {
    readonly tx: Transaction
    readonly compose: ComposeNotice
    readonly channel: OpenChannel
    readonly state: StateService
    readonly outbox: OutboxService
  },
  record: InboxRecord,
  text: string
) => Saying<void> = Effect.fnUntraced(function* ({ tx, compose, channel, state, outbox }, record, text) {
  const key = `${channel.name} ${digestOf(text)}`
  if (channel.settings.operators.length === 0 || (yield* tx.read(recentOperatorNotices, key)) !== undefined) return
  tx.write(recentOperatorNotices, key, null)
  for (const [index, target] of (yield* operatorsChats(state, channel)).entries()) {
    // With this reason it is not shown to the agent as a remark, which would let a stranger's name into a prompt.
    const address = { ...addressOf(record, { kind: "system", reason: "approval" }), target }
    const body = { text, format: "plain" } as const
    postFor(tx, outbox, record, yield* compose({ ...address, body }, `${record.id}/operator${index}`))
  }
})
