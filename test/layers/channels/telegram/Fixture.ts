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
    const stored = (chat, id) => fake.chats.open(Number(chat.id)).messages.get(Number(id))!
    const shared = (content) => {
      const sticker = { ...fake.keep(Buffer.from("RIFF")), emoji: "🙂", is_animated: false, is_video: false }
      const { kind, text, to, latitude, longitude, name, phone, question, options, title, url } = content
      if (kind === "quote" || kind === "quotedFile") return { text, replyToId: Number(to.id) }
      if (kind === "linkCard") return { text: title, extra: { link_preview_options: { url } } }
      const extra = {
        forward: { forward_origin: { type: "hidden_user", date: 1, sender_user_name: "Bob" } },
        location: { location: { latitude, longitude } },
        contact: { contact: { first_name: name, phone_number: phone } },
        poll: { poll: { id: "1", question, options: options?.map((option) => ({ text: option, voter_count: 0 })) } },
        sticker: { sticker },
        unreadable: { story: { chat: { id: -5, type: "channel" }, id: 1 } }
      }[kind]
      return { text, extra }
    }
    return {
      channel: (settings) => telegram({ ...fake.settings, ...transport, ...settings }),
      userId: "7",
      fake,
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
      press: async (chat, { id }, label) => fake.press(stored(chat, id), label).delivered,
      edit: async (chat, id, { text, mention }) =>
        fake.edit(Number(chat.id), Number(id), mention ? `@${fake.bot.username} ${text}` : text).delivered,
      react: async (chat, { id }, { emoji, remove }) =>
        fake.react(stored(chat, id), remove ? [emoji] : [], remove ? [] : [emoji]).delivered,
      moveChat: async (room) => {
        await fake.upgrade(Number(room.id), -1_000_200).delivered
        return { ...room, id: "-1000200" }
      },
      removeBot: async ({ id }) => fake.removeBot(Number(id)).delivered,
      reactionsOn: async (chat, id) => [stored(chat, id).reaction ?? []].flat(),
      pressStop: async ({ id }) => fake.stopDraft(Number(id)).delivered,
      commandMenu: async () => fake.commands.map(({ command }) => command),
      share: async ({ id }, content) => fake.say({ chatId: Number(id), ...shared(content) }).delivered,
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
