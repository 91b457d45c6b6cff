/** Bounds what one person's commands can put ahead of everything else in their chat. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, isUnfinished } from "../../../schema/Inbox.js"
import { isSettled } from "../../../schema/Intent.js"
import { chatKey } from "../../../schema/Keys.js"
import type { StateService } from "../../State.js"
import { keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** How many commands of one person in one chat can be waiting for their replies. */
const mostWaiting = 10

/** By chat and sender: the records of their latest commands, oldest first. */
const latestCommands = keyspace("commands", Schema.Array(Schema.String), { ttlMs: minutes(10) })

const awaitsReply = Effect.fnUntraced(function* (state: StateService, id: string) {
  const record = yield* state.inbox.get(id)
  if (record === undefined || isUnfinished(record)) return record !== undefined
  const reply = record.intentId === undefined ? undefined : yield* state.outbox.get(record.intentId)
  return reply !== undefined && !isSettled(reply)
})

/** Counts a command that is to have a reply. False if too many of its sender's are waiting for theirs. */
export const countCommand: (
  tx: Transaction,
  state: StateService,
  record: InboxRecord
) => Effect.Effect<boolean, StoreError> = Effect.fnUntraced(function* (tx, state, { id, channel, message }) {
  const key = `${chatKey(channel, message.target)} ${hash("sha256", message.sender?.id ?? "", "base64url")}`
  const latest = (yield* tx.read(latestCommands, key)) ?? []
  const oldest = latest.at(-mostWaiting)
  if (oldest !== undefined && (yield* awaitsReply(state, oldest))) return false
  tx.write(latestCommands, key, [...latest, id].slice(-mostWaiting))
  return true
})
