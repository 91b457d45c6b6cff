/** Which conversations are paused, and what is said in them meanwhile. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { finished, type InboxRecord } from "../../../schema/Inbox.js"
import { chatKey, conversationKey } from "../../../schema/Keys.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { covers, Pause } from "../../../schema/Pause.js"
import { keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { pausedKept, remarkOf, remember } from "./Remarks.js"

/** By `chatKey`, so that one read tells a message of its chat's pause and of its thread's. */
export const pauses = keyspace("paused", Schema.Array(Pause))

export const isPaused = (
  reader: Pick<Transaction, "read">,
  { channel, target }: Pick<ChannelMessage, "channel" | "target">
): Effect.Effect<boolean, StoreError> =>
  Effect.map(reader.read(pauses, chatKey(channel, target)), (known = []) => known.some((it) => covers(it, target)))

/** The names of a message's files, which are all that the agent is told of them. */
export const withFileNames = (text: string, { attachments = [] }: ChannelMessage): string =>
  [text, ...attachments.map(({ name, kind, transcript }) => transcript ?? `(a file: ${name ?? kind})`)]
    .filter(Boolean)
    .join("\n")

/** Keeps a message for the agent to read afterwards, and gives its record as one that begins no turn. */
export const heardInPause = (tx: Transaction, record: InboxRecord): Effect.Effect<InboxRecord, StoreError> => {
  const { channel, message } = record
  const remark = remarkOf(record)
  const text = withFileNames(message.edited ? `(correcting an earlier message) ${remark.text}` : remark.text, message)
  return Effect.as(
    remember(tx, conversationKey(channel, message.target), { ...remark, text, paused: true }, pausedKept),
    finished({ ...record, paused: true }, { status: "silent" })
  )
}
