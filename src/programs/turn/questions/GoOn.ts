/** Asks whether a turn should go on, when its work is gone and may have had effects. The agent hears nothing of it. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { Run } from "../Run.js"
import { ask } from "./Ask.js"

const title = "My work on your message was interrupted, and part of it may already be done. Shall I go on?"

/** It ends the run with what was decided. */
export const askWhetherToGoOn = (run: Run): Effect.Effect<void, StoreError> =>
  Effect.map(
    ask(run, { id: `attempt ${run.head.attempt}`, title, asks: { kind: "choice", options: ["Yes", "No"] } }),
    (outcome) => {
      const goesOn = outcome._tag === "Chosen" && outcome.indexes[0] === 0
      run.end(goesOn ? { _tag: "Continued" } : { _tag: "Abandoned", wasAsked: outcome._tag !== "Withdrawn" })
    }
  )
