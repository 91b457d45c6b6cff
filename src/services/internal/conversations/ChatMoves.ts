/** Chats that have gone on under a new id, as a Telegram group does when it becomes a supergroup. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { keyIn } from "../../../schema/Keys.js"
import { idsOf, isRoomish, type MessageTarget } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"
import { keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** By a chat's old id: its next one. */
const successors = keyspace("moved-to", Schema.String)

/** By a chat's new id: all that it had before, oldest first. */
const formerIds = keyspace("moved-from", Schema.Array(Schema.String))

/** A chat has one past and one successor, so that no room can take over the access or the sessions of another. */
export const noteMove: (
  tx: Transaction,
  channel: string,
  from: MessageTarget,
  toId: string
) => Effect.Effect<void, StoreError> = Effect.fnUntraced(function* (tx, channel, from, toId) {
  const [oldKey, newKey] = [keyIn(channel, from.id), keyIn(channel, toId)]
  const past = [...((yield* tx.read(formerIds, oldKey)) ?? []), from.id]
  const isTaken = (yield* tx.read(successors, oldKey)) ?? (yield* tx.read(formerIds, newKey))
  if (isTaken || past.includes(toId) || !isRoomish(from)) return
  tx.write(successors, oldKey, toId)
  tx.write(formerIds, newKey, past)
})

/** An address, with the ids that its chat has had before. */
export const withFormerIds = (
  reader: Pick<Transaction, "read">,
  channel: string,
  target: MessageTarget
): Effect.Effect<MessageTarget, StoreError> =>
  Effect.map(reader.read(formerIds, keyIn(channel, target.id)), (past) =>
    past ? { ...target, formerIds: past } : target
  )

/** Where a chat has gone, if it has moved. */
export const successorOf = (
  reader: Pick<Transaction, "read">,
  channel: string,
  target: MessageTarget
): Effect.Effect<MessageTarget | undefined, StoreError> =>
  Effect.map(reader.read(successors, keyIn(channel, target.id)), (id) =>
    id === undefined || idsOf(target).includes(id)
      ? undefined
      : { ...target, id, nativeChannelId: undefined, formerIds: idsOf(target).toReversed() }
  )

/** The address that a chat has now, however often it has moved. */
export const presentAddress = (
  state: StateService,
  channel: string,
  target: MessageTarget
): Effect.Effect<MessageTarget, StoreError> =>
  Effect.flatMap(successorOf(state, channel, target), (next) =>
    next ? presentAddress(state, channel, next) : Effect.succeed(target)
  )
