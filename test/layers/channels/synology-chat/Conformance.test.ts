import { synologyChat } from "postrider/channels/synology-chat"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeSynologyChat, synologyError } from "../../../support/FakeSynologyChat.js"

const fixture: ConformanceFixture = async (gateway) => {
  const fake = await new FakeSynologyChat().start()
  fake.callWebhook = gateway.webhook
  const refuse = (code: number, errors: string) => async () =>
    fake.failNext(({ method }) => method === "POST", { kind: "answer", ...synologyError(code, errors) })
  return {
    channel: (settings) =>
      synologyChat({ ...fake.settings, webhookUrl: "http://bot.example/webhooks/nas", ...settings }),
    userId: "5",
    chats: { direct: { kind: "direct", id: "5" }, room: { kind: "group", id: "12" } },
    crowdMention: "@channel",
    say: ({ kind }, { text, mention }) => fake.say(mention ? `helper ${text}` : text, kind !== "direct"),
    visible: async (chat) =>
      fake.posts
        .filter(({ to }) => to === chat.id)
        .map(({ id, text, attachments, file_url }) => ({
          id: String(id),
          text,
          files: file_url ? [{ url: file_url }] : undefined,
          buttons: attachments?.[0]?.actions.map((action) => action.text),
          pingsCrowd: text.includes("@channel")
        })),
    press: (_, { id }, label) => fake.press(Number(id), label),
    refusals: {
      transient: refuse(102, "no such API"),
      rate_limit: refuse(411, "create post too fast"),
      invalid_payload: refuse(410, "msg too long"),
      not_found: async () => ({ kind: "direct", id: "404" }),
      permission: async () => ({ kind: "group", id: "13" }),
      auth: async () => {
        fake.token = "AnotherToken"
      }
    },
    close: () => fake.stop()
  }
}

const checks = await conformance(fixture)

describe("Synology Chat", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
