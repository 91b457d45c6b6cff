import { Effect } from "effect"
import { discord } from "postrider/channels/discord"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeDiscord } from "../../../support/FakeDiscord.js"
import { serve } from "../../../support/Serve.js"

export const room = { kind: "channel", id: "12" } as const

/** The adapter on a fresh fake, with no core around it. */
export const setUp = (settings = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeDiscord())
    const bot = yield* openAdapter(discord({ ...fake.settings, ...settings }))
    const connect = Effect.gen(function* () {
      const { beats } = bot.inlet
      const fiber = yield* Effect.forkScoped(bot.listen)
      yield* eventually(() => bot.inlet.beats > beats)
      return fiber
    })
    const heard = Effect.suspend(() => Effect.forEach(bot.inlet.events, bot.normalize))
    const texts = Effect.map(heard, (all) => [...new Set(all.map((message) => message?.body?.text))])
    const sent = (op: number) => fake.frames.filter((frame) => frame.op === op).map(({ d }) => d)
    return { fake, ...bot, connect, heard, texts, sent }
  })
