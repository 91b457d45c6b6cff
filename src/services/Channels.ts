import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type { ConfigError, StoreError } from "../schema/Failure.js"
import {
  type AddChannelOptions,
  type ChannelInfo,
  type ChannelSpec,
  type ChannelsService,
  makeRegistry,
  type RemoveChannelOptions
} from "./internal/channels/Registry.js"
import { type ChannelSet, follow } from "./internal/channels/Source.js"

export type { ConfiguredChannel } from "./internal/channels/Registry.js"
export type { AddChannelOptions, ChannelInfo, ChannelSet, ChannelSpec, ChannelsService, RemoveChannelOptions }

/** The channels that exist now, by name. They can be added, replaced and removed while the gateway runs. */
export class Channels extends Context.Tag("postrider/Channels")<Channels, ChannelsService>() {
  /** Starts with these channels, which are `trusted`. A wrong setting in any of them fails the layer. */
  static readonly layer = (specs: ChannelSet = {}): Layer.Layer<Channels, ConfigError> =>
    Layer.effect(Channels, makeRegistry(specs))

  static readonly add = (
    name: string,
    spec: ChannelSpec,
    options?: AddChannelOptions
  ): Effect.Effect<void, ConfigError | StoreError, Channels> =>
    Effect.flatMap(Channels, (channels) => channels.add(name, spec, options))

  static readonly remove = (name: string, options?: RemoveChannelOptions): Effect.Effect<void, StoreError, Channels> =>
    Effect.flatMap(Channels, (channels) => channels.remove(name, options))

  static readonly list: Effect.Effect<ReadonlyArray<ChannelInfo>, never, Channels> = Effect.suspend(() =>
    Effect.flatMap(Channels, (channels) => channels.list)
  )

  /**
   * Keeps the channels equal to a source, such as a table of the host's, for as long as the scope lasts. Each element
   * of the stream is the whole set, and only what differs is applied. It returns once the first set is in place. A
   * channel with a wrong setting fails alone. A source that fails is run again, and meanwhile nothing changes.
   */
  static readonly follow = <E, R>(
    source: Stream.Stream<ChannelSet, E, R>,
    options: AddChannelOptions & RemoveChannelOptions = {}
  ): Effect.Effect<void, never, R | Channels | Scope.Scope> =>
    Effect.flatMap(Channels, (channels) => follow(channels, source, options))
}
