/** Which agent, session and person a message goes to. */
import * as Schema from "effect/Schema"
import { PlatformId, withDefault } from "./Config.js"
import { segment } from "./Keys.js"
import { type ChannelMessage, idsOf, isRoomish } from "./Message.js"

/** What is chosen for a message. With nothing in it, the message goes to its channel's agent, or else to the default. */
export interface Route {
  /** One of the named agents, or `default`. */
  readonly agent?: string | undefined
  /** It follows the channel's own instructions. */
  readonly instructions?: string | undefined
  /** A name for the sender that holds across channels. That person's direct chats can then share a session. */
  readonly person?: string | undefined
}

/** The part of a route that a record has beside its session key, which names the agent. */
export const RouteNote = Schema.Struct({
  instructions: Schema.optional(Schema.String),
  person: Schema.optional(Schema.String)
})
export type RouteNote = typeof RouteNote.Type

/** A message matches if it has all that the rule names. */
export const RouteRule = Schema.Struct({
  channel: Schema.optional(Schema.NonEmptyString),
  chat: Schema.optional(PlatformId),
  thread: Schema.optional(PlatformId),
  sender: Schema.optional(PlatformId),
  person: Schema.optional(Schema.NonEmptyString),
  agent: Schema.optional(Schema.NonEmptyString),
  instructions: Schema.optional(Schema.String)
})
export type RouteRule = typeof RouteRule.Type

export const RouteTable = Schema.Struct({
  routes: withDefault(Schema.Array(RouteRule), []),
  /** Each person's id in each channel. */
  people: withDefault(
    Schema.Record({ key: Schema.String, value: Schema.Record({ key: Schema.String, value: PlatformId }) }),
    {}
  )
})
export type RouteTable = typeof RouteTable.Type

/** The name by which a route means the agent that has no name of its own. */
export const defaultAgent = "default"

/** The name of the agent that is written out in a channel's own settings. */
export const agentOfChannel = (channel: string): string => `channels.${channel}`

/** A chat is also known by the ids that it had before, and a thread by its parent's. */
const matches = (rule: RouteRule, { channel, target, sender }: ChannelMessage, person: string | undefined) =>
  (rule.channel ?? channel) === channel &&
  (rule.chat === undefined || rule.chat === target.parentId || idsOf(target).includes(rule.chat)) &&
  (rule.thread ?? target.threadId) === target.threadId &&
  (rule.sender ?? sender?.id) === sender?.id &&
  (rule.person ?? person) === person

/** The first rule that matches wins. */
export const routeBy = ({ routes, people }: RouteTable): ((message: ChannelMessage) => Route) => {
  const names = new Map(
    Object.entries(people).flatMap(([name, ids]) =>
      Object.entries(ids).map(([channel, id]) => [`${channel} ${id}`, name])
    )
  )
  return (message) => {
    const person = message.sender && names.get(`${message.channel} ${message.sender.id}`)
    const rule = routes.find((each) => matches(each, message, person))
    return { agent: rule?.agent, instructions: rule?.instructions, person }
  }
}

const agentMark = "/~agent="

/** A session belongs to one agent, so its key names it. Whatever is queued in the session then reaches that agent. */
export const withAgent = (sessionKey: string, agent: string | undefined): string => {
  const plain = sessionKey.replaceAll(agentMark, "/%7e;agent=")
  return agent === undefined ? plain : `${plain}${agentMark}${agent}`
}

export const withoutAgent = (sessionKey: string): string => sessionKey.split(agentMark, 1).join()

/** Undefined for a session of its channel's agent. */
export const agentIn = (sessionKey: string): string | undefined => {
  const at = sessionKey.indexOf(agentMark)
  return at === -1 ? undefined : sessionKey.slice(at + agentMark.length)
}

/** The start of the keys of the sessions that a person's direct chats share. */
export const personsSessions = (person: string): string => `~people/${segment(person)}/`

/** One person's ids, in the channels where they have one. */
export type PersonsIds = ReadonlyArray<{ readonly channel: string; readonly id: string }>

export const idsIn = ({ people }: Pick<RouteTable, "people">, person: string): PersonsIds =>
  Object.entries((Object.hasOwn(people, person) && people[person]) || {}).map(([channel, id]) => ({ channel, id }))

export interface Place {
  /** The key that the message would have with no route. */
  readonly sessionKey: string
  /** The channel's memory namespace. */
  readonly namespace: string
  /** The channel has an agent that no other channel has. */
  readonly hasOwnAgent: boolean
}

/** A person's direct chats share a session if they reach the same agent in the same namespace. Rooms never join it. */
export const sessionKeyOf = ({ agent, person }: Route, { target }: ChannelMessage, place: Place): string => {
  if (agent === undefined && place.hasOwnAgent) return withAgent(place.sessionKey, undefined)
  if (person !== undefined && !isRoomish(target))
    return withAgent(personsSessions(person) + segment(place.namespace), agent ?? defaultAgent)
  return withAgent(place.sessionKey, agent === defaultAgent && !place.hasOwnAgent ? undefined : agent)
}
