import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Agent, type AgentService } from "../../services/Agent.js"

export interface EchoOptions {
  /** How long it seems to think. */
  readonly delayMs?: number | undefined
}

/** An agent that answers with its prompt. */
export const make = ({ delayMs = 0 }: EchoOptions = {}): AgentService => {
  const answer: AgentService["prompt"] = ({ text }, emit) => emit({ type: "text", text })
  const delay = Effect.sleep(delayMs)
  return {
    open: ({ resume }) => Effect.succeed(resume ?? randomUUID()),
    prompt: delayMs > 0 ? (prompt, emit) => Effect.flatMap(delay, () => answer(prompt, emit)) : answer
  }
}

/** Provides the echo agent. */
export const layer = (options?: EchoOptions): Layer.Layer<Agent> => Layer.succeed(Agent, make(options))
