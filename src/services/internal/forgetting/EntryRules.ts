/** Finds a subject's part of the small stored values, in every keyspace that there is. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { homeOf } from "../../../schema/Keys.js"
import { type KeyspaceName, type KeyspaceOwner, keyspaceOwners, type MixedKeyspace } from "../../../schema/Keyspaces.js"
import type { Agenda, Reminder } from "../../../schema/scheduling/Reminder.js"
import type { StateService } from "../../State.js"
import type { EntryRow } from "../../Store.js"
import { type Remark, remarks, writeRemarks } from "../conversations/Remarks.js"
import { agendas, changeAgenda, emptyAgenda } from "../conversations/StoredReminders.js"
import { questions } from "../questions/StoredQuestions.js"
import { entryValue, everything, type Keyspace, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { dropLink, links } from "../send/FileLinks.js"
import { type Footprint, isUnder } from "./Footprint.js"

/** An entry of which some or all is to be erased. */
export interface FoundEntry {
  readonly space: string
  readonly key: string
  /** What an export shows of it. Undefined for a credential, and for what may be someone else's. */
  readonly shown: unknown
  /** The messages in it that have no record of their own, by the ids that their records would have. */
  readonly unrecorded?: ReadonlyArray<string>
  readonly erase: (tx: Transaction) => Effect.Effect<void, StoreError>
}

export interface Search {
  readonly state: StateService
  readonly footprint: Footprint
  /** All of a channel is being erased, and it does not run any more. */
  readonly isChannelGone: boolean
}

type Rule = (search: Search) => Effect.Effect<ReadonlyArray<FoundEntry>, StoreError>

/** A removal has no revision, so a rival that had read the entry could write it back. An expired one stops that rival. */
const whole = <A>(space: Keyspace<A>, key: string, shown: unknown): FoundEntry => ({
  space: space.name,
  key,
  shown: space.secret ? undefined : shown,
  erase: (tx) => Effect.sync(() => tx.write({ ...space, decode: () => null }, key, null, -1))
})

const each =
  <A>(space: Keyspace<A>, find: (key: string, value: A, search: Search) => FoundEntry | false): Rule =>
  (search) =>
    Effect.map(search.state.scan(space, "", everything), (entries) =>
      entries.flatMap(([key, value]) => find(key, value, search) || [])
    )

const ownsKey: Record<Exclude<KeyspaceOwner, "nobody" | "mixed">, (key: string, search: Search) => boolean> = {
  connection: (key, { footprint, isChannelGone }) => isChannelGone && isUnder(key, footprint.channel),
  chat: (key, { footprint }) => footprint.hasKey(key, footprint.chats),
  person: (key, { footprint }) => footprint.hasKey(key, footprint.people),
  session: (key, { footprint }) => footprint.sessions.has(key) || footprint.isOwnSession(key),
  session_in_chat: (key, { footprint }) => footprint.isOwnSession(key)
}

const chatOfValue = Schema.decodeOption(Schema.parseJson(Schema.Struct({ chatId: Schema.String })))

/** What an adapter keeps for ever is a key or a safeguard, such as that a room is encrypted. It goes with its channel. */
const adapterRule =
  (space: Keyspace<string>): Rule =>
  ({ state, footprint, isChannelGone }) => {
    const prefix = { space: space.name, secret: space.secret, key: `${footprint.channel}/` }
    const isTheirs = (key: string, value: string) => {
      const steps = key.slice(prefix.key.length).split(/[/ ]/)
      const chatId = Option.getOrUndefined(chatOfValue(value))?.chatId ?? ""
      const ids = [chatId, ...steps.flatMap((step) => [step, step.slice(step.indexOf(":") + 1)])]
      return ids.some((id) => footprint.chats.has(id) || footprint.people.has(id))
    }
    const look = (row: EntryRow) =>
      Effect.map(entryValue(space, row, 0), (value = "") =>
        isChannelGone || (row.expiresAt !== undefined && isTheirs(row.key, value)) ? [whole(space, row.key, value)] : []
      )
    return state.store.entries(prefix, 0, everything).pipe(
      Effect.flatMap(Effect.forEach(look)),
      Effect.map((found) => found.flat())
    )
  }

