/** How work that outlives its turn, a task or a subagent, reports back. All that it keeps is `prompt.sessionKey`. */
import * as Effect from "effect/Effect"
import type { Destination } from "../../schema/Destination.js"
import { NotFoundFailure, type SendFailure, type StoreError } from "../../schema/Failure.js"
import type { DurableSendIntent } from "../../schema/Intent.js"
import type { EnqueueOptions } from "../../schema/SendOptions.js"
import { storedSessions } from "../../services/internal/conversations/StoredSessions.js"
import type { AcceptResult } from "../../services/internal/receive/Accept.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import type { Content } from "./Broadcast.js"

const lastAddress = (sessionKey: string): Effect.Effect<Destination, NotFoundFailure | StoreError, State> =>
  Effect.flatMap(
    Effect.flatMap(State, (state) => state.read(storedSessions, sessionKey)),
    (session) =>
      session
        ? Effect.succeed({ channel: session.channel, target: session.target })
        : new NotFoundFailure({ message: `No session has the key ${sessionKey}`, intentId: "", willRetry: false })
  )

/** Posts where a session was last spoken to. It returns once the message is durable; `Send.await` has the receipt. */
export const send = (
  sessionKey: string,
  content: Content,
  options?: EnqueueOptions & { readonly previousMessageId?: string | undefined }
): Effect.Effect<DurableSendIntent, SendFailure | StoreError, Send | State> =>
  Effect.flatMap(lastAddress(sessionKey), (destination) => {
    const relation = { kind: "followup", sessionKey, previousMessageId: options?.previousMessageId } as const
    return Send.enqueue({ ...content, ...destination, relation }, options)
  })

export interface Completion {
  /** What the agent is told. */
  readonly prompt: string
  /** The same key starts no second turn. */
  readonly key: string
  readonly reason: "task" | "subagent"
}

/** Gives a result to the session's agent, as a turn of its own behind any that runs. Its answer goes to the chat. */
export const turn = (
  sessionKey: string,
  completion: Completion
): Effect.Effect<AcceptResult, NotFoundFailure | StoreError, Receive | State> =>
  Effect.flatMap(lastAddress(sessionKey), (destination) =>
    Receive.trigger({ ...completion, ...destination, sessionKey })
  )
