import { twitch } from "postrider/channels/twitch"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { dropped, FakeTwitch } from "../../../support/FakeTwitch.js"

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeTwitch().start()
  return {
    channel: (settings) => twitch({ ...fake.settings, join: ["streamer"], ...settings }),
    userId: "300",
    chats: { room: { kind: "group", id: "200" } },
    say: async (_, { text, mention }) => fake.say(mention ? `@Helper ${text}` : text),
    visible: async () => fake.lines.filter(({ from }) => from === "100"),
    delete: async (_, id) => fake.remove(id),
    removeBot: async ({ id }) => fake.revoke(id, "chat_user_banned"),
    share: async (_, content) => content.kind === "quote" && fake.say(content.text, { replyToId: content.to.id }),
    issuedSecrets: () => fake.issued,
    refusals: {
      rate_limit: async () => fake.failNext("/chat/messages", dropped("msg_slowmode")),
      permission: async () => fake.failNext("/chat/messages", dropped("followers_only_mode")),
      invalid_payload: async () => fake.failNext("/chat/messages", { kind: "answer", status: 422 }),
      not_found: async () => ({ kind: "group", id: "nobody" }),
      auth: async () => {
        fake.accessTokens.clear()
        fake.refreshToken = "revoked"
      }
    },
    close: () => fake.stop()
  }
}

const checks = await conformance(fixture)

describe("Twitch", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
