/** What can be wrong with a config's agents, routes and people. */
import * as Arr from "effect/Array"
import * as Predicate from "effect/Predicate"
import { unknownChannel } from "../../schema/Destination.js"
import { defaultAgent, type RouteRule, type RouteTable } from "../../schema/Route.js"
import { didYouMean } from "../../schema/Settings.js"
import type { ConfigFile } from "./ConfigFile.js"

const unknown = (what: string, name: string | undefined, known: ReadonlyArray<string>) =>
  name === undefined || known.includes(name)
    ? undefined
    : `no ${what} is named ${name}; ${didYouMean(name, known) ?? `there ${known.length > 0 ? `are ${known.join(", ")}` : "is none"}`}`

/** A name becomes part of a session's key and of a folder's name. */
const badAgentName = (name: string) => {
  if (name === defaultAgent) return "this name stands for the top-level agent; choose another"
  return /^[\p{L}\p{N}_-]{1,64}$/u.test(name)
    ? undefined
    : "a name has up to 64 letters, digits, dashes and underscores"
}

/** One line for each name that stands for nothing. `channelAgents` has the name that a channel gives as its agent. */
export const strayNames = (
  { agents, routes, people, schedules, hooks }: ConfigFile,
  channelAgents: Readonly<Record<string, string | undefined>>
): ReadonlyArray<string> => {
  const channels = Object.keys(channelAgents)
  const agent = (name: string | undefined) => unknown("agent", name, [defaultAgent, ...Object.keys(agents)])
  const ids = Object.entries(people).flatMap(([name, own]) =>
    Object.entries(own).map(([channel, id]) => ({ name, channel, id }))
  )
  const mistakes: ReadonlyArray<readonly [path: string, mistake: string | undefined]> = [
    ...Object.keys(agents).map((name) => [`agents.${name}`, badAgentName(name)] as const),
    ...channels.map((name) => [`channels.${name}.agent`, agent(channelAgents[name])] as const),
    ...Object.entries(schedules).map(([name, each]) => [`schedules.${name}.agent`, agent(each.agent)] as const),
    ...Object.entries(hooks).map(([name, each]) => [`hooks.${name}.agent`, agent(each.agent)] as const),
    ...routes.flatMap((rule, index) => [
      [`routes[${index}].agent`, agent(rule.agent)] as const,
      [`routes[${index}].person`, unknown("person", rule.person, Object.keys(people))] as const,
      [`routes[${index}].channel`, rule.channel && unknownChannel(rule.channel, channels)] as const,
      [
        `routes[${index}]`,
        !rule.channel && (rule.chat ?? rule.thread ?? rule.sender)
          ? "an id means something in one channel only, so add channel"
          : undefined
      ] as const
    ]),
    ...ids.map(({ name, channel, id }) => {
      const first = ids.find((other) => other.channel === channel && other.id === id)?.name
      return [
        `people.${name}.${channel}`,
        first === name ? unknownChannel(channel, channels) : `that id is ${first}'s too`
      ] as const
    })
  ]
  return mistakes.flatMap(([path, mistake]) => (mistake ? [`${path}: ${mistake}`] : []))
}

const conditions = ["channel", "chat", "thread", "sender", "person"] as const

const badCondition = (value: unknown) => {
  if (value === null) return "it is empty; give it a value or remove it (a value that starts with # needs quotes)"
  if (value === "*") return "leave this key out to match any"
  return Predicate.isString(value) && /,\s|^[\d,-]+,[\d-]+$/.test(value) ? "give each a route of its own" : undefined
}

/**
 * One line for each condition that would not match what its author meant. It reads the config as it was typed, since an
 * empty key later counts as left out, and its route would then take everybody's messages.
 */
export const badConditions = (document: unknown): ReadonlyArray<string> => {
  const routes = Predicate.isRecord(document) && Arr.isArray(document.routes) ? document.routes : []
  return routes.flatMap((rule, index) =>
    conditions.flatMap((key) => {
      const mistake = Predicate.hasProperty(rule, key) && badCondition(rule[key])
      return mistake ? [`routes[${index}].${key}: ${mistake}`] : []
    })
  )
}

/** Whether every message that matches `later` matches `earlier` too. */
const covers = (earlier: RouteRule, later: RouteRule) =>
  conditions.every((key) => earlier[key] === undefined || earlier[key] === later[key])

/** Why no message can take this route, if none can. */
export const whyNeverTaken = ({ routes, people }: RouteTable, rule: RouteRule, index: number): string | undefined => {
  const ids = rule.person === undefined ? undefined : people[rule.person]
  const personsId = rule.channel === undefined ? undefined : ids?.[rule.channel]
  if (ids && rule.channel !== undefined && (personsId === undefined || personsId !== (rule.sender ?? personsId)))
    return `${rule.person} has ${personsId === undefined ? "no" : "another"} id in ${rule.channel}`
  const person =
    rule.person ?? Object.keys(people).find((name) => rule.sender && people[name]?.[rule.channel ?? ""] === rule.sender)
  const before = Arr.take(routes, index).findIndex((each) =>
    covers(each, { ...rule, person, sender: rule.sender ?? personsId })
  )
  return before === -1 ? undefined : `routes[${before}] comes first, and matches all that it does`
}
