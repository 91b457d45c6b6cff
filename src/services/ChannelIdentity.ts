import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type DerivedIdentity, deriveIdentity } from "../schema/Identity.js"
import { Channels } from "./Channels.js"

export interface ChannelIdentityService {
  /** A channel that is not configured has the defaults of its name. */
  readonly of: (channel: string) => DerivedIdentity
}

/** Who the agent is in each channel. It is metadata, and changes no routing or access. */
export class ChannelIdentity extends Context.Tag("postrider/ChannelIdentity")<
  ChannelIdentity,
  ChannelIdentityService
>() {
  static readonly layer: Layer.Layer<ChannelIdentity, never, Channels> = Layer.effect(
    ChannelIdentity,
    Effect.gen(function* () {
      const derived = new Map(
        [...(yield* Channels)].map(([name, { settings }]) => [name, deriveIdentity(name, settings)])
      )
      for (const { warnings } of derived.values())
        yield* Effect.forEach(warnings, (warning) => Effect.logWarning(warning))
      return { of: (channel) => derived.get(channel) ?? deriveIdentity(channel, {}) }
    })
  )

  static readonly get = (channel: string): Effect.Effect<DerivedIdentity, never, ChannelIdentity> =>
    Effect.map(ChannelIdentity, (identities) => identities.of(channel))
}
