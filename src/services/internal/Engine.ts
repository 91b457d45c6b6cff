/** The parts that `Send`, `Live` and `Receive` are all made from, with a default for whatever the host leaves out. */

import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ConfigError, type StoreError } from "../../schema/Failure.js"
import { Access } from "../Access.js"
import { Channels } from "../Channels.js"
import { Http } from "../Http.js"
import { Lifecycle } from "../Lifecycle.js"
import { sharedLimits } from "../Limits.js"
import { builtTwice, Ownership, type OwnershipService } from "../Ownership.js"
import { sharedSecrets } from "../Secrets.js"
import { State } from "../State.js"
import { makeCancelWork } from "./channels/CancelWork.js"
import { OpenChannels } from "./channels/OpenChannels.js"
import { Provided, providedOr, sharedOr } from "./host/Composition.js"
import { Inbox } from "./receive/Inbox.js"
import { Background } from "./runtime/Background.js"
import { Timers } from "./runtime/Timers.js"
import { Outbox } from "./send/Outbox.js"
import { Sender } from "./send/Sender.js"

/** The engine locks the store and opens the channels when it is built, so it cannot take others of these afterwards. */
type Foundation = State | Channels | Ownership | Lifecycle

export type Engine = Sender | Outbox | OpenChannels | Timers | Background | Foundation

/** These services have members that a host cannot see, so one that it has written by hand compiles and cannot work. */
const notFromItsLayer = (name: string, advice: string) =>
  new ConfigError({ message: `This ${name} was not made by ${name}.layer, and cannot be used. ${advice}` })

/** The ownerships that engines are working under. Two engines under one of them would both deliver each message. */
const inUse = new WeakSet<OwnershipService>()

const checkFoundation = Effect.gen(function* () {
  const state = yield* State
  if (state.madeOn !== state.store)
    return yield* notFromItsLayer(
      "State",
      "Provide your Store, or one that wraps another state's store, to that layer."
    )
  if (!Object.hasOwn(yield* Lifecycle, "task"))
    return yield* notFromItsLayer("Lifecycle", "Add a listener with Lifecycle.listener.")
  if (!Object.hasOwn(yield* Channels, "attach"))
    return yield* notFromItsLayer("Channels", "To take channels from a source of your own, use Channels.follow.")
  const ownership = yield* Ownership
  if (!Object.hasOwn(ownership, "lease"))
    return yield* notFromItsLayer("Ownership", "For several gateways, use PostgresCluster.")
  const graph = yield* Provided
  graph.hasEngine = true
  if (ownership.isGuest) return
  if (inUse.has(ownership)) return yield* new ConfigError({ message: builtTwice })
  inUse.add(ownership)
  yield* Effect.addFinalizer(() => Effect.sync(() => inUse.delete(ownership)))
})

const openChannels = Effect.gen(function* () {
  const { opener } = yield* OpenChannels
  yield* (yield* Channels).attach({ ...opener, cancelWork: (yield* makeCancelWork).channel })
})

/** It is built once for a graph of layers, so those three services share one outbox and one lock on the store. */
export const engineLayer: Layer.Layer<Engine, ConfigError | StoreError, State | Channels> = Sender.layer.pipe(
  Layer.provide(Layer.provide(Layer.scopedDiscard(openChannels), Inbox.layer)),
  Layer.provideMerge(Outbox.layer),
  Layer.provideMerge(OpenChannels.layer),
  Layer.provideMerge(Timers.layer),
  Layer.provideMerge(sharedOr(Background, Background.layer)),
  Layer.provide(sharedOr(Http, Http.layer)),
  Layer.provide(sharedOr(Access, Access.layer)),
  Layer.provide(Layer.provide(Layer.scopedDiscard(checkFoundation), Provided.layer)),
  Layer.provideMerge(providedOr(Ownership, Ownership.layer)),
  Layer.provideMerge(providedOr(Lifecycle, Lifecycle.layer)),
  Layer.provideMerge(Layer.mergeAll(Layer.service(State), Layer.service(Channels), sharedLimits, sharedSecrets))
)

const foundation = Effect.all({ State, Channels, Ownership, Lifecycle })

/** The engine, for a gateway. It fails if a layer of the host's has built the engine on other services than these. */
export const engineOnThisFoundation: Layer.Layer<Engine, ConfigError | StoreError, Foundation> = Layer.unwrapEffect(
  Effect.map(foundation, (wanted) =>
    Layer.tap(engineLayer, (engine) =>
      Effect.gen(function* () {
        const used = yield* Effect.provide(foundation, engine)
        const names = ["State", "Channels", "Ownership", "Lifecycle"] as const
        const name = names.find((each) => used[each] !== wanted[each])
        if (name === undefined) return
        return yield* new ConfigError({
          message: `Send.layer, Live.layer or Receive.layer was built with another ${name} than the gateway has. Provide ${name} in a later Layer.provide than the layers that use them.`
        })
      })
    )
  )
)
