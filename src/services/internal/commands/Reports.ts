/** The built-in commands that only tell something: `/start`, `/help`, `/who`, `/status` and `/usage`. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { isOn, ownCommandNamed } from "../../../schema/Command.js"
import type { StoreError } from "../../../schema/Failure.js"
import { agentIn } from "../../../schema/Route.js"
import type { SessionInfo } from "../../../schema/SessionInfo.js"
import { addUsage, type DailyUsage, dayOf } from "../../../schema/Usage.js"
import { usageText } from "../../../schema/UsageText.js"
import { type PlainWord, phrase, type Wording } from "../../../schema/Words.js"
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

/** Each line of `/help`: the commands that it is about, each with its aliases, and what they are for. */
const help: ReadonlyArray<readonly [commands: ReadonlyArray<string>, about: PlainWord]> = [
  [["cancel (/stop)"], "aboutCancel"],
  [["clear (/new, /reset)"], "aboutClear"],
  [["retry"], "aboutRetry"],
  [["approve", "deny", "answer"], "aboutQuestions"],
  [["model"], "aboutModel"],
  [["mode"], "aboutMode"],
  [["sessions", "resume"], "aboutResume"],
  [["reminders"], "aboutReminders"],
  [["timezone"], "aboutTimezone"],
  [["pause", "unpause"], "aboutPause"],
  [["status"], "aboutStatus"],
  [["usage"], "aboutUsage"],
  [["who"], "aboutWho"],
  [["help"], "aboutHelp"]
]

const helpLines = (wording: Wording, isShown: (name: string) => boolean) =>
  help.map(([commands, about]) => {
    const shown = commands.filter((command) => isShown(command.replace(/ .*/, "")))
    return shown.length > 0 && `/${shown.join(", /")}: ${phrase(wording, about)}`
  })

const agentCommandsShown = 40

const lines = (...all: ReadonlyArray<string | false | undefined>) => all.filter(Boolean).join("\n")

const contextText = (wording: Wording, context: SessionInfo["context"]) =>
  context !== undefined &&
  context.size > 0 &&
  phrase(wording, "statusContext", {
    percent: Math.round((100 * context.used) / context.size),
    size: context.size.toLocaleString("en")
  })

const sumText = (wording: Wording, title: PlainWord, sums: ReadonlyArray<DailyUsage>) => {
  const turns = sums.reduce((count, sum) => count + sum.turns, 0)
  const used = usageText(sums.map(({ usage }) => usage).reduce(addUsage, {}), wording)
  const count = turns === 1 ? phrase(wording, "oneTurn") : phrase(wording, "turns", { count: turns })
  return turns > 0 && `${phrase(wording, title)}: ${count}, ${used}`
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
    const { settings } = channel
    const { identity, memoryScope } = identities.of(channel.name)
    const records = yield* state.inbox.lane(sessionKey, 2 * limits.sessionBacklog)
    const waiting = records.filter((record) => record.status === "pending").length
    const questions = (yield* openQuestions(state, message)).filter(({ turnId }) => turnId === records[0]?.turnId)
    const agent = agentIn(sessionKey)
    const activity = phrase(settings, records.length > waiting ? "statusWorking" : "statusIdle")
    const { model, mode, context } = (yield* statusOf(sessionKey)) ?? {}
    return lines(
      phrase(settings, "statusIdentity", identity),
      phrase(settings, "statusMemory", memoryScope),
      agent !== undefined && phrase(settings, "statusAgent", { name: agent }),
      waiting > 0 ? `${activity}, ${phrase(settings, "statusWaiting", { count: waiting })}` : activity,
      (yield* isPaused(state, message)) && phrase(settings, "statusPaused"),
      ...questions.map(({ asks, code, title }) =>
        phrase(settings, asks.kind === "approval" ? "statusApproval" : "statusQuestion", { code, title })
      ),
      model && phrase(settings, "statusModel", { name: model }),
      mode && phrase(settings, "statusMode", { name: mode }),
      contextText(settings, context)
    )
  })

  const usage = Effect.fnUntraced(function* ({ channel, message, sessionKey }: Invocation) {
    const { settings } = channel
    const now = yield* Clock.currentTimeMillis
    const whose = { channel: channel.name, person: message.sender?.id ?? "" }
    const month = yield* usageSince(state, dayOf(now - days(29)), whose)
    const today = month.filter(({ day }) => day === dayOf(now))
    const { context } = (yield* statusOf(sessionKey)) ?? {}
    const report = lines(
      sumText(settings, "usageToday", today),
      sumText(settings, "usageMonth", month),
      contextText(settings, context)
    )
    return report || phrase(settings, "noUsage")
  })

  const list = Effect.fnUntraced(function* ({ channel, sessionKey }: Invocation) {
    const { settings } = channel
    const isHosts = (name: string) => hostCommands.some((command) => command.name === name)
    const isOurs = (name: string) => isHosts(name) || ownCommandNamed(name) !== undefined
    const agents = ((yield* state.read(agentCommands, commandsKey(channel.name, sessionKey))) ?? []).filter(
      ({ name }) => !isOurs(name)
    )
    return lines(
      ...helpLines(settings, (name) => isOn(settings, name) && !isHosts(name)),
      ...hostCommands.map(({ name, description }) => `/${name}: ${description}`),
      agents.length > 0 && `\n${phrase(settings, "agentsCommands")}`,
      ...agents.slice(0, agentCommandsShown).map(({ name, description }) => `/${name}: ${description}`),
      agents.length > agentCommandsShown && phrase(settings, "andMore", { count: agents.length - agentCommandsShown })
    )
  })

  const who = ({ channel }: Invocation) => {
    const { identity, memoryScope } = identities.of(channel.name)
    const name = phrase(channel.settings, "who", { name: identity.displayName })
    return Effect.succeed(lines(name, phrase(channel.settings, "whoMemory", memoryScope)))
  }

  const start = ({ channel, message }: Invocation) => {
    const { displayName } = identities.of(channel.name).identity
    return Effect.succeed(phrase(channel.settings, isWelcome(message) ? "letIn" : "hello", { name: displayName }))
  }

  // A report is made inside the commit, so that it shows what the messages before it have done.
  const report =
    (text: (invocation: Invocation) => Effect.Effect<string, StoreError>): BuiltInCommand =>
    (invocation) =>
      Effect.succeed(() => text(invocation))

  return { start: report(start), help: report(list), who: report(who), status: report(status), usage: report(usage) }
})
