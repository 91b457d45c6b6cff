import { line } from "postrider/channels/line"
import type { ConformanceFixture, SharedContent } from "postrider/testing"
import { FakeLine, type LineMessage, lineError } from "../../../support/FakeLine.js"
import type { Fault } from "../../../support/FakeServer.js"

const filesIn = (message: LineMessage["message"]) => {
  if (message.type === "image") return [{ url: message.originalContentUrl }]
  return message.type === "text" ? message.text.match(/https:\S+\/files\/\S+/g)?.map((url) => ({ url })) : undefined
}

const shapeOf = (shared: SharedContent) => {
  switch (shared.kind) {
    case "quote":
    case "quotedFile":
      return { type: "text", text: shared.text, quotedMessageId: shared.to.id }
    case "location":
      return { type: "location", title: shared.name, latitude: shared.latitude, longitude: shared.longitude }
    case "sticker":
      return { type: "sticker", packageId: "1", stickerId: "2", stickerResourceType: "STATIC", keywords: ["Hello"] }
    default:
      return { type: "a type that LINE has yet to add" }
  }
}

export const lineFixture: ConformanceFixture = async (gateway) => {
  const fake = await new FakeLine().start()
  fake.callWebhook = gateway.webhook
  const refuse = (fault: Fault) => async () => fake.failNext("/push", fault)
  return {
    channel: (settings) => line({ ...fake.settings(), ...settings }),
    userId: fake.userId,
    chats: { direct: { kind: "direct", id: fake.userId }, room: { kind: "group", id: fake.groupId } },
    say: (chat, { text, mention, file }) => fake.say(chat.id, text, { mention, image: file?.bytes }).delivered,
    visible: async (chat) =>
      fake.messages
        .filter(({ chatId }) => chatId === chat.id)
        .map(({ id, message, quotedId, silent }) => ({
          id,
          text: message.type === "text" ? message.text : "",
          files: filesIn(message),
          buttons: message.quickReply?.items?.map(({ action }) => action?.label ?? ""),
          replyToId: quotedId,
          silent
        })),
    press: (_, shown, label) => fake.press(fake.messages.find(({ id }) => id === shown.id)!, label),
    share: (chat, shared) => fake.share(chat.id, shapeOf(shared)),
    delete: (chat, messageId) => fake.happen(chat.id, "unsend", { unsend: { messageId } }),
    removeBot: (chat) => fake.happen(chat.id, "leave"),
    refusals: {
      rate_limit: refuse(lineError(429, "The API rate limit has been exceeded. Try again later.")),
      permission: refuse(lineError(429, "You have reached your monthly limit.")),
      invalid_payload: refuse(lineError(400, "The request body has 1 error(s)")),
      not_found: async () => ({ kind: "direct", id: "nobody" }),
      auth: async () => {
        fake.token = "reissued"
      }
    },
    issuedSecrets: () => fake.issued,
    close: () => fake.stop()
  }
}
