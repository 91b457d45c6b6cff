import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { typingListener } from "../layers/listeners/Typing.js"
import type { ConfigError, StoreError } from "../schema/Failure.js"
import type { Agent } from "../services/Agent.js"
import { ChannelIdentity } from "../services/ChannelIdentity.js"
import type { Channels } from "../services/Channels.js"
import { Lifecycle } from "../services/Lifecycle.js"
import { Live } from "../services/Live.js"
import { Answers } from "../services/live/Answers.js"
import { Ownership } from "../services/Ownership.js"
import { Receive } from "../services/Receive.js"
import { Intake } from "../services/receive/Intake.js"
import { Send } from "../services/Send.js"
import type { State } from "../services/State.js"
import { serveTurns } from "./turn/Workers.js"

/** What `layer` provides. */
export type Services = Send | Receive | Live | ChannelIdentity | Lifecycle | Ownership

// Shutdown goes in reverse: stop listening, let turns finish, and then let their answers out.
const run = Effect.gen(function* () {
  yield* (yield* Lifecycle).listen(yield* typingListener)
  yield* serveTurns
  yield* (yield* Receive).listen
})

/** The whole gateway. It starts its workers and recovery at once, and drains when its scope closes. */
export const layer: Layer.Layer<Services, ConfigError | StoreError, State | Agent | Channels> = Layer.scopedDiscard(
  run
).pipe(
  Layer.provideMerge(Receive.layer),
  Layer.provideMerge(Live.layer),
  Layer.provideMerge(Send.layer),
  Layer.provide(Intake.layer),
  Layer.provide(Answers.layer),
  Layer.provideMerge(ChannelIdentity.layer),
  Layer.provideMerge(Lifecycle.layer),
  Layer.provideMerge(Ownership.layer)
)
