/** Puts a run's prompt together, and gives it to the agent. */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { AgentError } from "../../../schema/Failure.js"
import { isFollowUp } from "../../../schema/Inbox.js"
import { isRoomish } from "../../../schema/Message.js"
import type { Prompt } from "../../../schema/Prompt.js"
import type { AgentService } from "../../../services/Agent.js"
import { scrubAll } from "../../../services/internal/secrets/Scrubber.js"
import { Send } from "../../../services/Send.js"
import { Turn, type TurnService } from "../../../services/Turn.js"
import type { Run } from "../Run.js"
import type { Content } from "./Content.js"
import type { Instructions } from "./Instructions.js"
import { type PromptSources, promptText, saidBy } from "./PromptText.js"

/** What goes into a prompt beside the turn's own messages. */
export interface Sources extends Pick<PromptSources, "earlier" | "remarks"> {
  readonly instructions: Instructions | undefined
  readonly sessionId: string
  /** One of the agent's own commands, which is then the whole text. */
  readonly command?: string
}

const agentsPart = ({ agent, beginning, head }: Run): AgentService["prompt"] | undefined => {
  if (beginning === "take_up") return agent.kept?.takeUp
  return isFollowUp(head) ? agent.followUp?.bind(agent) : agent.prompt.bind(agent)
}

export const promptOf = (run: Run, sources: Sources, { messages, root, files, unread }: Content): Prompt => {
  const { identities } = run.services
  const { channel } = run.transport
  const { id: turnId, sessionKey, attempt, answerAs, message } = run.head
  const { target, sender } = message
  const { identity, memoryScope } = identities.of(channel.name)
  const isShared = !answerAs && (isRoomish(target) || channel.settings.sessionScope === "single")
  const { text, parts } = scrubAll(
    promptText({ ...sources, preamble: sources.instructions?.text, messages, root, isShared, unreadFiles: unread }),
    channel.scrub
  )
  const attachments = isShared
    ? files.map((file) => ({ ...file, caption: file.caption && saidBy(sender, file.caption) }))
    : files
  return {
    sessionId: sources.sessionId,
    sessionKey,
    channel: channel.name,
    text: sources.command ?? text,
    parts,
    isCommand: sources.command !== undefined || undefined,
    attachments,
    sender,
    person: run.head.route?.person,
    target,
    identity,
    memoryScope,
    words: channel.settings.words,
    turnId,
    attempt
  }
}

/** The agent has `Send` and `Turn` in its context. */
export const promptAgent = (
  run: Run,
  turn: TurnService,
  sources: Sources,
  content: Content
): Effect.Effect<void, AgentError> => {
  const { send } = run.services
  const { channel } = run.transport
  const prompt = promptOf(run, sources, content)
  if (!run.isOver) run.state = { _tag: "Prompted" }
  // A message that came while the prompt was put together can steer the turn from now on.
  if (channel.settings.dispatchMode === "steer" && run.lane.isStale) run.lane.markChanged()
  const prompted = agentsPart(run)?.(prompt, turn.emit)
  return Effect.provide(prompted ?? Effect.void, Context.add(Context.make(Send, send), Turn, turn))
}
