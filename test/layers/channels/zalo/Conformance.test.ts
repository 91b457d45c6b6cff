import { zalo } from "postrider/channels/zalo"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeZalo, zaloError } from "../../../support/FakeZalo.js"

const fixture =
  (webhook?: { url: string }): ConformanceFixture =>
  async (gateway) => {
    const fake = await new FakeZalo().start()
    fake.callWebhook = gateway.webhook
    const refuse = (code: number, description: string) => async () =>
      fake.failNext("/sendMessage", { kind: "answer", ...zaloError(code, description) })
    return {
      channel: (settings) => zalo({ ...fake.settings, webhook, ...settings }),
      userId: "user1",
      chats: { direct: { kind: "direct", id: "user1" }, room: { kind: "group", id: "group1" } },
      mentionsOnly: true,
      issuedSecrets: () => (fake.webhook ? [fake.webhook.secret_token] : []),
      say: ({ kind }, { text, file }) =>
        kind === "direct" ? fake.say("user1", text, file?.bytes) : fake.say("group1", `@Bot Helper ${text}`),
      share: ({ id }, { kind }) =>
        kind === "sticker"
          ? fake.send(id, kind, { sticker: "e6a1", url: "https://a.example" })
          : fake.send(id, "unsupported"),
      visible: async (chat) =>
        fake.sent
          .filter(({ chat_id }) => chat_id === chat.id)
          .map(({ id, text = "", photo }) => {
            const url = photo ?? /https:\S+\/files\/\S+/.exec(text)?.[0]
            return { id, text, files: url ? [{ url }] : undefined }
          }),
      refusals: {
        rate_limit: refuse(429, "Quota exceeded"),
        invalid_payload: refuse(400, "Bad request"),
        not_found: async () => ({ kind: "direct", id: "nobody" }),
        auth: async () => {
          fake.token = "1459232241:another"
        }
      },
      close: () => fake.stop()
    }
  }

const webhook = await conformance(fixture({ url: "https://bot.example/webhooks/zalo" }))
const polling = await conformance(fixture())

describe("Zalo, by webhook", () => {
  for (const check of webhook) it.concurrent(check.name, check.run)
})

describe("Zalo, polling", () => {
  for (const check of polling.filter(({ name }) => /question|event/.test(name))) it.concurrent(check.name, check.run)
})
