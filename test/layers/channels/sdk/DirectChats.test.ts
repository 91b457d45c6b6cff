import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { discord } from "postrider/channels/discord"
import { googleChat } from "postrider/channels/google-chat"
import { mattermost } from "postrider/channels/mattermost"
import { slack } from "postrider/channels/slack"
import { openAdapter } from "../../../support/Adapter.js"
import { FakeDiscord } from "../../../support/FakeDiscord.js"
import { FakeGoogleChat } from "../../../support/FakeGoogleChat.js"
import { FakeMattermost } from "../../../support/FakeMattermost.js"
import { FakeSlack } from "../../../support/FakeSlack.js"
import { serve } from "../../../support/Serve.js"

const fresh = (Fake) => Effect.suspend(() => serve(new Fake()))

const platforms = {
  Discord: Effect.map(fresh(FakeDiscord), (fake) => ({
    id: fake.person.id,
    channel: (operators) => discord({ ...fake.settings, operators }),
    texts: () => fake.visible("11").map(({ content }) => content)
  })),
  Mattermost: Effect.map(fresh(FakeMattermost), (fake) => ({
    id: fake.person.id,
    channel: (operators) => mattermost({ ...fake.settings, operators }),
    texts: () => fake.visible(fake.direct.id).map(({ message }) => message)
  })),
  Slack: Effect.map(fresh(FakeSlack), (fake) => ({
    id: "UADA",
    channel: (operators) => slack({ ...fake.settings, operators }),
    texts: () => fake.workspace.visible("D1").map(({ text }) => text)
  })),
  "Google Chat": Effect.map(fresh(FakeGoogleChat), (fake) => ({
    id: fake.user.name,
    channel: (operators) => googleChat({ ...fake.settings(), operators }),
    texts: () => fake.messages.filter(({ name }) => name.startsWith("spaces/dm/")).map(({ text }) => text)
  }))
}

const to = (id, text) => ({ target: { kind: "direct", id }, body: { text } })

for (const [name, platform] of Object.entries(platforms))
  it.scopedLive(`on ${name}, a message to an operator's user id reaches them, and is edited after a restart`, () =>
    Effect.gen(function* () {
      const { id, channel, texts } = yield* platform
      const [part] = yield* (yield* openAdapter(channel([id]))).send(to(id, "May I"))
      expect(texts()).toEqual(["May I"])

      const { adapter, context, render } = yield* openAdapter(channel([id]))
      const [unit] = yield* render(to(id, "Approved"))
      yield* adapter.send.edit(context(to(id, "Approved")), part, unit)
      expect(texts()).toEqual(["Approved"])
    })
  )

for (const name of ["Mattermost", "Google Chat"] as const)
  it.scopedLive(`on ${name}, a user's id is an address even if the settings do not list it`, () =>
    Effect.gen(function* () {
      const { id, channel, texts } = yield* platforms[name]
      yield* (yield* openAdapter(channel([]))).send(to(id, "Hello"))
      expect(texts()).toEqual(["Hello"])
    })
  )

it.scopedLive("a Slack app that may not open chats still posts to an operator", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeSlack())
    fake.workspace.scopes.delete("im:write")
    yield* (yield* openAdapter(slack({ ...fake.settings, operators: ["UADA"] }))).send(to("UADA", "May I"))
    expect(fake.workspace.visible("D1")).toMatchObject([{ text: "May I" }])
  })
)
