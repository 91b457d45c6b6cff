import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Agent, type AgentService } from "../../services/Agent.js"

export interface EchoOptions {
  /** How long it seems to think. */
  readonly delayMs?: number | undefined
  /** It writes its answer bit by bit over that time, as a model does. */
  readonly gradual?: boolean | undefined
}

const steps = 20

const gradually =
  (delayMs: number): AgentService["prompt"] =>
  ({ text }, emit) => {
    const characters = Array.from(text)
    const cut = (step: number) => Math.ceil((characters.length * step) / steps)
    const pieces = Array.from({ length: steps }, (_, step) => characters.slice(cut(step), cut(step + 1)).join(""))
    return Effect.forEach(
      pieces,
      (piece) => Effect.delay(piece === "" ? Effect.void : emit({ type: "text", text: piece }), delayMs / steps),
      { discard: true }
    )
  }

/**
 * An agent that answers with its prompt.
 * @internal
 */
export const make = ({ delayMs = 0, gradual }: EchoOptions = {}): AgentService => {
  const answer: AgentService["prompt"] = ({ text }, emit) => emit({ type: "text", text })
  const delay = Effect.sleep(delayMs)
  const late: AgentService["prompt"] = (prompt, emit) => Effect.flatMap(delay, () => answer(prompt, emit))
  return {
    open: ({ resume }) => Effect.succeed(resume ?? randomUUID()),
    prompt: delayMs > 0 ? (gradual ? gradually(delayMs) : late) : answer
  }
}

/** Provides the echo agent. */
export const layer = (options?: EchoOptions): Layer.Layer<Agent> => Layer.succeed(Agent, make(options))
