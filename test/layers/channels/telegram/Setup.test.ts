import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { openBot } from "./Bot.js"

it.scopedLive("doctor names the groups in which privacy mode hides mentions, and a webhook that blocks polling", () =>
  Effect.gen(function* () {
    const { fake, adapter } = yield* openBot({ groups: { "-100": {}, "-200": {} } })
    const details = Effect.map(adapter.checkSetup!, (findings) => findings.map(({ detail }) => detail))
    expect(yield* details).toEqual([])

    fake.chats.open(-200)
    fake.administers.add(-200)
    fake.isInPrivacyMode = true
    fake.webhook = { url: "https://another.example/hook" }
    expect(yield* details).toEqual([expect.stringContaining("Another program"), expect.stringContaining("group -100")])
  })
)