const remarksRule = each(remarks, (key, known, { footprint }) => {
  if (!isUnder(key, footprint.channel)) return false
  const isWhole = footprint.hasKey(key, footprint.chats)
  const isTheirs = ({ id, speakerId = "" }: Remark) =>
    isWhole || footprint.people.has(speakerId) || footprint.intents.has(id)
  // Earlier releases kept only a speaker's name, so such a remark may be anybody's.
  const mayBeTheirs = (remark: Remark) =>
    isTheirs(remark) ||
    footprint.repeats(homeOf(key), remark.text) ||
    (footprint.people.size > 0 && remark.speaker !== undefined && remark.speakerId === undefined)
  if (!isWhole && !known.some(mayBeTheirs)) return false
  const theirs = known.filter(isTheirs)
  const eraseSome = (tx: Transaction) =>
    Effect.map(tx.read(remarks, key), (latest = []) =>
      writeRemarks(
        tx,
        key,
        latest.filter((remark) => !mayBeTheirs(remark))
      )
    )
  return {
    ...whole(remarks, key, theirs.length > 0 ? theirs : undefined),
    unrecorded: theirs.flatMap(({ id, speaker }) => (speaker === undefined ? [] : [id])),
    ...(!isWhole && { erase: eraseSome })
  }
})

const questionsRule = each(questions, (key, question, { footprint }) => {
  const { channel, asker, answeredBy, posts } = question
  const hasAnswered = channel === footprint.channel && footprint.people.has(answeredBy?.id ?? "")
  // The messages that show the outcome say who answered, and what.
  if (hasAnswered) for (const { intentId } of posts) footprint.repeating.add(`${intentId}/outcome`)
  const hasAsked = footprint.isIn(question) || (channel === footprint.channel && footprint.people.has(asker?.id ?? ""))
  return (hasAsked || hasAnswered) && whole(questions, key, question)
})

const linksRule = each(
  links,
  (key, link, { footprint }) =>
    footprint.intents.has(link.intentId ?? "") && {
      ...whole(links, key, link),
      erase: (tx) => Effect.sync(() => dropLink(tx, key))
    }
)

const agendasRule = each(agendas, (key, agenda, { footprint }) => {
  const isWhole = footprint.hasKey(key, footprint.people)
  const isTheirs = (reminder: Reminder) => isWhole || footprint.isIn(reminder)
  const reminders = agenda.reminders.filter(isTheirs)
  const without = (it: Agenda) =>
    isWhole ? emptyAgenda : { ...it, reminders: it.reminders.filter((r) => !isTheirs(r)) }
  return (
    (isWhole || reminders.length > 0) && {
      ...whole(agendas, key, isWhole ? agenda : { reminders }),
      erase: (tx) => changeAgenda(tx, key, without)
    }
  )
})

const mixedRules: Record<MixedKeyspace, ReadonlyArray<Rule>> = {
  adapter: [false, true].map((secret) => adapterRule(keyspace("adapter", Schema.String, { secret }))),
  agenda: [agendasRule],
  file_link: [linksRule],
  question: [questionsRule],
  recent: [remarksRule]
}

const rulesByKey = (name: KeyspaceName, owner: KeyspaceOwner): ReadonlyArray<Rule> => {
  if (owner === "nobody" || owner === "mixed") return []
  return [false, true].map((secret) => {
    const space = keyspace(name, Schema.Unknown, { secret })
    return each(space, (key, value, search) => {
      // A session that several people share is known by the words of whoever began it.
      const isShared = owner === "session" && !search.footprint.isOwnSession(key)
      return ownsKey[owner](key, search) && whole(space, key, isShared ? undefined : value)
    })
  })
}

const rules = [
  ...Record.toEntries(keyspaceOwners).flatMap(([name, owner]) => rulesByKey(name, owner)),
  ...Object.values(mixedRules).flat()
]

export const findEntries = (search: Search): Effect.Effect<ReadonlyArray<FoundEntry>, StoreError> =>
  Effect.map(
    Effect.forEach(rules, (rule) => rule(search)),
    (found) => found.flat()
  )
