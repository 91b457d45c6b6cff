/** Bounds what one person can put ahead of everything else in their chat. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { parseAgentCommand } from "../../../schema/Command.js"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, isFromPerson, isUnfinished } from "../../../schema/Inbox.js"
import { isSettled } from "../../../schema/Intent.js"
import { continues } from "../../../schema/inbound/Bursts.js"
import { chatKey } from "../../../schema/Keys.js"
import { isRoomish } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { days, keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** How many commands of one person in one chat can be waiting for their replies. */
const mostCommands = 10

/** By chat and sender: the records of their latest commands, oldest first. */
const latestCommands = keyspace("commands", Schema.Array(Schema.String), { ttlMs: minutes(10) })

/** The same for their messages that each get a turn. */
const latestTurns = keyspace("asked", Schema.Array(Schema.String), { ttlMs: days(1) })

const keyOf = ({ channel, message }: InboxRecord) =>
  `${chatKey(channel, message.target)} ${hash("sha256", message.sender?.id ?? "", "base64url")}`

const isDealtWith = Effect.fnUntraced(function* (state: StateService, id: string) {
  const record = yield* state.inbox.get(id)
  if (record === undefined || isUnfinished(record)) return record === undefined
  const reply = record.intentId === undefined ? undefined : yield* state.outbox.get(record.intentId)
  return reply === undefined || isSettled(reply)
})

/** Gives the record one of its sender's `most` places. False if each is held by a record that still waits for its reply. */
const takePlace = Effect.fnUntraced(function* (
  tx: Transaction,
  state: StateService,
  record: InboxRecord,
  places: typeof latestTurns,
  most: number
) {
  const held = ((yield* tx.read(places, keyOf(record))) ?? []).slice(-most)
  const freed = held.length < most ? Option.none() : yield* Effect.findFirst(held, (id) => isDealtWith(state, id))
  const kept = held.filter((id) => !Option.contains(freed, id))
  if (kept.length < most) tx.write(places, keyOf(record), [...kept, record.id])
  return kept.length < most
})

/** Counts a command that is to have a reply. False if too many of its sender's are waiting for theirs. */
export const countCommand = (
  tx: Transaction,
  state: StateService,
  record: InboxRecord
): Effect.Effect<boolean, StoreError> => takePlace(tx, state, record, latestCommands, mostCommands)

/** Whether a message gets a turn and an answer to itself, in a chat or a session where others wait behind those. */
export const holdsUpOthers = ({ settings }: OpenChannel, record: InboxRecord): boolean =>
  (isRoomish(record.message.target) || settings.sessionScope === "single") &&
  isFromPerson(record) &&
  (settings.dispatchMode === "followup" || parseAgentCommand(record.message) !== undefined)

/** Counts such a message. False if `most` of its sender's are waiting for their answers. A burst counts once. */
export const countTurn: (
  using: { readonly tx: Transaction; readonly state: StateService; readonly channel: OpenChannel },
  record: InboxRecord,
  most: number
) => Effect.Effect<boolean, StoreError> = Effect.fnUntraced(function* ({ tx, state, channel }, record, most) {
  const held = (yield* tx.read(latestTurns, keyOf(record))) ?? []
  const lastId = held.at(-1)
  const last = lastId === undefined ? undefined : yield* tx.latest(state.inbox, lastId, yield* state.inbox.get(lastId))
  if (last === undefined || !continues(last, record, channel.adapter.capabilities.text.maxLength))
    return yield* takePlace(tx, state, record, latestTurns, most)
  tx.write(latestTurns, keyOf(record), [...held.slice(0, -1), record.id])
  return true
})
