/** The smallest host: an agent of one function, in the terminal. `telegram({ token })` would put it into Telegram. */
import { NodeRuntime } from "@effect/platform-node"
import { Effect, Layer } from "effect"
import { Agent, Channels, Postrider, SqliteState } from "postrider"
import { terminal } from "postrider/channels/terminal"

const agent = Agent.fromEffect(({ text }) => Effect.succeed(`You said: ${text}`))
const channels = Channels.layer({ here: terminal({ senderPolicy: "open" }) })
const state = SqliteState.layer({ filename: "state.db" })

Postrider.layer.pipe(Layer.provide([agent, channels, state]), Layer.launch, NodeRuntime.runMain)
