import { Effect } from "effect"
import * as MemoryState from "../../src/layers/state/MemoryState.js"
import { checkChannel } from "../../src/programs/cli/doctor/Checks.js"

/** What `doctor` says of a channel, one line for each finding. */
export const doctorOn = (channel) =>
  checkChannel("it", channel).pipe(
    Effect.map((findings) => findings.map(({ result, detail, mend = "" }) => `${result}: ${detail} ${mend}`.trim())),
    Effect.provide(MemoryState.layer),
    Effect.runPromise
  )
