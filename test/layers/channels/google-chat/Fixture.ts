import { googleChat } from "postrider/channels/google-chat"
import type { ConformanceGateway, ConformancePlatform, SharedContent } from "../../../../src/testing.js"
import { FakeGoogleChat, googleError } from "../../../support/FakeGoogleChat.js"
import type { Fault } from "../../../support/FakeServer.js"

const saidFor = (content: SharedContent, fake: FakeGoogleChat) => {
  if (content.kind === "linkCard")
    return { text: content.title, more: { formattedText: `<${content.url}|${content.title}>` } }
  if (content.kind === "forward") {
    const quotedMessageSnapshot = { text: content.text, sender: "Bo" }
    return { text: "", more: { quotedMessageMetadata: { quoteType: "FORWARD", quotedMessageSnapshot } } }
  }
  if (content.kind === "unreadable")
    return {
      text: "",
      more: { quotedMessageMetadata: { quoteType: "FORWARD", quotedMessageSnapshot: { sender: "Bo" } } }
    }
  if (!("to" in content)) throw new Error(`Google Chat has no ${content.kind}`)
  // Google fills in a snapshot's `attachments` only for a forward.
  const { name, text } = fake.heard.get(content.to.id)!
  const quotedMessageMetadata = {
    name,
    quoteType: "REPLY",
    quotedMessageSnapshot: { text, sender: "Ann" }
  }
  return { text: content.text, more: { quotedMessageMetadata } }
}

export const googleChatFixture =
  (isAddOn = false) =>
  async (gateway: ConformanceGateway): Promise<ConformancePlatform & { fake: FakeGoogleChat }> => {
    const fake = await new FakeGoogleChat().start()
    fake.isAddOn = isAddOn
    fake.callWebhook = gateway.webhook
    const refuse = (fault: Fault) => async () => fake.failNext("/messages", fault)
    return {
      fake,
      channel: (settings) => googleChat({ ...fake.settings(), ...settings }),
      userId: fake.user.name,
      chats: {
        direct: { kind: "direct", id: "spaces/dm" },
        room: { kind: "group", id: "spaces/room" },
        thread: { kind: "thread", id: "spaces/room", threadId: "spaces/room/threads/t" }
      },
      say: (chat, { text, file }) => fake.say({ space: chat.id, thread: chat.threadId, text, image: file?.bytes }),
      visible: async (chat) =>
        fake.visible(chat.id, chat.threadId).map(({ name, text, cardsV2, accessoryWidgets, pingedAll }) => ({
          id: name,
          text: text ?? "",
          files: cardsV2?.[0]?.card?.sections?.[0]?.widgets?.map(({ image }) => ({ url: image!.imageUrl! })),
          buttons: accessoryWidgets?.[0]?.buttonList?.buttons?.map((button) => button.text!),
          pingsCrowd: pingedAll
        })),
      press: (_, shown, label) => fake.press(fake.messages.find(({ name }) => name === shown.id)!, label),
      removeBot: (chat) => fake.removeApp(chat.id),
      share: ({ id: space }, content) => fake.say({ space, ...saidFor(content, fake) }),
      refusals: {
        rate_limit: refuse(googleError(429, "Resource has been exhausted (e.g. check quota).")),
        permission: refuse(googleError(403, "This Chat app is not a member of this space.")),
        invalid_payload: refuse(googleError(400, "Invalid JSON payload received.")),
        not_found: async () => ({ kind: "group", id: "spaces/gone" }),
        auth: async () => {
          fake.isKeyDeleted = true
        }
      },
      mentionsOnly: true,
      crowdMention: "<users/all>",
      issuedSecrets: () => [...fake.tokens],
      close: () => fake.stop()
    }
  }
