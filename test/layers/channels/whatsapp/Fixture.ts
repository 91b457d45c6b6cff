import { whatsapp } from "postrider/channels/whatsapp"
import type { ConformanceFixture, SharedContent } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeWhatsApp, graphError } from "../../../support/FakeWhatsApp.js"

const messageWith = (content: SharedContent, fake: FakeWhatsApp) => {
  const text = (body: string) => ({ type: "text", text: { body } })
  switch (content.kind) {
    case "quote":
    case "quotedFile":
      return { ...text(content.text), context: { from: fake.userId, id: content.to.id } }
    case "forward":
      return { ...text(content.text), context: { forwarded: true } }
    case "location":
      return { type: "location", location: content }
    case "contact":
      return { type: "contacts", contacts: [{ name: { formatted_name: content.name }, phones: [content] }] }
    case "sticker":
      return { type: "sticker", sticker: { id: fake.keep(Buffer.from("RIFF"), "image/webp"), mime_type: "image/webp" } }
    case "linkCard":
      return { ...text("Hello"), referral: { source_type: "ad", source_url: content.url, headline: content.title } }
    default:
      return { type: "unsupported", unsupported: { type: "poll_creation" }, errors: [{ code: 131051 }] }
  }
}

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
    edit: (_, original_message_id, { text: body }) =>
      fake.write({ type: "edit", edit: { original_message_id, message: { type: "text", text: { body } } } }),
    delete: (_, original_message_id) => fake.write({ type: "revoke", revoke: { original_message_id } }),
    react: (_, { id }, { emoji, remove }) =>
      fake.write({ type: "reaction", reaction: { message_id: id, emoji: remove ? undefined : emoji } }),
    moveChat: async () => {
      await fake.write({
        type: "system",
        system: { type: "user_changed_number", body: "Changed", wa_id: "16505550199" }
      })
      return { kind: "direct", id: "16505550199" }
    },
    reactionsOn: async (_, id) => [fake.reactions.get(id)].flatMap((emoji) => emoji || []),
    share: (_, content) => fake.write(messageWith(content, fake)),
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
