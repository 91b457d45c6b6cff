/** Slash commands: how they are written, and whose they are. */

import type { ChannelMessage, MessageRelation } from "./Message.js"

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

export const sessionCommandNamed = (name: string): SessionCommandName | undefined =>
  sessionCommands.find((known) => known === name)

/** The session command that a record's message gives, if any. Only people give commands. */
export const sessionCommandIn = ({
  message: { body, mentioned, sender },
  answerAs
}: {
  readonly message: ChannelMessage
  readonly answerAs?: MessageRelation | undefined
}): { readonly name: SessionCommandName; readonly args: string } | undefined => {
  const command = body && !answerAs && !sender?.isBot ? parseCommand(body.text, mentioned) : undefined
  const name = command && sessionCommandNamed(command.name)
  return name && { name, args: command.args }
}

/** One line of a platform's command menu. The name has no slash. */
export interface MenuCommand {
  readonly name: string
  readonly description: string
}

const ownMenu: ReadonlyArray<MenuCommand & { readonly name: BuiltInName | SessionCommandName }> = [
  { name: "cancel", description: "Stop the answer that is being written" },
  { name: "clear", description: "Start a new session" },
  { name: "retry", description: "Answer my last message again" },
  { name: "approve", description: "Allow what the agent has asked to do" },
  { name: "deny", description: "Refuse what the agent has asked to do" },
  { name: "answer", description: "Answer the agent's question" },
  { name: "model", description: "Show or choose the model" },
  { name: "mode", description: "Show or choose what the agent may do without asking" },
  { name: "sessions", description: "List earlier sessions" },
  { name: "resume", description: "Go back to an earlier session" },
  { name: "reminders", description: "List or cancel my reminders" },
  { name: "timezone", description: "Show or set my time zone" },
  { name: "status", description: "What this session is doing" },
  { name: "usage", description: "What my messages have used" },
  { name: "who", description: "Who is answering" },
  { name: "help", description: "List the commands" }
]

/** The gateway's commands and then the host's, with each name once. */
export const commandMenu = (hosts: ReadonlyArray<MenuCommand>): ReadonlyArray<MenuCommand> => [
  ...ownMenu.filter((own) => !hosts.some(({ name }) => name === own.name)),
  ...hosts
    .filter((command, index) => hosts.findIndex(({ name }) => name === command.name) === index)
    .map(({ name, description }) => ({ name, description }))
]
