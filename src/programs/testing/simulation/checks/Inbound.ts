/** The guarantees about messages that come in, and the turns that answer them. */
import { type InboxRecord, isUnfinished } from "../../../../schema/Inbox.js"
import { mayHaveActed } from "../../../../schema/Journal.js"
import { withoutAgent } from "../../../../schema/Route.js"
import { withoutMarker } from "../../../../schema/text/Silence.js"
import type { History } from "../History.js"
import { secret } from "../Scenario.js"
import { type Check, isLetIn, isWhileCancelling, questions } from "./Evidence.js"

const redacted = (text: string) => text.replaceAll(secret, "[redacted]")
const words = (text: string) => text.replace(/\s+/g, "")

const runsOf = (history: History, { turnId }: InboxRecord) =>
  history.of("run").filter(({ prompt }) => prompt.turnId === turnId)

export const acknowledgement: Check = function* (history) {
  for (const question of questions(history).filter((each) => isLetIn(history, each))) {
    const place = history.inbound.indexOf(question.id)
    const stored = history.of("inbox").find(({ record }) => record.message.id === question.id)
    const told = history.of("acknowledged").find(({ events }) => events > place)
    const cursor = history.of("cursor").find(({ events }) => events > place)
    if (told && !(stored && cursor && stored.index < told.index && cursor.index < told.index))
      yield `${question.id} was acknowledged before it and its cursor were stored`
    if (cursor && !(stored && stored.commit <= cursor.commit))
      yield `A cursor passed ${question.id} before it was stored`
  }
}

/** Whether the history holds a cause for a message's outcome. */
const isExplained = (history: History, record: InboxRecord): boolean => {
  const { settings, steps, storeLatencyMs } = history.scenario
  const inSession = [...history.records.values()].filter(({ sessionKey }) => sessionKey === record.sessionKey)
  // A `/cancel` also stops the turn of an agent that its sender's route has since left.
  const wasCancelled = [...history.records.values()].some(
    ({ message, sessionKey }) =>
      message.body?.text === "/cancel" && withoutAgent(sessionKey) === withoutAgent(record.sessionKey)
  )
  const runs = runsOf(history, record)
  const wasCutShort =
    history.life > 1 &&
    history.of("inbox").some((each) => each.record.id === record.turnId && mayHaveActed(each.record))
  switch (record.status) {
    case "cancelled": {
      if (record.reason === "steer")
        return (settings.dispatchMode === "steer" || wasCutShort) && inSession.at(-1) !== record
      if (isWhileCancelling(history, history.of("inbox").findLast((each) => each.record.id === record.id)?.index))
        return true
      if (record.reason === "clear") return inSession.some(({ message }) => message.body?.text === "/clear")
      if (record.reason !== "timeout") return wasCancelled
      const isSlowed = storeLatencyMs > 0 || steps.some((step) => step.do === "pause" || step.do === "store_outage")
      return isSlowed || runs.at(-1)?.ending !== "failed"
    }
    case "failed":
      return runs.at(-1)?.ending === "failed" || record.attempt >= history.limits.turnAttempts || wasCutShort
    case "refused":
      return inSession.length > history.limits.sessionBacklog
    default: {
      const run = runs.at(-1)
      const asked = redacted(record.message.body?.text ?? "")
      return record.kind === "command" || (run?.ending === "returned" && run.prompt.text.includes(asked))
    }
  }
}

export const outcomes: Check = function* (history) {
  const records = [...history.records.values()]
  for (const question of questions(history).filter((each) => isLetIn(history, each))) {
    const record = records.find(({ message }) => message.id === question.id)
    if (record === undefined || isUnfinished(record)) yield `${question.id} has no outcome`
    else if (!isExplained(history, record)) yield `${question.id} ended ${record.status} for no cause: ${record.reason}`
  }
  for (const { record, index } of history.of("inbox")) {
    const last = history.of("inbox").findLast((each) => each.record.id === record.id)
    if (!isUnfinished(record) && last?.index !== index) yield `${record.id} changed after its outcome`
  }
}

export const answers: Check = function* (history) {
  for (const { record, commit, index } of history.of("inbox")) {
    if (isUnfinished(record) || record.turnId !== record.id || record.kind !== "message") continue
    const runs = runsOf(history, record)
    if (record.status !== "answered" && record.status !== "silent") continue
    if (runs.some((run) => run.index > index)) yield `${record.id} was run again after its answer was stored`

    const stored = new Map<string, string>()
    for (const { intent } of history.of("outbox").filter((version) => version.commit <= commit)) {
      const isAnswer = intent.turnId === record.id && intent.message.relation?.kind === "reply"
      if (isAnswer && intent.batch?.units.length && !intent.cancelRequested)
        stored.set(intent.id, intent.message.body?.text ?? "")
    }
    const inOrder = [...stored].sort(([a], [b]) => Number(a.endsWith("/reply")) - Number(b.endsWith("/reply")))
    const last = runs.at(-1)
    let unsaid: string | undefined = words(redacted(withoutMarker(last?.text ?? "")))
    for (const [id, text] of inOrder) {
      // A block of an earlier run stays in the chat, even if the last run has said something else.
      const isEarlier =
        !id.endsWith("/reply") &&
        history.of("outbox").some(({ intent, index }) => intent.id === id && index < (last?.index ?? 0))
      if (unsaid?.startsWith(words(text))) unsaid = unsaid.slice(words(text).length)
      else if (!isEarlier) unsaid = undefined
    }
    if (unsaid !== "") yield `What was stored when ${record.id} ended is not what the agent said`
    if (record.status === "answered" && !stored.has(record.intentId ?? ""))
      yield `${record.id} ended without its answer`
    const versions = history.of("outbox").filter(({ intent }) => intent.id === record.intentId)
    const wasWanted = versions.some((each) => each.intent.cancelRequested && isWhileCancelling(history, each.index))
    if (record.status === "answered" && versions.at(-1)?.intent.status === "cancelled" && !wasWanted)
      yield `The answer to ${record.id} was dropped`
  }
}

export const closedByDefault: Check = function* (history) {
  const runs = history.of("run")
  for (const question of questions(history).filter((each) => !isLetIn(history, each))) {
    const record = [...history.records.values()].find(({ message }) => message.id === question.id)
    if (record && record.status !== "refused") yield `${question.id} was let in`
    if (runs.some(({ prompt }) => prompt.text.includes(`ask-${question.id}-`))) yield `${question.id} reached the agent`
  }

  const { sessionScope } = history.scenario.settings
  const owners = new Map<string, string>()
  for (const { sessionId, target, sender } of runs.map(({ prompt }) => prompt)) {
    const owner =
      sessionScope === "single" ? "" : `${target.id} ${target.threadId} ${sessionScope === "user" && sender?.id}`
    if ((owners.get(sessionId) ?? owner) !== owner) yield `The session ${sessionId} was shared`
    owners.set(sessionId, owner)
  }

  // Half of a secret is a leak too: a preview must hold back what may be the start of one.
  const half = secret.slice(0, 8)
  const places = {
    "the store": history.of("leak"),
    "a prompt": runs.map(({ prompt }) => prompt.text),
    "a chat": [history.of("call").map(({ text }) => text), history.screen.map(({ buttons }) => buttons)],
    "the log": history.of("log"),
    "an error": [history.of("result"), history.of("delivery").map(({ event }) => event.failure)],
    "an event": history.of("task").map(({ event }) => (event.type === "failed" || event.type === "tool_call") && event)
  }
  for (const [place, content] of Object.entries(places))
    if (JSON.stringify(content).includes(half)) yield `The secret reached ${place}`
}
