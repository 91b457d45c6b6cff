import { Effect } from "effect"
import { telegram } from "../../../../src/layers/channels/telegram/index.js"
import { openAdapter } from "../../../support/Adapter.js"
import { FakeTelegram } from "../../../support/FakeTelegram.js"
import { serve } from "../../../support/Serve.js"

export const direct = { kind: "direct", id: "1" } as const
export const group = { kind: "group", id: "-100" } as const

/** The adapter, on a fake that knows one person and one group. */
export const openBot = (settings: Partial<Parameters<typeof telegram>[0]> = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeTelegram())
    fake.chats.open(1)
    fake.chats.open(-100)
    return { fake, ...(yield* openAdapter(telegram({ ...fake.settings, ...settings }))) }
  })
