import { Effect, Schema } from "effect"
import { defineChannel, defineChannelMessageAdapter } from "postrider/channel-message"

/** A channel that takes every send, with whatever else a test gives its adapter. */
export const plainChannel = (more, settings = {}) =>
  defineChannel({
    type: "plain",
    about: { title: "Plain", example: {} },
    config: Schema.Struct({}),
    make: () =>
      Effect.succeed(
        defineChannelMessageAdapter({
          capabilities: { text: {} },
          account: Effect.succeed({ id: "bot" }),
          send: { send: () => Effect.succeed({}) },
          ...more
        })
      )
  })({ senderPolicy: "open", ...settings })
