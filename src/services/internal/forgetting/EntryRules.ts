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
import { entryValue, type Keyspace, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { dropLink, links } from "../send/FileLinks.js"
import { everything, isUnder, type Reach } from "./Reach.js"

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
  readonly reach: Reach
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
  connection: (key, { reach, isChannelGone }) => isChannelGone && isUnder(key, reach.channel),
  chat: (key, { reach }) => reach.hasKey(key, reach.chats),
  person: (key, { reach }) => reach.hasKey(key, reach.people),
  session: (key, { reach }) => reach.sessions.has(key) || reach.isOwnSession(key),
  session_in_chat: (key, { reach }) => reach.isOwnSession(key)
}

const chatOfValue = Schema.decodeOption(Schema.parseJson(Schema.Struct({ chatId: Schema.String })))

/** What an adapter keeps for ever is a key or a safeguard, such as that a room is encrypted. It goes with its channel. */
const adapterRule =
  (space: Keyspace<string>): Rule =>
  ({ state, reach, isChannelGone }) => {
    const prefix = { space: space.name, secret: space.secret, key: `${reach.channel}/` }
    const isTheirs = (key: string, value: string) => {
      const steps = key.slice(prefix.key.length).split(/[/ ]/)
      const chatId = Option.getOrUndefined(chatOfValue(value))?.chatId ?? ""
      const ids = [chatId, ...steps.flatMap((step) => [step, step.slice(step.indexOf(":") + 1)])]
      return ids.some((id) => reach.chats.has(id) || reach.people.has(id))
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

const remarksRule = each(remarks, (key, known, { reach }) => {
  if (!isUnder(key, reach.channel)) return false
  const isWhole = reach.hasKey(key, reach.chats)
  const isTheirs = ({ id, speakerId = "" }: Remark) => isWhole || reach.people.has(speakerId) || reach.intents.has(id)
  // Earlier releases kept only a speaker's name, so such a remark may be anybody's.
  const mayBeTheirs = (remark: Remark) =>
    isTheirs(remark) ||
    reach.repeats(homeOf(key), remark.text) ||
    (reach.people.size > 0 && remark.speaker !== undefined && remark.speakerId === undefined)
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

const questionsRule = each(questions, (key, question, { reach }) => {
  const { channel, asker, answeredBy, posts } = question
  const hasAnswered = channel === reach.channel && reach.people.has(answeredBy?.id ?? "")
  // The messages that show the outcome say who answered, and what.
  if (hasAnswered) for (const { intentId } of posts) reach.repeating.add(`${intentId}/outcome`)
  const hasAsked = reach.isIn(question) || (channel === reach.channel && reach.people.has(asker?.id ?? ""))
  return (hasAsked || hasAnswered) && whole(questions, key, question)
})

const linksRule = each(
  links,
  (key, link, { reach }) =>
    reach.intents.has(link.intentId ?? "") && {
      ...whole(links, key, link),
      erase: (tx) => Effect.sync(() => dropLink(tx, key))
    }
)

const agendasRule = each(agendas, (key, agenda, { reach }) => {
  const isWhole = reach.hasKey(key, reach.people)
  const isTheirs = (reminder: Reminder) => isWhole || reach.isIn(reminder)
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
      const isShared = owner === "session" && !search.reach.isOwnSession(key)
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
