// One gateway on SQLite, to which the benchmark adds bots while it runs.
import { Layer, ManagedRuntime, Stream } from "effect"
import { Agent, Channels, Postrider, SqliteState } from "../dist/index.js"
import { telegram } from "../dist/layers/channels/telegram/index.js"
import { chunksOf, obey } from "./BotHost.mjs"

const { apiRoot } = JSON.parse(process.argv[2])
const agent = Agent.fromStream(({ text }) => Stream.fromIterable(chunksOf(text)))
const runtime = ManagedRuntime.make(
  Layer.provide(Postrider.layer, [agent, Channels.layer(), SqliteState.layer({ filename: "state.db" })])
)
await runtime.runtime()

obey((token) =>
  runtime.runPromise(
    Channels.add(`bot-${parseInt(token, 10)}`, telegram({ token, apiRoot, senderPolicy: "open", pacing: false }))
  )
)
