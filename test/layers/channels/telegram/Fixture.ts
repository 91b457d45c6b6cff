import { telegram } from "postrider/channels/telegram"
import type { ConformanceFixture } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeTelegram, telegramError, tooManyRequests } from "../../../support/FakeTelegram.js"

export const byWebhook = { webhook: { url: "https://bot.example/webhooks/telegram", secret: "the-webhook-secret" } }

export const telegramFixture =
  (transport: Partial<typeof byWebhook> = {}): ConformanceFixture =>
  async (gateway) => {
    const fake = await new FakeTelegram().start()
    fake.callWebhook = gateway.webhook
    const refuse = (fault: Fault) => async () => fake.failNext("/sendMessage", fault)
    return {
      channel: (settings) => telegram({ ...fake.settings, ...transport, ...settings }),
      userId: "7",
      chats: {
        direct: { kind: "direct", id: "7" },
        room: { kind: "group", id: "-100" },
        thread: { kind: "thread", id: "-100", threadId: "5" }
      },
      replays: true,
      say: async ({ id, threadId }, { text, mention, file }) => {
        const name = `@${fake.bot.username}`
        const entities = mention ? [{ type: "mention", offset: 0, length: name.length }] : undefined
        const where = { chatId: Number(id), threadId: threadId ? Number(threadId) : undefined }
        await fake.say({ ...where, text: mention ? `${name} ${text}` : text, photo: file?.bytes, extra: { entities } })
          .delivered
      },
      visible: async (chat) =>
        fake
          .visible(Number(chat.id))
          .filter(({ threadId }) => threadId?.toString() === chat.threadId)
          .map(({ id, text, replyToId, file, buttons, silent }) => ({
            id: String(id),
            text,
            replyToId: replyToId?.toString(),
            files: file && [file],
            buttons: buttons?.map((button) => button.text),
            silent
          })),
      press: async (chat, { id }, label) =>
        fake.press(fake.chats.open(Number(chat.id)).messages.get(Number(id))!, label).delivered,
      refusals: {
        rate_limit: refuse(tooManyRequests(3)),
        invalid_payload: refuse(telegramError(400, "Bad Request: message is too long")),
        not_found: async () => ({ kind: "direct", id: "404" }),
        auth: async () => {
          fake.token = "4242:AnotherToken"
        },
        permission: async ({ id }) => {
          fake.chats.open(Number(id)).isBlocked = true
        }
      },
      close: () => fake.stop()
    }
  }
