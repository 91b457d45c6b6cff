/** What was said in a conversation outside any turn, kept so that the next prompt there makes sense. */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import { textWithForwards } from "../../../schema/inbound/Forward.js"
import { shortened } from "../../../schema/text/Plain.js"
import type { StateService } from "../../State.js"
import { days, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

const Remark = Schema.Struct({
  id: Schema.String,
  /** The platform's id for a person's message, by which an edit or a deletion finds it. */
  messageId: Schema.optional(Schema.String),
  /** Absent when the gateway itself posted it. */
  speaker: Schema.optional(Schema.String),
  speakerId: Schema.optional(Schema.String),
  text: Schema.String,
  /** It was said while the conversation was paused. */
  paused: Schema.optional(Schema.Boolean),
  /** Rises strictly within a conversation. */
  at: Schema.Number
})
export type Remark = typeof Remark.Type

/** What was said during a pause waits longer for the next turn, as long as a session does. */
const pausedKeptMs = days(30)

export const remarks = keyspace("recent", Schema.Array(Remark))
const seenUpTo = keyspace("seen", Schema.Number, { ttlMs: pausedKeptMs + days(8) })

const longestRemark = 2000

/** How many of the gateway's own posts are kept. */
export const postsKept = 5

/** How many of the messages of a pause are kept. */
export const pausedKept = 100

const sortOf = ({ speaker, paused }: Omit<Remark, "at">) =>
  paused ? "paused" : speaker === undefined ? "ours" : "theirs"

/** Stores a conversation's remarks, for a week. */
export const writeRemarks = (tx: Transaction, conversation: string, all: ReadonlyArray<Remark>): void => {
  const kept = all.filter(({ paused, at }) => !paused || tx.now - at < pausedKeptMs)
  const lastPaused = kept.findLast(({ paused }) => paused)
  tx.write(remarks, conversation, kept, Math.max(days(7), lastPaused ? lastPaused.at + pausedKeptMs - tx.now : 0))
}

/** What someone has said, as a remark. */
export const remarkOf = ({ id, message }: InboxRecord): Omit<Remark, "at"> => ({
  id,
  messageId: message.id,
  speaker: message.sender?.name ?? message.sender?.id ?? "someone",
  speakerId: message.sender?.id,
  text: textWithForwards(message)
})

/** Adds a remark, and keeps the last `limit` of its sort: people's, the gateway's, or those of a pause. */
export const remember = (
  tx: Transaction,
  conversation: string,
  remark: Omit<Remark, "at">,
  limit: number
): Effect.Effect<void, StoreError> =>
  Effect.map(tx.read(remarks, conversation), (known = []) => {
    if (known.some(({ id }) => id === remark.id)) return
    const at = Math.max(tx.now, (known.at(-1)?.at ?? 0) + 1)
    const isAlike = (other: Remark) => sortOf(other) === sortOf(remark)
    let surplus = known.filter(isAlike).length + 1 - limit
    const kept = known.filter((each) => !isAlike(each) || surplus-- <= 0)
    writeRemarks(tx, conversation, [...kept, { ...remark, text: shortened(remark.text, longestRemark), at }])
  })

/** Gives the remark of one message new text, if the message's speaker has written that. */
export const reviseRemark = (
  tx: Transaction,
  conversation: string,
  { messageId, speaker, text }: Omit<Remark, "at" | "id">
): Effect.Effect<void, StoreError> =>
  Effect.map(tx.read(remarks, conversation), (known = []) => {
    const old = known.find((each) => each.messageId === messageId && each.speaker === speaker)
    if (old)
      writeRemarks(tx, conversation, known.with(known.indexOf(old), { ...old, text: shortened(text, longestRemark) }))
  })

/** Forgets the remark of a deleted message. A deletion need not name its thread, so those of the chat are looked through. */
export const forgetRemark: (
  tx: Transaction,
  state: StateService,
  where: { readonly chat: string; readonly conversation: string },
  messageId: string
) => Effect.Effect<void, StoreError> = Effect.fnUntraced(function* (tx, state, { chat, conversation }, messageId) {
  const isIt = (remark: Remark) => remark.messageId === messageId
  const threads = conversation === chat ? yield* state.scan(remarks, `${chat}/`, 200) : []
  const [key] = threads.find(([, known]) => known.some(isIt)) ?? [conversation]
  const known = (yield* tx.read(remarks, key)) ?? []
  if (known.some(isIt))
    writeRemarks(
      tx,
      key,
      known.filter((remark) => !isIt(remark))
    )
})

/** What people have said in a conversation that was not meant for the agent. */
export const overheard = (
  state: StateService,
  conversation: string
): Effect.Effect<ReadonlyArray<Remark>, StoreError> =>
  Effect.map(state.read(remarks, conversation), (known = []) => known.filter(({ speaker }) => speaker !== undefined))

/** The remarks that a session has not been shown. */
export const unseenRemarks = (
  state: StateService,
  conversation: string,
  sessionKey: string
): Effect.Effect<ReadonlyArray<Remark>, StoreError> =>
  Effect.flatMap(state.read(remarks, conversation), (known) =>
    known === undefined
      ? Effect.succeed([])
      : Effect.map(state.read(seenUpTo, `${conversation} ${sessionKey}`), (seen = -1) =>
          known.filter(({ at }) => at > seen)
        )
  )

export const markSeen = (
  tx: Transaction,
  conversation: string,
  sessionKey: string,
  shown: ReadonlyArray<Remark>
): void => {
  const last = shown.at(-1)
  if (last !== undefined) tx.write(seenUpTo, `${conversation} ${sessionKey}`, last.at)
}
