import { randomInt } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { keyIn } from "../../../schema/Keys.js"
import { type ChannelMessage, isRoomish, type MessageActor, MessageTarget } from "../../../schema/Message.js"
import { oneLine } from "../../../schema/text/Plain.js"
import type { StateService } from "../../State.js"
import { days, keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

export const PairingEntry = Schema.Struct({
  channel: Schema.String,
  userId: Schema.String,
  name: Schema.optional(Schema.String),
  status: Schema.Literal("requested", "approved"),
  code: Schema.String,
  at: Schema.Number
})
export type PairingEntry = typeof PairingEntry.Type

const requests = keyspace("pairing", PairingEntry, { ttlMs: minutes(60) })
const approved = keyspace("paired", PairingEntry)

/** Where a stranger was given their code, and so where they are welcomed. */
const directChats = keyspace(
  "pairing-chat",
  Schema.Struct({ id: Schema.String, accountId: Schema.optional(Schema.String), target: MessageTarget }),
  { ttlMs: minutes(60) }
)

const welcomePrefix = "paired:"

/** Whether this is the `/start` that the gateway gives on behalf of someone who has just been approved. */
export const isWelcome = ({ eventId }: ChannelMessage): boolean => eventId?.startsWith(welcomePrefix) === true

/** A code that is easy to read out: it has no 0, O, 1 or I. */
export const shortCode = (length: number): string =>
  Array.from({ length }, () => "ABCDEFGHJKLMNPQRSTUVWXYZ23456789".charAt(randomInt(32))).join("")

export interface Pairing {
  readonly isPaired: (channel: string, userId: string) => Effect.Effect<boolean, StoreError>
  /** The stranger's code, the same for an hour. Undefined if the channel has `limit` requests already. */
  readonly request: (
    message: ChannelMessage,
    sender: MessageActor,
    limit: number
  ) => Effect.Effect<string | undefined, StoreError>
  /** Open requests, then approved users. */
  readonly list: Effect.Effect<ReadonlyArray<PairingEntry>, StoreError>
  /** Undefined if no open request has this code. `welcome` gets a `/start` from the newcomer, if they wrote directly. */
  readonly approve: (
    code: string,
    welcome?: (tx: Transaction, start: ChannelMessage) => void
  ) => Effect.Effect<PairingEntry | undefined, StoreError>
  /** Ends a user's access, or their request. False if they had neither. */
  readonly revoke: (channel: string, userId: string) => Effect.Effect<boolean, StoreError>
}

/** Lets strangers ask for access, and operators grant it. It is read from the store each time, so it acts at once. */
export const pairingOf = (state: StateService): Pairing => ({
  isPaired: (channel, userId) =>
    Effect.map(state.read(approved, keyIn(channel, userId)), (entry) => entry !== undefined),
  request: ({ id, channel, accountId, target }, sender, limit) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        const known = yield* tx.read(requests, keyIn(channel, sender.id))
        if (!known && (yield* state.scan(requests, `${channel}/`, limit)).length >= limit) return undefined
        const isNewChat = !isRoomish(target) && !(known && (yield* tx.read(directChats, keyIn(channel, sender.id))))
        if (isNewChat) tx.write(directChats, keyIn(channel, sender.id), { id, accountId, target })
        if (known) return known.code
        const code = shortCode(8)
        const name = sender.name && oneLine(sender.name).slice(0, 100)
        tx.write(requests, keyIn(channel, sender.id), {
          channel,
          userId: sender.id,
          name,
          status: "requested",
          code,
          at: tx.now
        })
        return code
      })
    ),
  list: Effect.map(
    Effect.forEach([requests, approved], (space) => state.scan(space, "", 100_000)),
    (found) => found.flat().map(([, entry]) => entry)
  ),
  approve: (code, welcome) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        const found = (yield* state.scan(requests, "", 100_000)).find(
          ([, entry]) => entry.code === code.trim().toUpperCase()
        )
        if (found === undefined) return undefined
        const entry: PairingEntry = { ...found[1], status: "approved", at: tx.now }
        tx.remove(requests, found[0])
        tx.write(approved, found[0], entry)
        const chat = yield* tx.read(directChats, found[0])
        if (chat) {
          const { channel, userId: id, name } = entry
          const start = { channel, direction: "inbound", sender: { id, name }, body: { text: "/start" } } as const
          welcome?.(tx, { ...chat, ...start, eventId: `${welcomePrefix}${entry.code}:${tx.now}` })
        }
        return entry
      })
    ),
  revoke: (channel, userId) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        const key = keyIn(channel, userId)
        const known = (yield* tx.read(approved, key)) ?? (yield* tx.read(requests, key))
        if (known) for (const space of [approved, requests]) tx.remove(space, key)
        return known !== undefined
      })
    )
})

/** Turns approved users back into requests, which stay open for a week. */
export const suspendPairings = (
  state: StateService,
  entries: ReadonlyArray<PairingEntry>
): Effect.Effect<void, StoreError> =>
  state.transact((tx) =>
    Effect.sync(() => {
      for (const entry of entries) {
        const key = keyIn(entry.channel, entry.userId)
        tx.remove(approved, key)
        tx.write(requests, key, { ...entry, status: "requested", at: tx.now }, days(7))
      }
    })
  )
