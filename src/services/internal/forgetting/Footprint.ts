/** Finds all that belongs to a person, a chat or a channel. It only reads. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { isErased, withoutQuotes } from "../../../schema/forgetting/Erasure.js"
import type { ChannelSubject } from "../../../schema/forgetting/Subject.js"
import { type InboxRecord, isUnfinished } from "../../../schema/Inbox.js"
import { type DurableSendIntent, isSettled } from "../../../schema/Intent.js"
import { textWithForwards } from "../../../schema/inbound/Forward.js"
import { chatKey, homeOf, segment } from "../../../schema/Keys.js"
import { type ChannelMessage, idsOf, isRoomish, replyToId } from "../../../schema/Message.js"
import { personsSessions, withoutAgent } from "../../../schema/Route.js"
import type { StateService } from "../../State.js"
import { withFormerIds } from "../conversations/ChatMoves.js"
import { remarks } from "../conversations/Remarks.js"
import { reminderKeysOf } from "../conversations/StoredReminders.js"
import { storedSessions } from "../conversations/StoredSessions.js"
import { everything } from "../queue/Keyspace.js"
import { forEachPage } from "../queue/Pages.js"

/** A shorter text may well stand in an answer by chance. */
const shortestRepeat = 8

/** Whether a key is this path, or goes on from it. */
export const isUnder = (key: string, path: string): boolean =>
  key.startsWith(path) && /^[/ ]?$/.test(key.charAt(path.length))

/** What is known to be a subject's. It only grows, since records that have been erased no longer say whose they were. */
export class Footprint {
  readonly channel: string
  /** The people and the chats that are wholly the subject's. A person's are their direct chats. */
  readonly people = new Set<string>()
  readonly chats = new Set<string>()
  readonly records = new Set<string>()
  readonly intents = new Set<string>()
  readonly sessions = new Set<string>()
  /** Other people's records that quote the subject, and the answers to others that repeat what the subject said. */
  readonly quoting = new Set<string>()
  readonly repeating = new Set<string>()
  /** By `chatKey`: the ids of a person's messages there, and their texts. */
  readonly #said = new Map<string, { readonly ids: Set<string>; readonly texts: Set<string> }>()
  readonly #names = new Set<string>()

  constructor(readonly subject: ChannelSubject) {
    const { channel, person, chat } = subject
    this.channel = channel
    if (person !== undefined) this.people.add(person)
    // On most platforms a person's id is also the address of their direct chat.
    const own = chat ?? person
    if (own !== undefined) this.chats.add(own)
  }

  /** Whether a key begins with the channel, and goes on with one of these ids. */
  hasKey(key: string, ids: ReadonlySet<string>): boolean {
    if (!isUnder(key, this.channel)) return false
    return this.subject.all ?? [...ids].some((id) => isUnder(key, `${this.channel}/${segment(id)}`))
  }

  /** Whether a session's key shows that it is in one of the subject's chats, or is the person's own. */
  isOwnSession(key: string): boolean {
    const { person, name } = this.subject
    if (name !== undefined && key.startsWith(personsSessions(name))) return true
    const isPersonal =
      person !== undefined && isUnder(key, this.channel) && withoutAgent(key).endsWith(`/~${segment(person)}`)
    return isPersonal || this.hasKey(key, this.chats)
  }

  isIn({ channel, target }: Pick<ChannelMessage, "channel" | "target">): boolean {
    const { all, person } = this.subject
    return (
      channel === this.channel &&
      (all ?? (idsOf(target).some((id) => this.chats.has(id)) && !(person && isRoomish(target))))
    )
  }

  /** Whether one of the subject's turns has sent a message: as its answer, or beside that under a key made from its id. */
  hasSent({ turnId, idempotencyKey }: DurableSendIntent): boolean {
    if (turnId !== undefined) return this.records.has(turnId)
    const steps = idempotencyKey.split("/")
    return steps.some((_, last) => this.records.has(steps.slice(0, last + 1).join("/")))
  }

  noteWords(room: string, name: string | undefined, text: string, messageId?: string): void {
    const said = this.#said.get(room) ?? { ids: new Set<string>(), texts: new Set<string>() }
    this.#said.set(room, said)
    if (name) this.#names.add(name)
    if (messageId) said.ids.add(messageId)
    if (text.trim().length >= shortestRepeat) said.texts.add(text.trim())
  }

