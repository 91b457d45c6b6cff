import { homedir } from "node:os"
import { join } from "node:path"
import * as Command from "@effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { terminalOn } from "../../layers/channels/terminal/Streams.js"
import { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"
import { gatewayLayer } from "../gateway/Gateway.js"
import { agent, config, withConfig } from "./Options.js"

const name = "terminal"

const hasWork = Effect.flatMap(State, ({ inbox, outbox }) =>
  Effect.map(Effect.all([inbox.counts, outbox.counts]), (counts) =>
    counts.flat().some(({ channel, stage }) => channel === name && stage === "queued")
  )
)

const chatOn = (loaded: LoadedConfig, path: string) => {
  const ended = Effect.unsafeMakeLatch()
  const terminal = terminalOn({ input: process.stdin, output: process.stdout, onEnd: () => ended.unsafeOpen() })
  const channels = {
    [name]: terminal({ senderPolicy: "open", operators: ["you"], dispatchMode: "followup", streaming: "block" })
  }
  const alone: LoadedConfig = {
    ...loaded,
    channels,
    agents: {},
    routes: [],
    channelAgents: {},
    keepersIn: undefined,
    schedules: {},
    hooks: {},
    alerts: false,
    messageTool: { ...loaded.messageTool, destinations: {} },
    cluster: false,
    protectedPaths: [...loaded.protectedPaths, path],
    state: { type: "sqlite", path }
  }
  return Effect.gen(function* () {
    if (process.stdin.isTTY)
      yield* Console.error(`\rChatting with the ${loaded.agent.type} agent. /help lists the commands, and Ctrl-D ends.`)
    yield* ended.await
    while (yield* hasWork) yield* Effect.sleep(20)
  }).pipe(Effect.provide(gatewayLayer(alone, "none")))
}

export const chat = Command.make("chat", { config, agent }, (options) =>
  withConfig(options, (loaded) => {
    const path = loaded.state.type === "sqlite" ? loaded.state.path : join(homedir(), ".postrider", "state.db")
    // A gateway that is running has the store, so then the chat keeps a small one beside it.
    return Effect.catchIf(
      chatOn(loaded, path),
      (error) => error._tag === "StoreError" && error.reason === "locked",
      () => chatOn(loaded, `${path}-chat`)
    )
  })
).pipe(Command.withDescription("Talk to the agent in this terminal."))
