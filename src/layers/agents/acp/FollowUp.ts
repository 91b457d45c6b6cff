/** A turn that the agent has begun by itself, such as for a reminder. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { AgentError } from "../../../schema/Failure.js"
import type { OutboundAttachment } from "../../../schema/Message.js"
import { withoutMarker } from "../../../schema/text/Silence.js"
import { Send } from "../../../services/Send.js"
import type { AgentEvent, PermissionRequest } from "../../../services/Turn.js"
import { endWithSilence } from "./Course.js"
import { type AcpTurn, listen } from "./Listen.js"
import type { Work } from "./Work.js"

/** Makes a backlog a follow-up, and listens until the agent has gone quiet. */
const follow = (turn: AcpTurn, work: Work, onBegin?: () => void) =>
  listen(turn, () => {
    work.kind = "follow_up"
    onBegin?.()
    endWithSilence({ ...turn, work })
    return work
  })

/** There is no backlog if a person's turn has taken it. */
export const runFollowUp = (turn: AcpTurn): Effect.Effect<void, AgentError> => {
  const {
    connection: { ledger },
    session,
    prompt
  } = turn
  const { work } = session
  if (work?.kind !== "backlog") return Effect.void
  return follow(turn, work, () => ledger?.flush(ledger.noteTurn(session, work, prompt.turnId)))
}

/**
 * Runs a follow-up at the start of a person's turn that got there first. What the agent says in it is sent as a message
 * of its own, so it arrives whatever becomes of the answer.
 */
export const catchUp: (turn: AcpTurn, work: Work) => Effect.Effect<void, never, Send> = Effect.fnUntraced(
  function* (turn, work) {
    const send = yield* Send
    const { chat, prompt } = turn
    const { ledger } = turn.connection
    const { channel, target, sessionKey } = prompt
    const texts: Array<string> = []
    const files: Array<OutboundAttachment> = []

    let posts = 0

    const post = Effect.suspend(() => {
      const text = withoutMarker(texts.splice(0).join("")).trim()
      const attachments = files.splice(0)
      if (text === "" && attachments.length === 0) return Effect.void
      const body = text === "" ? undefined : ({ format: "markdown", text } as const)
      // The next gateway hears the same work again, if this one ends before the keeper has been told to forget it.
      const idempotencyKey = `${prompt.turnId}/between/${hash("sha256", text, "base64url")}/${posts++}`
      return send.enqueue(
        { channel, target, body, attachments, relation: { kind: "followup", sessionKey } },
        { idempotencyKey }
      )
    }).pipe(
      Effect.catchAll(({ message }) => Effect.logError(`What the agent said between turns was not sent: ${message}`))
    )

    function emit(event: AgentEvent): Effect.Effect<void>
    function emit(request: PermissionRequest): Effect.Effect<"approved" | "denied">
    function emit(event: AgentEvent | PermissionRequest): Effect.Effect<unknown> {
      if (event.type === "text") return Effect.sync(() => texts.push(event.text))
      if (event.type === "media") return Effect.sync(() => files.push(event.attachment))
      return event.type === "permission" ? Effect.zipRight(post, chat.emit(event)) : chat.emit(event)
    }

    yield* follow(
      { ...turn, chat: { ...chat, emit, ask: (request) => Effect.zipRight(post, chat.ask(request)) } },
      work
    ).pipe(
      Effect.catchAll(({ message }) => Effect.logWarning(`The agent's work between turns failed. ${message}`)),
      // What is handed over is posted, whole, by the next gateway.
      Effect.ensuring(
        Effect.suspend(() => (ledger?.isHandedOver ? Effect.void : Effect.map(post, () => ledger?.release(work))))
      )
    )
  }
)
