import { whatsapp } from "postrider/channels/whatsapp"
import type { ConformanceFixture } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeWhatsApp, graphError } from "../../../support/FakeWhatsApp.js"

export const whatsAppFixture: ConformanceFixture = async (gateway) => {
  const fake = await new FakeWhatsApp().start()
  fake.callWebhook = gateway.webhook
  const refuse = (fault: Fault) => async () => fake.failNext("/messages", fault)
  return {
    channel: (settings) => whatsapp({ ...fake.settings(), ...settings }),
    userId: fake.userId,
    chats: { direct: { kind: "direct", id: fake.userId } },
    say: (_, { text, file }) => fake.say(text, file?.bytes),
    visible: async () =>
      fake.messages.map(({ id, text, body, file, choices }) => ({
        id,
        text,
        replyToId: body.context?.message_id,
        files: file && [file],
        buttons: choices?.map(({ title }) => title)
      })),
    press: (_, shown, label) => fake.press(fake.messages.find(({ id }) => id === shown.id)!, label),
    refusals: {
      rate_limit: refuse(graphError(131056, "(#131056) Pair rate limit hit")),
      permission: refuse(graphError(131047, "(#131047) Re-engagement message")),
      not_found: refuse(graphError(131026, "Message undeliverable")),
      invalid_payload: async () => ({ kind: "direct", id: "not-a-number" }),
      auth: async () => {
        fake.token = "reissued"
      }
    },
    close: () => fake.stop()
  }
}
