import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { typingListener } from "../layers/listeners/Typing.js"
import type { ConfigError, StoreError } from "../schema/Failure.js"
import { Access } from "../services/Access.js"
import type { Agent } from "../services/Agent.js"
import { sharedAgents } from "../services/Agents.js"
import { ChannelIdentity } from "../services/ChannelIdentity.js"
import { Channels } from "../services/Channels.js"
import { sharedCommands } from "../services/Commands.js"
import { Conversations } from "../services/Conversations.js"
import { Http } from "../services/Http.js"
import { engineOnThisFoundation } from "../services/internal/Engine.js"
import { Provided, providedOr, shared, sharedOr } from "../services/internal/host/Composition.js"
import { Acceptor } from "../services/internal/receive/Accept.js"
import { Background } from "../services/internal/runtime/Background.js"
import { Lifecycle } from "../services/Lifecycle.js"
import { sharedLimits } from "../services/Limits.js"
import { Live } from "../services/Live.js"
import { Ownership } from "../services/Ownership.js"
import { Receive } from "../services/Receive.js"
import { Routes } from "../services/Routes.js"
import { sharedSecrets } from "../services/Secrets.js"
import { Send } from "../services/Send.js"
import { Sessions } from "../services/Sessions.js"
import type { State } from "../services/State.js"
import { Transcriber } from "../services/Transcriber.js"
import { serveReminders } from "./senders/ReminderWorker.js"
import { serveInbox } from "./turn/InboxWorker.js"

/** What `layer` provides. */
export type Services = Send | Receive | Live | ChannelIdentity | Lifecycle | Ownership | Channels | Conversations

/** Every service that a host can replace. */
export type Replaceable =
  Exclude<Services, Conversations> | State | Agent | Access | Sessions | Routes | Http | Transcriber

// Shutdown goes in reverse: let turns finish while their approvals are heard, stop listening, and then let their answers out.
const run = Effect.gen(function* () {
  const graph = yield* Provided
  graph.hasStarted = true
  yield* (yield* Lifecycle).listen(yield* typingListener)
  yield* serveInbox
  yield* serveReminders
  const receive = yield* Receive
  yield* receive.listen
  const ownership = yield* Ownership
  ownership.setTakesWork(true)
  yield* Effect.addFinalizer(() => receive.drain)
})

/** The engine may have been built before the gateway, for a layer of the host's. From here on it uses the gateway's services. */
const shareServices = Layer.mergeAll(
  shared(Http),
  shared(Access),
  shared(Sessions),
  shared(Routes),
  shared(ChannelIdentity),
  shared(Send),
  shared(Receive),
  Layer.provide(shared(Background), Layer.fresh(Background.layer))
)

/**
 * The gateway with no defaults: leaving out any service that it uses is a compile error. It listens to the platforms
 * through `Receive`, runs the agent, and writes each answer through `Live` and `Send`.
 */
export const layerCore: Layer.Layer<never, ConfigError | StoreError, Replaceable> = Layer.scopedDiscard(run).pipe(
  Layer.provide(Acceptor.layer),
  Layer.provide(engineOnThisFoundation),
  Layer.provide(shareServices),
  Layer.provide(Layer.mergeAll(sharedLimits, sharedSecrets, sharedCommands, sharedAgents)),
  Layer.provideMerge(Provided.layer)
)

/**
 * The whole gateway, on the services that you provide and defaults for the rest. It starts its workers and recovery at
 * once, and drains when its scope closes.
 */
export const layer: Layer.Layer<Services, ConfigError | StoreError, State | Agent | Channels> = layerCore.pipe(
  Layer.provideMerge(Conversations.layer),
  Layer.provideMerge(providedOr(Receive, Receive.layer)),
  Layer.provideMerge(providedOr(Live, Live.layer)),
  Layer.provideMerge(sharedOr(Send, Send.layer)),
  Layer.provideMerge(sharedOr(ChannelIdentity, ChannelIdentity.layer)),
  Layer.provide(providedOr(Transcriber, Transcriber.layerNone)),
  Layer.provide(sharedOr(Sessions, Sessions.layer)),
  Layer.provide(sharedOr(Routes, Routes.layer)),
  Layer.provide(sharedOr(Access, Access.layer)),
  Layer.provide(sharedOr(Http, Http.layer)),
  Layer.provideMerge(providedOr(Ownership, Ownership.layer)),
  Layer.provideMerge(providedOr(Lifecycle, Lifecycle.layer)),
  Layer.provideMerge(Layer.merge(sharedLimits, Layer.service(Channels)))
)