  repeats(room: string, text: string): boolean {
    for (const said of this.#said.get(room)?.texts ?? []) if (text.includes(said)) return true
    return false
  }

  /** Someone else's message without its quotes of the person. The same message if it has none. */
  unquoted(message: ChannelMessage): ChannelMessage {
    const { person } = this.subject
    if (person === undefined) return message
    const room = chatKey(this.channel, message.target)
    return withoutQuotes(
      message,
      ({ senderName = "", text }, isRepliedTo) =>
        senderName === person ||
        this.#names.has(senderName) ||
        (isRepliedTo && this.#said.get(room)?.ids.has(replyToId(message) ?? "") === true) ||
        this.repeats(room, text)
    )
  }
}

/** Learns a person's direct chats, and what they have said in rooms. */
const meetPerson = Effect.fnUntraced(function* (state: StateService, footprint: Footprint, person: string) {
  const { channel } = footprint
  const meet = ({ message }: InboxRecord) => {
    const { id, sender, target } = message
    if (sender?.id !== person) return
    if (!isRoomish(target)) footprint.chats.add(target.id)
    footprint.noteWords(chatKey(channel, target), sender.name, textWithForwards(message), id)
  }
  yield* forEachPage(state.inbox, { channel, search: person }, (page) => Effect.sync(() => page.forEach(meet)))
  for (const [conversation, known] of yield* state.scan(remarks, `${channel}/`, everything))
    for (const { speakerId, speaker, text } of known)
      if (speakerId === person) footprint.noteWords(homeOf(conversation), speaker, text)
})

/** Sessions outlast records, so they are looked at for themselves. */
const findSessions = Effect.fnUntraced(function* (state: StateService, footprint: Footprint) {
  for (const [key, session] of yield* state.scan(storedSessions, "", everything)) {
    const { channel, target, heard = [] } = session
    const isOwn = footprint.isOwnSession(key)
    if (
      isOwn ||
      footprint.isIn(session) ||
      heard.some((each) => each === footprint.channel || footprint.isOwnSession(each))
    )
      footprint.sessions.add(key)
    if (
      isOwn &&
      channel === footprint.channel &&
      (footprint.subject.all ?? (footprint.subject.person && !isRoomish(target)))
    )
      footprint.chats.add(target.id)
  }
})

export interface Visitor {
  readonly record: (record: InboxRecord) => void
  readonly intent: (intent: DurableSendIntent) => void
}

/** Adds to `footprint` all that the store has now, and shows the subject's own records to `visit`. */
export const survey: (state: StateService, footprint: Footprint, visit: Visitor) => Effect.Effect<void, StoreError> =
  Effect.fnUntraced(function* (state, footprint, visit) {
    const { channel, person, chat, all } = footprint.subject
    if (chat !== undefined)
      for (const id of idsOf(yield* withFormerIds(state, channel, { kind: "group", id: chat }))) footprint.chats.add(id)
    if (person !== undefined) yield* meetPerson(state, footprint, person)
    yield* findSessions(state, footprint)

    const lookAtRecord = (record: InboxRecord) => {
      const { id, message, sessionKey, writtenBy } = record
      if (isErased(record)) return
      if (!footprint.isIn(message) && ![message.sender?.id, writtenBy].some((each) => each && each === person)) {
        if (footprint.unquoted(message) !== message) footprint.quoting.add(id)
        return
      }
      footprint.records.add(id)
      // A shared session has heard only the messages that began a turn.
      if (sessionKey !== "" && (record.attempt > 0 || isUnfinished(record))) footprint.sessions.add(sessionKey)
      if (all) footprint.chats.add(message.target.id)
      if (all && message.sender) footprint.people.add(message.sender.id)
      visit.record(record)
    }
    yield* forEachPage(state.inbox, { channel }, (page) => Effect.sync(() => page.forEach(lookAtRecord)))

    const reminderKeys = person === undefined ? undefined : reminderKeysOf(channel, person)
    const lookAtIntent = (intent: DurableSendIntent) => {
      const { id, message, idempotencyKey } = intent
      if (isErased(intent)) return
      const isTheirReminder = reminderKeys !== undefined && idempotencyKey.startsWith(reminderKeys)
      if (footprint.isIn(message) || footprint.hasSent(intent) || isTheirReminder) {
        footprint.intents.add(id)
        visit.intent(intent)
      } else if (isSettled(intent) && footprint.repeats(chatKey(channel, message.target), message.body?.text ?? ""))
        footprint.repeating.add(id)
    }
    yield* forEachPage(state.outbox, { channel }, (page) => Effect.sync(() => page.forEach(lookAtIntent)))
  })
