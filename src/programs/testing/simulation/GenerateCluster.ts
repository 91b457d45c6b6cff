import { Dice } from "./Dice.js"
import { generate } from "./Generate.js"
import { type Fault, longHoldMs, type Scenario, type Step } from "./Scenario.js"

/** Nodes look at the store all the time, so hours of waiting would take too long to play. */
const isBrief = (fault: Fault) => typeof fault.what === "string" || fault.what.retryAfterMs !== longHoldMs

/** A change to the channels is each node's own, and the simulation's host knows only one. */
const changesChannels: ReadonlyArray<Step["do"]> = ["remove_channel", "replace_channel", "add_tenant"]

/** The nodes' own commits and polls come between those that a lone gateway makes. */
const spreadOut = (fault: Fault): Fault => ({ ...fault, at: fault.at * { call: 1, commit: 2, read: 8 }[fault.on] })

/**
 * A seed's scenario on several nodes, which stop, crash and lose the store between its steps. In one seed of three they
 * only stop in order and nothing else goes wrong, as in a rolling restart.
 */
export const generateCluster = (seed: number, nodes: number): Scenario => {
  const lone = generate(seed)
  const dice = new Dice(seed, 9)
  const isRolling = dice.chance(1 / 3)
  const upset = (): Step => ({
    do: isRolling ? "stop" : dice.pick("stop", "stop", "crash", "cut_off"),
    ms: dice.pick(50, 2000, 15_000),
    cue: dice.pick(undefined, "commit", "call"),
    afterMs: dice.pick(0, dice.below(60), dice.below(1500))
  })
  const steps = lone.steps
    .filter((step) => !changesChannels.includes(step.do))
    .filter((step) => !("ms" in step) || (!isRolling && step.ms <= 90_000))
    .flatMap((step) => (dice.chance(0.5) ? [step, upset()] : [step]))
    .map((step) => ({ ...step, node: dice.below(nodes) }))
  return {
    ...lone,
    nodes,
    limits: { ...lone.limits, drainMs: isRolling ? 120_000 : dice.pick(1000, 120_000) },
    downMs: Math.min(lone.downMs, 10_000),
    storeLatencyMs: Math.min(lone.storeLatencyMs, 60),
    hostileListeners: false,
    steps,
    faults: isRolling ? [] : lone.faults.filter(isBrief).map(spreadOut)
  }
}
