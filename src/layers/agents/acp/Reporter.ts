/** Passes a turn's events on to the gateway. */
import * as Effect from "effect/Effect"
import type { Prompt } from "../../../schema/Prompt.js"
import { Limits } from "../../../services/Limits.js"
import type { AgentEvent, Emit } from "../../../services/Turn.js"
import { currentOf } from "./Choices.js"
import type { SessionState } from "./SessionState.js"

export interface Reporter {
  readonly report: (event: AgentEvent) => Effect.Effect<void>
  /** Passes on the text that was held. */
  readonly flush: Effect.Effect<void>
}

/**
 * The first event is preceded by the name of the model. The text of a turn that no person started, such as a
 * heartbeat, is held until `flush`: nobody waits for it, and "Let me check." must not show if the turn ends in silence.
 */
export const makeReporter = (session: SessionState, prompt: Prompt, emit: Emit): Effect.Effect<Reporter> =>
  Effect.map(Limits, ({ answerLength }) => {
    let held = ""
    let hasBegun = false

    const pass = (event: AgentEvent): Effect.Effect<void> => {
      const model = hasBegun ? undefined : currentOf(session, "model")
      hasBegun = true
      return model === undefined ? emit(event) : Effect.zipRight(emit({ type: "meta", model }), emit(event))
    }

    const flush = Effect.suspend(() => {
      const text = held
      held = ""
      return text === "" ? Effect.void : pass({ type: "text", text })
    })

    const report = (event: AgentEvent) => {
      if (event.type !== "text" || prompt.sender !== undefined) return pass(event)
      held += event.text
      // The gateway stops an answer that has grown too long, and can do so only once it sees it.
      return held.length > answerLength ? flush : Effect.void
    }

    return { report, flush }
  })
