/** Puts a conversation together from what the store has of it: the inbox, the outbox, and talk that was overheard. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { HistoryEntry, HistoryOptions } from "../../../schema/History.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import type { DurableSendIntent } from "../../../schema/Intent.js"
import { isRecordOf, isWaiting } from "../../../schema/inbound/Edits.js"
import { textWithForwards } from "../../../schema/inbound/Forward.js"
import { conversationKey, isSameConversation } from "../../../schema/Keys.js"
import { type ChannelMessage, firstIdOf } from "../../../schema/Message.js"
import { nothingToRead } from "../../../schema/Unreadable.js"
import type { StateService } from "../../State.js"
import type { ListFilter } from "../../Store.js"
import type { QueueReader } from "../queue/Queue.js"
import { wasDeleted } from "../receive/HeardEvents.js"
import { overheard } from "./Remarks.js"
import { storedSessions } from "./StoredSessions.js"

const mostEntries = 100

/** The store has no index by conversation, so a search in a busy one ends after this many pages. */
const mostPages = 10

const filesOf = ({ attachments = [] }: ChannelMessage) => attachments.map(({ name, kind }) => name ?? kind)

/** The newest `limit` records that `isWanted` picks. */
const newest = Effect.fnUntraced(function* <A>(
  reader: QueueReader<A>,
  filter: Omit<ListFilter, "before" | "limit">,
  isWanted: (record: A) => boolean,
  limit: number
) {
  const found: Array<A> = []
  let before: number | undefined
  for (let pages = 0; pages < mostPages && found.length < limit && (pages === 0 || before !== undefined); pages++) {
    const page = yield* reader.list({ ...filter, before, limit: mostEntries })
    found.push(...page.items.filter(isWanted))
    before = page.next
  }
  return found.slice(0, limit)
})

/** A message that still waits is left out, since the agent will get it in a prompt. */
const wasSaid = (record: InboxRecord) =>
  record.kind !== "unscreened" &&
  !isWaiting(record) &&
  isRecordOf(record, record.message) &&
  nothingToRead(record.message) === undefined

/** The gateway's own notices and requests for approval can be about other people's conversations. */
const wasPosted = ({ receipt, replaces, message: { relation } }: DurableSendIntent) =>
  receipt !== undefined &&
  replaces === undefined &&
  !(relation?.kind === "system" && (relation.reason === "approval" || relation.reason === "error"))

/** The conversation of a turn, oldest first. It has nothing from before its session's last `/clear`. */
export const readHistory: (
  state: StateService,
  turn: InboxRecord,
  options?: HistoryOptions
) => Effect.Effect<ReadonlyArray<HistoryEntry>, StoreError> = Effect.fnUntraced(function* (state, turn, options) {
  const { channel, target } = turn.message
  const lane = conversationKey(channel, target)
  const limit = Math.min(mostEntries, Math.max(1, Math.floor(options?.limit ?? 20)))
  const { clearedAt = -1 } = (yield* state.read(storedSessions, turn.sessionKey)) ?? {}
  const isInRange = (at: number) => at > clearedAt && at < (options?.before ?? Number.POSITIVE_INFINITY)

  const isHeard = (record: InboxRecord) =>
    isSameConversation(record.message, turn.message) && isInRange(record.createdAt) && wasSaid(record)
  const records = yield* newest(state.inbox, { channel, search: firstIdOf(target) }, isHeard, limit)
  // A message that was corrected or retried has several records, and the newest one counts.
  const latest = Arr.dedupeWith(records, (a, b) => isRecordOf(a, b.message))
  const standing = yield* Effect.filter(latest, ({ message }) => wasDeleted(state, message), { negate: true })
  const said = standing.map(({ message, createdAt: at }) => {
    const speaker = message.sender?.name ?? message.sender?.id ?? "someone"
    return { id: message.id, speaker, text: textWithForwards(message), files: filesOf(message), at }
  })

  const talk = (yield* overheard(state, lane))
    .filter(({ at, messageId }) => isInRange(at) && !said.some(({ id }) => id === messageId))
    .map(({ messageId: id, speaker, text, at }) => ({ id, speaker, text, files: [], at }))

  const sentAt = ({ receipt }: DurableSendIntent) => receipt?.sentAt ?? 0
  const isShown = (intent: DurableSendIntent) =>
    wasPosted(intent) && intent.createdAt > clearedAt && isInRange(sentAt(intent))
  const posts = (yield* newest(state.outbox, { lane }, isShown, limit)).map((intent) => {
    const { message, receipt } = intent
    const text = message.body?.text ?? ""
    return {
      id: receipt?.primaryPlatformMessageId,
      speaker: undefined,
      text,
      files: filesOf(message),
      at: sentAt(intent)
    }
  })

  return [...talk, ...said.toReversed(), ...posts.toReversed()].sort((a, b) => a.at - b.at).slice(-limit)
})
