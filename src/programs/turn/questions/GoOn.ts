/** Asks whether a turn should go on, when its work is gone and may have had effects. The agent hears nothing of it. */

import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { phrase } from "../../../schema/Words.js"
import type { Run } from "../Run.js"
import { ask } from "./Ask.js"
import { type AgentQuestion } from "./PostQuestion.js"

const questionFor = ({
  head,
  transport: {
    channel: { settings }
  }
}: Run): AgentQuestion => ({
  id: `attempt ${head.attempt}`,
  title: phrase(settings, "goOn"),
  asks: { kind: "choice", options: [phrase(settings, "yes"), phrase(settings, "no")] }
})

/** It ends the run with what was decided. */
export const askWhetherToGoOn = (run: Run): Effect.Effect<void, StoreError> =>
  Effect.map(ask(run, questionFor(run)), (outcome) => {
    const goesOn = outcome._tag === "Chosen" && outcome.indexes[0] === 0
    run.end(goesOn ? { _tag: "Continued" } : { _tag: "Abandoned", wasAsked: outcome._tag !== "Withdrawn" })
  })
