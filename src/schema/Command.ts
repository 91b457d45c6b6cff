/** Slash commands: how they are written, and whose they are. */

import type { ChannelMessage, MessageRelation } from "./Message.js"
import { phrase, type Wording } from "./Words.js"

export interface ParsedCommand {
  /** In lower case, without its slash. */
  readonly name: string
  readonly args: string
}

/** A text without the mention of the bot that opens it. Rooms need one. */
export const afterMention = (text: string, mentioned = false): string =>
  mentioned ? text.trimStart().replace(/^(@\S{1,100}|\S{1,100}:)\s+/, "") : text.trimStart()

/** Reads `/name arguments`. A leading mention of the bot is passed over. */
export const parseCommand = (text: string, mentioned = false): ParsedCommand | undefined => {
  if (!text.includes("/")) return undefined
  const start = afterMention(text, mentioned)
  const [whole, name] = /^\/([a-z][\w-]{0,31})(?:\s|$)/i.exec(start) ?? []
  return whole && name ? { name: name.toLowerCase(), args: start.slice(whole.length).trim() } : undefined
}

/** A message that could be one of an agent's own commands. Their names are freer than ours, as in `/plugin:review`. */
export const parseAgentCommand = ({ body, mentioned, sender }: ChannelMessage) => {
  const text = body?.text.includes("/") && !sender?.isBot ? afterMention(body.text, mentioned) : ""
  const [, name] = /^\/([^\s/]{1,100})(?:\s|$)/.exec(text) ?? []
  return name === undefined ? undefined : { name, text }
}

/** Agents' commands that change nothing but the session's own context. Any other is for those who may approve. */
const harmless: ReadonlyArray<string> = ["compact", "compress", "context", "cost", "stats", "summary", "about"]

export const isHarmlessAgentCommand = (name: string): boolean => harmless.includes(name)

/** The gateway's own messages and buttons name these, so a host's command cannot take their names. */
const reserved = ["cancel", "clear", "approve", "deny", "answer", "status", "who", "help"] as const

const builtIns = [...reserved, "start", "usage", "retry", "reminders", "timezone", "pause", "unpause"] as const

/** A built-in command takes effect in the commit that records it. */
export type BuiltInName = (typeof builtIns)[number]

const aliases = new Map<string, BuiltInName>([
  ["stop", "cancel"],
  ["new", "clear"],
  ["reset", "clear"]
])

/** The built-in command that goes by this name, if any does. */
export const builtInNamed = (name: string): BuiltInName | undefined =>
  aliases.get(name) ?? builtIns.find((known) => known === name)

export const isReserved = (name: string): boolean => reserved.some((known) => known === builtInNamed(name))

const sessionCommands = ["model", "mode", "sessions", "resume"] as const

/** A session command needs the agent, so it waits in the session's queue and runs as a turn. */
export type SessionCommandName = (typeof sessionCommands)[number]

const sessionCommandNamed = (name: string): SessionCommandName | undefined =>
  sessionCommands.find((known) => known === name)

/** The names of all the gateway's own commands, without their aliases. */
export const ownCommands = [...builtIns, ...sessionCommands] as const

/** The gateway's own command that goes by this name, if any does. */
export const ownCommandNamed = (name: string): BuiltInName | SessionCommandName | undefined =>
  builtInNamed(name) ?? sessionCommandNamed(name)

/** The part of a channel's settings that says which of them it has. */
export interface CommandSettings {
  readonly commands?: boolean | ReadonlyArray<string> | undefined
}

/** A question's buttons send these, so no channel is without them. */
const alwaysOn: ReadonlyArray<string> = ["approve", "deny", "answer"]

/** Whether a name or an alias is one of the gateway's own commands in a channel. */
export const isOn = ({ commands = true }: CommandSettings, name: string): boolean => {
  const own = ownCommandNamed(name)
  return (
    own !== undefined && (commands === true || alwaysOn.includes(own) || (commands !== false && commands.includes(own)))
  )
}

/** The session command that a record's message gives, if any. Only people give commands. */
export const sessionCommandIn = (
  {
    message: { body, mentioned, sender },
    answerAs
  }: {
    readonly message: ChannelMessage
    readonly answerAs?: MessageRelation | undefined
  },
  settings: CommandSettings
): { readonly name: SessionCommandName; readonly args: string } | undefined => {
  const command = body && !answerAs && !sender?.isBot ? parseCommand(body.text, mentioned) : undefined
  const name = command && isOn(settings, command.name) ? sessionCommandNamed(command.name) : undefined
  return command && name && { name, args: command.args }
}

/** One line of a platform's command menu. The name has no slash. */
export interface MenuCommand {
  readonly name: string
  readonly description: string
}

const ownMenu = {
  cancel: "aboutCancel",
  clear: "aboutClear",
  retry: "aboutRetry",
  approve: "aboutApprove",
  deny: "aboutDeny",
  answer: "aboutAnswer",
  model: "aboutModel",
  mode: "aboutMode",
  sessions: "aboutSessions",
  resume: "aboutResume",
  reminders: "aboutReminders",
  timezone: "aboutTimezone",
  status: "aboutStatus",
  usage: "aboutUsage",
  who: "aboutWho",
  help: "aboutHelp"
} as const

const asSentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1)

/** The gateway's commands that a channel has, and then the host's, with each name once. */
export const commandMenu = (
  hosts: ReadonlyArray<MenuCommand>,
  settings: CommandSettings & Wording
): ReadonlyArray<MenuCommand> => [
  ...Object.entries(ownMenu)
    .filter(([own]) => isOn(settings, own) && !hosts.some(({ name }) => name === own))
    .map(([name, word]) => ({ name, description: asSentence(phrase(settings, word)) })),
  ...hosts
    .filter((command, index) => hosts.findIndex(({ name }) => name === command.name) === index)
    .map(({ name, description }) => ({ name, description }))
]
