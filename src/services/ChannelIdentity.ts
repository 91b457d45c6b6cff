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
    Effect.map(Channels, ({ current }) => ({
      of: (channel) => current.get(channel)?.identity ?? deriveIdentity(channel, {})
    }))
  )

  static readonly get = (channel: string): Effect.Effect<DerivedIdentity, never, ChannelIdentity> =>
    Effect.map(ChannelIdentity, (identities) => identities.of(channel))
}
