/** A turn that a prompt begins. */
import * as Effect from "effect/Effect"
import type { AgentError } from "../../../schema/Failure.js"
import type { Send } from "../../../services/Send.js"
import { endWithAnswer } from "./Course.js"
import { catchUp } from "./FollowUp.js"
import { type AcpTurn, listen } from "./Listen.js"
import { promptContent } from "./PromptContent.js"
import { Work } from "./Work.js"

/** Runs one prompt. Interrupting it cancels the prompt, and waits for the agent to stop. */
export const runPrompt: (turn: AcpTurn) => Effect.Effect<void, AgentError, Send> = Effect.fnUntraced(function* (turn) {
  const { connection, session, prompt, rules } = turn
  const blocks = yield* promptContent(connection, session, rules.uploads, prompt)
  if (session.work?.kind === "backlog") yield* catchUp(turn, session.work)

  const begin = () => {
    // What has come in the last moment becomes the start of the answer.
    const work = (session.work ??= new Work("prompt"))
    work.kind = prompt.isCommand ? "command" : "prompt"
    session.wasPrompted = true
    const notes = (requestId: number) => connection.ledger?.noteTurn(session, work, prompt.turnId, requestId)
    const send = () => connection.agent.request("session/prompt", { sessionId: session.id, prompt: blocks }, notes)
    endWithAnswer({ connection, session, work }, (isUnanswered) => connection.signedIn(send, isUnanswered))
    return work
  }
  yield* listen(turn, begin, { hasHeadStart: false })
})
