import * as Command from "@effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryState from "../../layers/state/MemoryState.js"
import { oneLine } from "../../schema/Identity.js"
import { agentOfChannel } from "../../services/Agents.js"
import { makeScrubber } from "../../services/internal/Scrubber.js"
import type { LoadedConfig } from "../config/Load.js"
import { stateLayer } from "../gateway/Storage.js"
import { checkAgent } from "./AgentCheck.js"
import { checkChannel, checkStore, type Finding, failed, ok, warning } from "./Checks.js"
import { CommandFailed } from "./ExitCodes.js"
import { agent, config, flag, json, withConfig } from "./Options.js"
import { print, withProgress } from "./Output.js"

type Tell = (findings: ReadonlyArray<Finding>) => Effect.Effect<void>

const forPeople = ({ check, result, detail, mend }: Finding) =>
  [`${result.padEnd(8)} ${check}: ${detail}`, ...(mend ? [`→ ${mend}`] : [])]
    .flatMap((text) => text.split("\n"))
    .map((line, index) => (index === 0 ? "" : " ".repeat(9)) + oneLine(line))
    .join("\n")

const examine = Effect.fnUntraced(function* (loaded: LoadedConfig, prompt: boolean, tell: Tell) {
  const { scrub } = makeScrubber(loaded.secrets)
  const step = <R>(what: string, check: Effect.Effect<Finding | ReadonlyArray<Finding>, never, R>) =>
    Effect.flatMap(withProgress(() => `Checking ${what}`)(check), (found) =>
      tell([found].flat().map((each) => ({ ...each, detail: scrub(each.detail) })))
    )
  const channels = Object.entries(loaded.channels)

  if (loaded.file === undefined) yield* tell([warning("config", "There is no config file", "Run: postrider init")])
  else if (channels.length === 0) yield* tell([warning("config", "It has no channel", "Add one under channels.")])
  else yield* tell([ok("config", loaded.file)])
  yield* step("the store", checkStore(loaded))
  yield* step("the agent", checkAgent("agent", loaded.agent, { prompt }))
  for (const [name, own] of Object.entries(loaded.agents)) {
    const channel = channels.find(([channel]) => agentOfChannel(channel) === name)?.[0]
    const label = channel === undefined ? `agent ${name}` : `agent of ${channel}`
    yield* step(`the ${label}`, checkAgent(label, own, { prompt }))
  }
  // Some platforms keep a login in the store. A store that fails must not hide the state of the others.
  yield* Effect.provide(
    Effect.forEach(channels, ([name, spec]) => step(name, checkChannel(name, spec)), { concurrency: 8 }),
    Layer.orElse(stateLayer(loaded), () => MemoryState.layer)
  )
})

const prompt = flag(
  "prompt",
  "Send each agent one short prompt, to see that its model accepts its key. That is paid for."
)

export const doctor = Command.make("doctor", { config, agent, json, prompt }, (options) =>
  Effect.gen(function* () {
    const findings: Array<Finding> = []
    const tell: Tell = (found) => {
      findings.push(...found)
      return options.json ? Effect.void : Console.log(found.map(forPeople).join("\n"))
    }
    yield* Effect.catchAll(
      withConfig(options, (loaded) => examine(loaded, options.prompt, tell)),
      ({ message }) => tell([failed("config", message, "Mend this first. The other checks need the config.")])
    )
    const failures = findings.filter(({ result }) => result === "failed").map(({ check }) => check)
    if (options.json) yield* print(true, { ok: failures.length === 0, findings }, String)
    if (failures.length > 0) return yield* new CommandFailed({ message: `Failed: ${failures.join(", ")}` })
  })
).pipe(Command.withDescription("Check the config, the store, the agent and each channel, and say how to mend them."))
