/** The agent's side of a run: open its session, put the prompt together, and prompt it. */

import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import * as HashMap from "effect/HashMap"
import {
  isHarmlessAgentCommand,
  isOn,
  ownCommandNamed,
  parseAgentCommand,
  sessionCommandIn
} from "../../schema/Command.js"
import type { AgentError, SendFailure, StoreError } from "../../schema/Failure.js"
import { isFollowUp } from "../../schema/Inbox.js"
import { textWithForwards } from "../../schema/inbound/Forward.js"
import { conversationKey } from "../../schema/Keys.js"
import { addressOf } from "../../schema/Reply.js"
import { literalMarkdown } from "../../schema/text/MarkdownSyntax.js"
import { shortened } from "../../schema/text/Plain.js"
import { phrase } from "../../schema/Words.js"
import { markSeen, unseenRemarks } from "../../services/internal/conversations/Remarks.js"
import { storedSessions } from "../../services/internal/conversations/StoredSessions.js"
import { isOurs } from "../../services/internal/host/Ours.js"
import { TurnAnswer } from "../../services/internal/live/Answers.js"
import { type LiveMessage, openTurnAnswer } from "../../services/internal/live/Open.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { wasDeleted } from "../../services/internal/receive/HeardEvents.js"
import { describeSession, keepSession, openSession } from "./AgentSession.js"
import { makeOutput } from "./Output.js"
import { isAllUnheard, withContent } from "./prompt/Content.js"
import { dueInstructions } from "./prompt/Instructions.js"
import { promptAgent, type Sources } from "./prompt/PromptAgent.js"
import type { PromptSources } from "./prompt/PromptText.js"
import type { Run } from "./Run.js"
import { sessionCommands } from "./SessionCommands.js"

/** The last few questions and answers, for an agent that could not resume its session. */
const earlierExchanges = Effect.fnUntraced(function* ({ services: { state }, head }: Run, clearedAt = -1) {
  const { items } = yield* state.inbox.list({ lane: head.sessionKey, status: "answered", limit: 5 })
  const exchanges: Array<PromptSources["earlier"][number]> = []
  for (const { message, intentId } of items.filter(({ updatedAt }) => updatedAt > clearedAt).toReversed()) {
    if (yield* wasDeleted(state, message)) continue
    const answer = yield* state.outbox.get(intentId ?? "")
    exchanges.push({ speaker: message.sender?.name ?? "user", text: shortened(textWithForwards(message), 2000) })
    if (answer?.message.body) exchanges.push({ text: shortened(answer.message.body.text, 2000) })
  }
  return exchanges
})

/** The remarks that the session has not been shown. They count as shown once the turn is answered. */
const takeRemarks = (run: Run, until = Number.POSITIVE_INFINITY) => {
  const { channel, sessionKey, message } = run.head
  const conversation = conversationKey(channel, message.target)
  return Effect.map(retryWhileUnavailable(unseenRemarks(run.services.state, conversation, sessionKey)), (unseen) => {
    const remarks = unseen.filter(({ at }) => at <= until)
    if (remarks.length > 0) run.onAnswered.push((tx) => markSeen(tx, conversation, sessionKey, remarks))
    // A post may come twice, and say only the second time that it mentions the bot.
    return remarks.filter((remark) => !run.records.some(({ id }) => id === remark.id))
  })
}

/** Opens the run's answer through the `Live` that the host sees. */
const withAnswer = <A, E>(run: Run, write: (message: LiveMessage) => Effect.Effect<A, E>) => {
  const { live, limits } = run.services
  const address = addressOf(run.head)
  // Whoever asked for a hook's or a schedule's turn is not watching, and it may well stay silent.
  const options = { mode: run.head.answerAs ? ("off" as const) : undefined }
  if (isOurs(live.open)) return write(openTurnAnswer(run.answer, limits, address, options))
  return Effect.scoped(
    Effect.flatMap(Effect.provideService(live.open(address, options), TurnAnswer, run.answer), write)
  )
}

