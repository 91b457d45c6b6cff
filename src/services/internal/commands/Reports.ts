/** The built-in commands that only tell something: `/start`, `/help`, `/who`, `/status` and `/usage`. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { builtInNamed, sessionCommandNamed } from "../../../schema/Command.js"
import type { StoreError } from "../../../schema/Failure.js"
import { agentIn } from "../../../schema/Route.js"
import type { SessionInfo } from "../../../schema/SessionInfo.js"
import { addUsage, type DailyUsage, dayOf } from "../../../schema/Usage.js"
import { usageText } from "../../../schema/UsageText.js"
import { ChannelIdentity } from "../../ChannelIdentity.js"
import { Commands } from "../../Commands.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { isPaused } from "../conversations/StoredPauses.js"
import { agentCommands, commandsKey, sessionStatus, storedSessions } from "../conversations/StoredSessions.js"
import { usageSince } from "../conversations/StoredUsage.js"
import { openQuestions } from "../questions/StoredQuestions.js"
import { days } from "../queue/Keyspace.js"
import { isWelcome } from "../receive/Pairing.js"
import type { BuiltInCommand, Invocation } from "./Invocation.js"

const help = {
  cancel: "/cancel (/stop): stop the answer that is being written",
  clear: "/clear (/new, /reset): start a new session",
  retry: "/retry: answer my last message again",
  approve: "/approve, /deny, /answer: reply to what the agent has asked",
  model: "/model: show or choose the model",
  mode: "/mode: show or choose what the agent may do without asking",
  sessions: "/sessions, /resume: go back to an earlier session",
  reminders: "/reminders: list or cancel my reminders",
  timezone: "/timezone: show or set my time zone",
  pause: "/pause, /unpause: hand this conversation to a person, and back (for operators)",
  status: "/status: what this session is doing",
  usage: "/usage: what my messages have used",
  who: "/who: who is answering",
  help: "/help: this list"
}

const agentCommandsShown = 40

const lines = (...all: ReadonlyArray<string | false | undefined>) => all.filter(Boolean).join("\n")

const contextText = (context: SessionInfo["context"]) =>
  context !== undefined &&
  context.size > 0 &&
  `Context: ${Math.round((100 * context.used) / context.size)}% of ${context.size.toLocaleString("en")} tokens`

const sumText = (title: string, sums: ReadonlyArray<DailyUsage>) => {
  const turns = sums.reduce((count, sum) => count + sum.turns, 0)
  const used = usageText(sums.map(({ usage }) => usage).reduce(addUsage, {}))
  return turns > 0 && `${title}: ${turns} ${turns === 1 ? "turn" : "turns"}, ${used}`
}

export const makeReports: Effect.Effect<
  Readonly<Record<"start" | "help" | "who" | "status" | "usage", BuiltInCommand>>,
  never,
  State | ChannelIdentity
> = Effect.gen(function* () {
  const state = yield* State
  const identities = yield* ChannelIdentity
  const hostCommands = yield* Commands
  const limits = yield* Limits

  /** What the agent has told of the session that is in use now. */
  const statusOf = (sessionKey: string) =>
    Effect.zipWith(state.read(storedSessions, sessionKey), state.read(sessionStatus, sessionKey), (session, status) =>
      status?.sessionId === session?.sessionId ? status : undefined
    )

  const status = Effect.fnUntraced(function* ({ channel, message, sessionKey }: Invocation) {
    const { identity, memoryScope } = identities.of(channel.name)
    const records = yield* state.inbox.lane(sessionKey, 2 * limits.sessionBacklog)
    const waiting = records.filter((record) => record.status === "pending").length
    const questions = (yield* openQuestions(state, message)).filter(({ turnId }) => turnId === records[0]?.turnId)
    const { model, mode, context } = (yield* statusOf(sessionKey)) ?? {}
    return lines(
      `Identity: ${identity.id}`,
      `Memory: ${memoryScope.mode}`,
      agentIn(sessionKey) !== undefined && `Agent: ${agentIn(sessionKey)}`,
      `Session: ${records.length > waiting ? "working" : "idle"}${waiting > 0 ? `, ${waiting} waiting` : ""}`,
      (yield* isPaused(state, message)) && "Paused: a person has taken this conversation over",
      ...questions.map(
        ({ asks, code, title }) => `Waits for ${asks.kind === "approval" ? "approval" : "the answer"} ${code}: ${title}`
      ),
      model && `Model: ${model}`,
      mode && `Mode: ${mode}`,
      contextText(context)
    )
  })

  const usage = Effect.fnUntraced(function* ({ channel, message, sessionKey }: Invocation) {
    const now = yield* Clock.currentTimeMillis
    const whose = { channel: channel.name, person: message.sender?.id ?? "" }
    const month = yield* usageSince(state, dayOf(now - days(29)), whose)
    const today = month.filter(({ day }) => day === dayOf(now))
    const { context } = (yield* statusOf(sessionKey)) ?? {}
    const report = lines(sumText("Today (UTC)", today), sumText("The last 30 days", month), contextText(context))
    return report || "The agent has reported no usage for you."
  })

  const list = Effect.fnUntraced(function* ({ channel, sessionKey }: Invocation) {
    const isHosts = (name: string) => hostCommands.some((command) => command.name === name)
    const isOurs = (name: string) => isHosts(name) || (builtInNamed(name) ?? sessionCommandNamed(name)) !== undefined
    const agents = ((yield* state.read(agentCommands, commandsKey(channel.name, sessionKey))) ?? []).filter(
      ({ name }) => !isOurs(name)
    )
    return lines(
      ...Object.entries(help).map(([name, line]) => !isHosts(name) && line),
      ...hostCommands.map(({ name, description }) => `/${name}: ${description}`),
      agents.length > 0 && "\nThe agent's own commands:",
      ...agents.slice(0, agentCommandsShown).map(({ name, description }) => `/${name}: ${description}`),
      agents.length > agentCommandsShown && `and ${agents.length - agentCommandsShown} more`
    )
  })

  const who = ({ channel }: Invocation) => {
    const { identity, memoryScope } = identities.of(channel.name)
    return Effect.succeed(`I am ${identity.displayName}.\nMemory namespace: ${memoryScope.namespace}`)
  }

  const start = ({ channel, message }: Invocation) => {
    const { displayName } = identities.of(channel.name).identity
    const greeting = isWelcome(message) ? "You have been let in." : "Hello,"
    return Effect.succeed(`${greeting} I am ${displayName}. Write to me, and I will answer. /help lists my commands.`)
  }

  // A report is made inside the commit, so that it shows what the messages before it have done.
  const report =
    (text: (invocation: Invocation) => Effect.Effect<string, StoreError>): BuiltInCommand =>
    (invocation) =>
      Effect.succeed(() => text(invocation))

  return { start: report(start), help: report(list), who: report(who), status: report(status), usage: report(usage) }
})
