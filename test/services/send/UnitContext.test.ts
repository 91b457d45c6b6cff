import { expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { Channels, EchoAgent, MemoryState, Postrider, Send } from "postrider"
import { defineChannel, defineChannelMessageAdapter } from "postrider/channel-message"

it.live("an adapter that spreads its context keeps the unit's key", () => {
  const keys: Array<string> = []
  const adapter = defineChannelMessageAdapter({
    capabilities: { text: {} },
    account: Effect.succeed({ id: "bot" }),
    send: {
      send: (ctx) =>
        Effect.sync(() => {
          keys.push(ctx.idempotencyKey, { ...ctx }.idempotencyKey)
          return {}
        })
    }
  })
  const about = { title: "Copier", example: {} }
  const copier = defineChannel({
    type: "copier",
    about,
    config: Schema.Struct({}),
    make: () => Effect.succeed(adapter)
  })
  return Effect.gen(function* () {
    yield* Send.send({ channel: "copier", target: { kind: "direct", id: "1" }, body: { text: "a" } })
    expect(keys).toEqual([expect.stringMatching(/^[\da-f]{64}$/), keys[0]])
  }).pipe(
    Effect.provide(
      Layer.provide(Postrider.layer, [Channels.layer({ copier: copier({}) }), EchoAgent.layer(), MemoryState.layer])
    )
  )
})
