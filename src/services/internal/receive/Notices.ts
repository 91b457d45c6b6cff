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
import { type PlainWord, phrase, type Wording } from "../../../schema/Words.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { operatorsChats } from "../questions/Approvers.js"
import { keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"
import type { OutboxService } from "../send/Outbox.js"
import type { Rendered } from "../send/Render.js"

export interface Notice {
  readonly word: PlainWord
  readonly code?: GatewayFailureCode
}

/** A notice as one channel says it. */
export interface WordedNotice {
  readonly text: string
  readonly code?: GatewayFailureCode | undefined
}

export const worded = (wording: Wording, { word, code }: Notice): WordedNotice => ({
  text: phrase(wording, word),
  code
})

const failure = (word: PlainWord, code: GatewayFailureCode = "agent_failed_before_reply"): Notice => ({ word, code })

/** Short, and with nothing internal in them. Operators find the cause in the log and the inbox. */
export const notices = {
  failed: failure("failed"),
  interrupted: failure("interrupted"),
  setAside: failure("setAside"),
  notStored: failure("notStored"),
  stopped: { word: "cancelled" },
  timeout: failure("timedOut"),
  tooLarge: failure("answerTooLarge")
} satisfies Record<string, Notice>

/** What people are told when the agent fails: the kind of cause, and the way out. */
export const agentFailures: Readonly<Record<AgentError["reason"], Notice>> = {
  failed: notices.failed,
  session_died: notices.failed,
  missing_api_key: failure("noApiKey", "missing_api_key"),
  model_login_expired: failure("loginExpired", "model_login_expired"),
  context_full: failure("contextFull"),
  no_credit: failure("noCredit"),
  rate_limited: failure("rateLimited"),
  model_unavailable: failure("modelUnavailable"),
  file_refused: failure("fileRefused"),
  refused: failure("modelRefused"),
  no_answer: failure("noAnswer"),
  misconfigured: failure("misconfigured")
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
  { text, code }: WordedNotice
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
  notice: WordedNotice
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
