/** What it means for the chat that a prompt has ended as it has. */

import type * as Acp from "@agentclientprotocol/sdk"
import { AgentError } from "../../../schema/Failure.js"
import { type PlainWord, phrase, type Wording } from "../../../schema/Words.js"
import { failureKind } from "./FailureKinds.js"
import type { Heard } from "./Heard.js"
import type { Notice } from "./Incoming.js"

/** A notice as one line of text. */
export const noticeText = ({ title, description }: Notice): string => (description ? `${title}: ${description}` : title)

/** What was heard during a prompt, beside its answer. */
export interface Signs {
  hasCompacted?: boolean
  /** The latest notice, unless an error came before it. */
  notice?: Notice
  hasFailed?: boolean
  /** The latest piece of text. */
  text?: string
}

/** Notes what this output says about how the prompt goes. */
export const noteSigns = (signs: Signs, output: Heard): void => {
  if (output.type === "compacted") signs.hasCompacted = true
  if (output.type === "failed") signs.hasFailed = true
  if (output.type === "notice" && signs.notice?.severity !== "error") signs.notice = output.notice
  if (output.type === "content" && output.content.type === "text") signs.text = output.content.text
}

export interface EndedPrompt extends Readonly<Signs> {
  readonly stopReason: Acp.StopReason | undefined
  /** The agent has said something, if only that it stays silent, or has sent a file or used a tool. */
  readonly hasOutput: boolean
  readonly isCommand: boolean
}

const notes: Readonly<Record<Acp.StopReason, PlainWord | undefined>> = {
  end_turn: undefined,
  max_tokens: "cutOff",
  max_turn_requests: "tooManySteps",
  refusal: "refusedToGoOn",
  cancelled: "stoppedEarly"
}

/** A note to add to the answer, nothing if the answer stands as it is, or the failure if there is no answer. */
export const outcomeOf = (ended: EndedPrompt, wording: Wording = {}): string | undefined | AgentError => {
  const { stopReason = "end_turn", notice } = ended
  if (ended.hasFailed) {
    const error = ended.text?.trim().slice(0, 2000) ?? "an error"
    return new AgentError({ reason: failureKind(error) ?? "failed", message: `The agent reported: ${error}` })
  }
  const note = notes[stopReason]
  if (ended.hasOutput) return note && phrase(wording, note)
  const problem = notice?.severity === "error" ? noticeText(notice) : ""
  if (ended.isCommand && stopReason === "end_turn" && problem === "") {
    if (ended.hasCompacted) return phrase(wording, "compacted")
    return notice ? noticeText(notice) : phrase(wording, "done")
  }
  const reason = failureKind(problem) ?? (stopReason === "refusal" ? "refused" : "no_answer")
  const message = `The agent stopped with no answer: ${stopReason}${problem && `. It reported: ${problem}`}`
  return new AgentError({ reason, message })
}
