import { telegram } from "../../../../src/layers/channels/telegram/index.js"
import type { ConformanceFixture } from "../../../../src/programs/testing/conformance/Fixture.js"
import type { MessageTarget } from "../../../../src/schema/Message.js"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeTelegram, telegramError, tooManyRequests } from "../../../support/FakeTelegram.js"

const userId = 7
const webhook = { url: "https://gateway.invalid/webhooks/telegram", secret: "a-secret-for-the-webhook" }

/** The fake Bot API, as the conformance suite wants it. */
export const telegramFixture =
  (mode: "polling" | "webhook"): ConformanceFixture =>
  async (gateway) => {
    const fake = await new FakeTelegram().start()
    fake.callWebhook = gateway.webhook
    if (mode === "webhook") fake.webhook = { ...webhook }
    const topicOf = ({ threadId }: MessageTarget) => (threadId === undefined ? undefined : Number(threadId))
    const shown = (chat: MessageTarget) =>
      fake.visible(Number(chat.id)).filter(({ threadId }) => threadId === topicOf(chat))
    const refuse = (fault: Fault) => async () => fake.failNext("sendMessage", fault)

    return {
      channel: (settings) => telegram({ ...fake.settings, ...(mode === "webhook" && { webhook }), ...settings }),
      userId: String(userId),
      chats: {
        direct: { kind: "direct", id: String(userId) },
        room: { kind: "group", id: "-100" },
        thread: { kind: "group", id: "-100", threadId: "55" }
      },
      say: async (chat, { text, mention, file }) =>
        fake.say({
          chatId: Number(chat.id),
          userId,
          threadId: topicOf(chat),
          text: mention && chat.kind !== "direct" ? `@${fake.bot.username} ${text}` : text,
          photo: file?.bytes
        }).delivered,
      visible: async (chat) =>
        shown(chat).map(({ id, text, replyToId, file, buttons, silent }) => ({
          id: String(id),
          text,
          replyToId: replyToId?.toString(),
          files: file && [file],
          buttons: buttons?.map((button) => button.text),
          silent
        })),
      press: async (chat, message, label) =>
        fake.press(shown(chat).find(({ id }) => String(id) === message.id)!, label, userId).delivered,
      refusals: {
        rate_limit: refuse(tooManyRequests(1)),
        auth: async () => {
          fake.token = `${fake.bot.id}:Reissued`
        },
        permission: async (chat) => {
          fake.chats.open(Number(chat.id)).isBlocked = true
        },
        not_found: async () => ({ kind: "direct", id: "404" }),
        invalid_payload: refuse(telegramError(400, "Bad Request: can't parse entities"))
      },
      replays: mode === "polling",
      close: () => fake.stop()
    }
  }