const promptAndListen = Effect.fnUntraced(function* (run: Run, sources: Sources, message: LiveMessage) {
  const output = makeOutput(run, message)
  // The instructions count as given at the first sign that the prompt has reached the agent.
  const { instructions } = sources
  const markGiven = instructions && keepSession(run, (session) => session && instructions.given(session))
  const instructing = markGiven && (yield* Effect.fork(Effect.zipRight(output.hasBegun.await, markGiven)))

  const isPrompted = yield* withContent(run, (content) =>
    isAllUnheard(content) ? Effect.succeed(false) : Effect.as(promptAgent(run, output.turn, sources, content), true)
  )
  if (!isPrompted) {
    // The instructions and the context wait for a prompt that the agent does get.
    if (instructing) yield* Fiber.interrupt(instructing)
    run.onAnswered.length = 0
    return yield* Effect.asVoid(output.finish)
  }
  yield* describeSession(run, sources.sessionId)
  yield* output.finish
  if (instructing) yield* Fiber.join(instructing)
})

/** Answers with plain text of the gateway's own. */
const say = (run: Run, text: string) =>
  withAnswer(run, (answer) => answer.append(text.replace(/.+/g, (line) => literalMarkdown(line, true))))

const nothingBeside = { instructions: undefined, earlier: [], remarks: [] }

/** Listens to work that the agent has begun already. After `/clear` there is no session, and nothing is said. */
const listenOn = Effect.fnUntraced(function* (run: Run) {
  const { sessionId } =
    (yield* retryWhileUnavailable(run.services.state.read(storedSessions, run.head.sessionKey))) ?? {}
  if (sessionId === undefined) return
  run.sessionId = sessionId
  // The last gateway's prompt had these.
  if (!isFollowUp(run.head)) yield* takeRemarks(run, run.head.startedAt)
  run.events.publish({ type: "started" })
  yield* withAnswer(run, (message) => promptAndListen(run, { sessionId, ...nothingBeside }, message))
})

/** One of the agent's own commands goes to it bare. Most can change its rights or its login, so not everyone may use them. */
const runAgentCommand = Effect.fnUntraced(function* (run: Run, sessionId: string, name: string, command: string) {
  const { message } = run.head
  const isRefused =
    !isHarmlessAgentCommand(name) &&
    (yield* run.services.approvalRefusal(run.transport.channel, message, message.sender?.id))
  if (isRefused) return yield* say(run, phrase(run.transport.channel.settings, "onlyApproverCommands"))
  yield* withAnswer(run, (answer) => promptAndListen(run, { sessionId, ...nothingBeside, command }, answer))
})

/** This is all that the agent's fiber does. */
export const converse: (run: Run) => Effect.Effect<void, AgentError | SendFailure | StoreError> = Effect.fnUntraced(
  function* (run) {
    const { agent } = run
    const { identities } = run.services
    const { id: turnId, channel, message, answerAs } = run.head
    yield* FiberRef.update(FiberRef.currentLogAnnotations, (known) =>
      HashMap.set(HashMap.set(known, "channel", channel), "turnId", turnId)
    )
    if (run.beginning === "take_up" || isFollowUp(run.head)) return yield* listenOn(run)
    const ours = sessionCommandIn(run.head, run.transport.channel.settings)
    if (ours) return yield* Effect.flatMap(sessionCommands[ours.name](run, ours.args), (text) => say(run, text))

    const opened = yield* openSession(run)
    if (opened === undefined) return
    const { sessionId, resumed, lost } = opened

    // A hook's prompt holds text from outside, which must not be able to give the agent a command.
    const command = answerAs ? undefined : parseAgentCommand(message)
    // A command that the channel has turned off must not come back as the agent's own of that name.
    const isOff =
      command &&
      ownCommandNamed(command.name.toLowerCase()) &&
      !isOn(run.transport.channel.settings, command.name.toLowerCase())
    if (command && !isOff && agent.hasCommand && (yield* agent.hasCommand({ channel, sessionId }, command.name)))
      return yield* runAgentCommand(run, sessionId, command.name, command.text)

    const instructions = dueInstructions(identities.of(channel).preamble, run.head.route?.instructions, resumed)
    const earlier = lost ? yield* retryWhileUnavailable(earlierExchanges(run, lost.clearedAt)) : []
    const sources = { sessionId, instructions, earlier, remarks: yield* takeRemarks(run) }
    yield* withAnswer(run, (answer) => promptAndListen(run, sources, answer))
  }
)
