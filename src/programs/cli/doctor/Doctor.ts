import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Console from "effect/Console"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryState from "../../../layers/state/MemoryState.js"
import { destinationOf, unknownChannel } from "../../../schema/Destination.js"
import { agentOfChannel, defaultAgent } from "../../../schema/Route.js"
import { oneLine } from "../../../schema/text/Plain.js"
import { makeScrubber } from "../../../services/internal/secrets/Scrubber.js"
import type { LoadedConfig } from "../../config/Load.js"
import { stateLayer } from "../../gateway/Storage.js"
import { CommandFailed, exitCodes } from "../ExitCodes.js"
import { agent, config, flag, json, kind, thread, timeSpan, withConfig } from "../Options.js"
import { print, withProgress } from "../Output.js"
import { checkAgent } from "./AgentCheck.js"
import { checkChannel, checkStore, type Finding, failed, ok, warning } from "./Checks.js"
import type { LiveOptions } from "./LiveCheck.js"
import { checkRoutes } from "./RouteCheck.js"

type Tell = (findings: ReadonlyArray<Finding>) => Effect.Effect<void>

const forPeople = ({ check, result, detail, mend }: Finding) =>
  [`${result.padEnd(8)} ${check}: ${detail}`, ...(mend ? [`→ ${mend}`] : [])]
    .flatMap((text) => text.split("\n"))
    .map((line, index) => (index === 0 ? "" : " ".repeat(9)) + oneLine(line))
    .join("\n")

const usesDefaultAgent = ({ channels, agents, channelAgents, routes }: LoadedConfig) => {
  const names = Object.keys(channels).map((name) =>
    agentOfChannel(name) in agents ? name : (channelAgents[name] ?? defaultAgent)
  )
  return names.length === 0 || [...names, ...routes.map(({ agent }) => agent)].includes(defaultAgent)
}

const examine = Effect.fnUntraced(function* (loaded: LoadedConfig, prompt: boolean, tell: Tell) {
  const step = <R>(what: string, check: Effect.Effect<Finding | ReadonlyArray<Finding>, never, R>) =>
    Effect.flatMap(withProgress(() => `Checking ${what}`)(check), (found) => tell([found].flat()))
  const channels = Object.entries(loaded.channels)

  if (loaded.file === undefined) yield* tell([warning("config", "There is no config file", "Run: postrider init")])
  else if (channels.length === 0) yield* tell([warning("config", "It has no channel", "Add one under channels.")])
  else yield* tell([ok("config", loaded.file)])
  yield* step("the store", checkStore(loaded))
  yield* step("the routes", checkRoutes(loaded))
  if (loaded.agent.type !== "echo" || usesDefaultAgent(loaded))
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

const examineLive = Effect.fnUntraced(function* (loaded: LoadedConfig, options: LiveOptions, tell: Tell) {
  const { channel } = options
  const spec = new Map(Object.entries(loaded.channels)).get(channel)
  if (spec === undefined)
    return yield* tell([failed("live", `Cannot check: ${unknownChannel(channel, Object.keys(loaded.channels))}`)])
  const found = yield* Effect.provide(checkChannel(channel, spec), stateLayer(loaded))
  yield* tell(found)
  if (found.some(({ result }) => result === "failed")) return
  const { checkLive } = yield* Effect.promise(() => import("./LiveCheck.js"))
  yield* checkLive(loaded, spec, options, (finding) => tell([finding]))
})

const parameters = {
  config,
  agent,
  json,
  prompt: flag("prompt", "Send each agent one short prompt, to see that its model accepts its key. That is paid for."),
  live: flag(
    "live",
    "Check one channel in a real chat: wait for your reply, then send, edit, stream, attach and delete."
  ),
  thread,
  kind,
  wait: Options.withDefault(timeSpan("wait", "How long to wait for your reply: 2m by default."), Duration.minutes(2)),
  words: Args.repeated(
    Args.withDescription(Args.text({ name: "channel chat" }), "For --live: the channel's name, and the chat's id.")
  )
}

export const doctor = Command.make("doctor", parameters, (options) =>
  Effect.gen(function* () {
    const [channel = "", to = ""] = options.words
    if (options.words.length !== (options.live ? 2 : 0))
      return yield* new CommandFailed({
        message: "Write: postrider doctor, or postrider doctor --live <channel> <chat>",
        code: exitCodes.wrongUse
      })
    const findings: Array<Finding> = []
    const tell: Tell = (found) => {
      findings.push(...found)
      return options.json || found.length === 0 ? Effect.void : Console.log(found.map(forPeople).join("\n"))
    }
    const run = (loaded: LoadedConfig) => {
      const { scrub } = makeScrubber(loaded.secrets)
      const tellScrubbed: Tell = (found) => tell(found.map((each) => ({ ...each, detail: scrub(each.detail) })))
      if (!options.live) return examine(loaded, options.prompt, tellScrubbed)
      return Effect.catchAll(
        examineLive(loaded, { ...destinationOf({ ...options, channel, to }), wait: options.wait }, tellScrubbed),
        ({ message }) => tellScrubbed([failed("store", message, "See: postrider doctor")])
      )
    }
    yield* Effect.catchAll(withConfig(options, run), ({ message }) =>
      tell([failed("config", message, "Mend this first. The other checks need the config.")])
    )
    const failures = findings.filter(({ result }) => result === "failed").map(({ check }) => check)
    if (options.json) yield* print(true, { ok: failures.length === 0, findings }, String)
    if (failures.length > 0) return yield* new CommandFailed({ message: `Failed: ${failures.join(", ")}` })
  })
).pipe(Command.withDescription("Check the config, the store, the agent and each channel, and say how to mend them."))
