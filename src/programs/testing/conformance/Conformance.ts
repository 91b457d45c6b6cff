import assert from "node:assert/strict"
import { describe } from "../../../schema/Failure.js"
import { buttons } from "./checks/Buttons.js"
import { content } from "./checks/Content.js"
import { doubt } from "./checks/Doubt.js"
import { events } from "./checks/Events.js"
import { features } from "./checks/Features.js"
import { forgery } from "./checks/Forgery.js"
import { previews } from "./checks/Previews.js"
import { receiving } from "./checks/Receiving.js"
import { refusals } from "./checks/Refusals.js"
import { sending } from "./checks/Sending.js"
import type { ConformanceCheck, ConformanceFixture } from "./Fixture.js"
import { Stage } from "./Stage.js"
import { type Check, type Declared, Trial } from "./Trial.js"

export interface ConformanceOptions {
  /** How long to wait for any one thing to happen. 40 s if absent. */
  readonly patienceMs?: number
}

/** What a failure needs beside its message, to be understood. */
const account = ({ tap, logs }: Stage): string => {
  const calls = tap.calls.slice(-12).map(({ op, text, outcome }) => {
    const result = outcome?.ok
      ? "ok"
      : outcome?.error
        ? `${outcome.error.kind}: ${outcome.error.message}`
        : "no outcome"
    return `  ${op} ${JSON.stringify(text.slice(0, 40))} -> ${result}`
  })
  return ["Last calls:", ...calls, "Last log lines:", ...logs.slice(-8).map((line) => `  ${line.slice(0, 600)}`)].join(
    "\n"
  )
}

/** Starts a platform and a gateway on it, and clears both away afterwards. */
export const withTrial = async <A>(
  fixture: ConformanceFixture,
  { patienceMs = 40_000, skipsWaits }: ConformanceOptions & { readonly skipsWaits?: boolean },
  check: Omit<Check, "run">,
  use: (trial: Trial) => Promise<A>
): Promise<A> => {
  const stage = new Stage(patienceMs, skipsWaits)
  const platform = await fixture({ webhook: (call) => stage.webhook(call) })
  try {
    const trial = new Trial(stage, platform, check)
    await trial.restart()
    const result = await use(trial)
    const unasked = trial.unasked.map(({ text }) => `A turn began that nobody asked for: ${text}`)
    assert.deepEqual([...trial.faults, ...unasked], [])
    return result
  } catch (cause) {
    throw new Error(`${describe(cause)}\n${account(stage)}`, { cause })
  } finally {
    await stage.stop().finally(platform.close)
  }
}

const declarations = async ({ adapter, platform }: Trial): Promise<Declared> => ({
  adapter,
  capabilities: adapter.capabilities,
  platform,
  inbound: adapter.receive?.((receive, origin) => ({
    listen: receive.listen !== undefined,
    webhook: receive.webhook !== undefined,
    download: receive.download !== undefined,
    menu: receive.setCommands !== undefined,
    origin: origin?.decode !== undefined
  }))
})

export const checksFor = async (
  fixture: ConformanceFixture,
  options: ConformanceOptions
): Promise<ReadonlyArray<Check>> => {
  const declared = await withTrial(fixture, options, { name: "declarations" }, declarations)
  return [sending, refusals, doubt, receiving, buttons, events, content, forgery, features, previews]
    .flatMap((checks) => checks(declared))
    .flatMap((check) => check || [])
}

/**
 * The checks that an adapter's declarations call for. Each runs the real core against a fresh platform from `fixture`.
 *
 *     for (const check of await conformance(fixture)) it.concurrent(check.name, check.run)
 */
export const conformance = async (
  fixture: ConformanceFixture,
  options: ConformanceOptions = {}
): Promise<ReadonlyArray<ConformanceCheck>> => {
  const checks = await checksFor(fixture, options)
  return checks.map((check) => ({ name: check.name, run: () => withTrial(fixture, options, check, check.run) }))
}
