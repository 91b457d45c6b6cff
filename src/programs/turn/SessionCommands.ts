/**
 * The commands that need the agent: `/model`, `/mode`, `/sessions` and `/resume`. Each runs as a turn of its session, so
 * the messages after it find what it has changed, and `/cancel` and `/clear` stop it.
 */

import { hash } from "node:crypto"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { SessionCommandName } from "../../schema/Command.js"
import type { AgentError, StoreError } from "../../schema/Failure.js"
import { isRoomish } from "../../schema/Message.js"
import type { PastSession } from "../../schema/SessionInfo.js"
import { nearestTo } from "../../schema/Settings.js"
import { oneLine, shortened } from "../../schema/text/Plain.js"
import { dayOf } from "../../schema/Usage.js"
import { phrase } from "../../schema/Words.js"
import { clearSession, pastSessions, storedSessions } from "../../services/internal/conversations/StoredSessions.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import {
  askToOpen,
  currentSession,
  describeSession,
  keepSession,
  openSession,
  withAgentSession
} from "./AgentSession.js"
import type { Run } from "./Run.js"

/** It gives the reply, as plain text. */
type SessionCommand = (run: Run, args: string) => Effect.Effect<string, AgentError | StoreError>

const mostListed = 40

const isSameWord = (a: string, b: string) => a.toLowerCase() === b.toLowerCase()

const choose = (setting: "model" | "mode"): SessionCommand =>
  Effect.fnUntraced(function* (run, wanted) {
    const { approvalRefusal } = run.services
    const { message } = run.head
    const { settings } = run.transport.channel
    const none = phrase(settings, setting === "model" ? "noModels" : "noModes")
    // A mode decides what the agent does without asking.
    if (setting === "mode" && wanted && (yield* approvalRefusal(run.transport.channel, message, message.sender?.id)))
      return phrase(settings, "onlyApproverChangesMode")
    const opened = run.agent.describe && (yield* openSession(run))
    const offer = opened && (yield* describeSession(run, opened.sessionId))?.[setting]
    if (opened === undefined || offer === undefined) return none

    const { current, offered } = offer
    const more =
      offered.length > mostListed ? [phrase(settings, "andMore", { count: offered.length - mostListed })] : []
    const list = [phrase(settings, "chooseWith", { command: setting }), ...offered.slice(0, mostListed), ...more].join(
      "\n"
    )
    if (wanted === "") return `${phrase(settings, `${setting}Is`, { name: current })} ${list}`
    const choice = offered.find((name) => name === wanted) ?? offered.find((name) => isSameWord(name, wanted))
    if (choice === undefined) {
      const name = nearestTo(wanted, offered)
      const advice = name === undefined ? phrase(settings, "seeTheList") : phrase(settings, "didYouMean", { name })
      return `${phrase(settings, setting === "model" ? "noSuchModel" : "noSuchMode", { advice })}\n${list}`
    }

    yield* askToOpen(run, opened.sessionId, { ...opened.chosen, [setting]: choice, justChosen: setting })
    yield* describeSession(run, opened.sessionId)
    yield* keepSession(run, (session) => session && { ...session, [setting]: choice })
    return phrase(settings, `${setting}IsNow`, { name: choice })
  })

/** What people type to name a session. Agents' ids are long, and many begin alike. */
const codeOf = ({ sessionId }: PastSession) => hash("sha256", sessionId).slice(0, 6)

const sessionLine = (run: Run, session: PastSession) => {
  const { title, at } = session
  const day = at === undefined ? "" : ` (${dayOf(at)})`
  return `${codeOf(session)}: ${shortened(oneLine(title || phrase(run.transport.channel.settings, "untitled")), 60)}${day}`
}

/** The agent's own list has everybody's sessions, so only an operator sees it, in a session that is theirs alone. */
const knownSessions = Effect.fnUntraced(function* ({ services: { state }, agent, transport, head }: Run) {
  const { name, settings } = transport.channel
  const { sender, target } = head.message
  const isPrivate = !isRoomish(target) && settings.sessionScope !== "single"
  const maySeeAll = isPrivate && settings.operators.some((id) => id === sender?.id)
  const own = (yield* retryWhileUnavailable(state.read(pastSessions, head.sessionKey))) ?? []
  const others = maySeeAll && agent.listSessions ? yield* agent.listSessions(name) : []
  return Arr.dedupeWith([...own, ...others], (a, b) => a.sessionId === b.sessionId)
})

const sessions: SessionCommand = Effect.fnUntraced(function* (run) {
  const current = yield* currentSession(run)
  const earlier = (yield* knownSessions(run)).filter(({ sessionId }) => sessionId !== current?.sessionId)
  if (earlier.length === 0) return phrase(run.transport.channel.settings, "noEarlierSession")
  return [
    phrase(run.transport.channel.settings, "howToResume"),
    ...earlier.slice(0, mostListed).map((each) => sessionLine(run, each))
  ].join("\n")
})

const resume: SessionCommand = Effect.fnUntraced(function* (run, code) {
  const { head } = run
  if (code === "") return yield* sessions(run, code)
  const wanted = (yield* knownSessions(run)).find((session) => isSameWord(codeOf(session), code))
  if (wanted === undefined) return phrase(run.transport.channel.settings, "noSuchSession")

  const sessionId = yield* askToOpen(run, wanted.sessionId, {})
  if (sessionId !== wanted.sessionId) {
    yield* run.agent.close?.({ channel: head.channel, sessionId }) ?? Effect.void
    return phrase(run.transport.channel.settings, "cannotResume")
  }
  yield* run.commit((tx) =>
    Effect.map(clearSession(tx, head.sessionKey), (left) => {
      const retired = left?.retired === sessionId ? undefined : left?.retired
      const session = withAgentSession(left, sessionId, head, tx.now)
      tx.write(storedSessions, head.sessionKey, { ...session, retired, title: wanted.title })
      return (record) => record
    })
  )
  return phrase(run.transport.channel.settings, "resumed", { session: sessionLine(run, wanted) })
})

export const sessionCommands: Readonly<Record<SessionCommandName, SessionCommand>> = {
  model: choose("model"),
  mode: choose("mode"),
  sessions,
  resume
}
