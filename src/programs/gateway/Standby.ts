/** A gateway that listens to one channel and answers nothing. What people say meanwhile waits for the real one. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as EchoAgent from "../../layers/agents/EchoAgent.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { Conversations } from "../../services/Conversations.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { listenerOf, Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { Sessions } from "../../services/Sessions.js"
import { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"
import type { AppServices } from "../http/AppServices.js"
import { Metrics } from "../http/Metrics.js"
import { afterCouriers } from "../senders/Courier.js"
import { foundation } from "./Gateway.js"

/** It locks the store, since a bot has one listener, but takes no lease, and so runs no turn and sends nothing. */
const onlyListening = (channel: string) =>
  Layer.scoped(
    Ownership,
    Effect.gen(function* () {
      yield* (yield* State).store.lock
      return {
        ...Context.get(yield* Layer.build(Ownership.layerGuest), Ownership),
        singleton: (name, run) =>
          name === listenerOf(channel) ? Effect.asVoid(Effect.forkScoped(Effect.interruptible(run))) : Effect.void
      }
    })
  )

/** A message that has no session is stored undecided, and the next gateway screens it by its own rules. */
const noSessions = Layer.succeed(Sessions, { keyOf: () => Effect.fail("No gateway was running") })

/** It fails as `locked` while a gateway runs. Run `Receive.listen` to start listening. */
export const standbyLayer = (
  config: LoadedConfig,
  channel: string
): Layer.Layer<AppServices, StoreError | ConfigError> =>
  // The HTTP server's type asks for `Conversations`, and that for an agent. Neither is ever called.
  Layer.merge(Receive.layer, Layer.provide(Conversations.layer, EchoAgent.layer())).pipe(
    Layer.provideMerge(Send.layer),
    Layer.provide([noSessions, afterCouriers(onlyListening(channel))]),
    Layer.provideMerge(Metrics.layer),
    Layer.provideMerge(Lifecycle.layer),
    Layer.provideMerge(foundation(config))
  )
