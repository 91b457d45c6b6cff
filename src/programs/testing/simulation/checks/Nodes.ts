/** What a cluster adds to the guarantees. */
import type { Scenario } from "../Scenario.js"
import { type Check, endOfRun } from "./Evidence.js"

/** Nodes only stop in order, and have the time to finish. */
const isRolling = ({ nodes, steps, faults, limits }: Scenario) =>
  nodes !== undefined &&
  faults.length === 0 &&
  (limits.drainMs ?? 0) >= 120_000 &&
  steps.every((step) => !("ms" in step) || step.do === "stop")

export const inOnePlace: Check = function* (history) {
  const runs = history.of("run")
  for (const run of runs) {
    const earlier = runs.filter(({ index, prompt }) => index < run.index && prompt.sessionKey === run.prompt.sessionKey)
    const hadDied = (life: number) => history.of("down").some((down) => down.life === life && down.index < run.index)
    if (
      earlier.some((other) => other.life !== run.life && !hadDied(other.life) && endOfRun(history, other) > run.index)
    )
      yield `${run.prompt.turnId} ran while another node was at work in its session`
  }

  if (!isRolling(history.scenario)) return
  for (const run of runs) {
    const record = history
      .of("inbox")
      .find(({ record, index }) => record.id === run.prompt.turnId && index > run.index && record.status !== "running")
    if (run.ending === "interrupted" && !(record && record.index < (run.endedAt ?? 0)))
      yield `A rolling restart interrupted ${run.prompt.turnId}`
  }
  for (const { intent } of history.of("outbox"))
    if (intent._tag === "InDoubt") yield `A rolling restart left ${intent.id} in doubt`
}
