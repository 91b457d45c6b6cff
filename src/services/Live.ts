import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { ConfigError, SendFailure, StoreError } from "../schema/Failure.js"
import type { MessageAddress } from "../schema/Message.js"
import type { Channels } from "./Channels.js"
import { engineLayer } from "./internal/Engine.js"
import { sharedOr } from "./internal/host/Composition.js"
import { type LiveMessage, type LiveOptions, makeOpenLive, type OpenLive } from "./internal/live/Open.js"
import { makeComposer } from "./internal/send/Composer.js"
import { Send } from "./Send.js"
import type { State } from "./State.js"

export interface LiveService {
  /** If the scope closes before `finish`, the preview is removed. Every agent's answer is written through this too. */
  readonly open: OpenLive
}

const make = Effect.gen(function* () {
  const composer = yield* makeComposer(yield* Send)
  return { open: yield* makeOpenLive(composer) }
})

/** Shows a message while it is being written, and leaves it visible once. All that it shows goes through `Send`. */
export class Live extends Context.Tag("postrider/Live")<Live, LiveService>() {
  static readonly layer: Layer.Layer<Live, ConfigError | StoreError, State | Channels> = Layer.scoped(Live, make).pipe(
    Layer.provide(engineLayer),
    Layer.provide(sharedOr(Send, Send.layer))
  )

  static readonly open = (
    address: MessageAddress,
    options?: LiveOptions
  ): Effect.Effect<LiveMessage, SendFailure | StoreError, Live | Scope.Scope> =>
    Effect.flatMap(Live, (live) => live.open(address, options))
}
