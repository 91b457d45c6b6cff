import { discord } from "postrider/channels/discord"
import type { ConformancePlatform } from "postrider/testing"
import { buttonsOf, discordError, FakeDiscord } from "../../../support/FakeDiscord.js"
import type { Fault } from "../../../support/FakeServer.js"

export const discordFixture = async () => {
  const fake = await new FakeDiscord().start()
  const refuse = (fault: Fault) => async () => fake.failNext(({ method }) => method === "POST", fault)
  const marked = ({ text, mention }) => (mention ? `<@${fake.bot.id}> ${text}` : text)
  const reply = (chat, { text, to }) => fake.say(chat, text, { replyTo: to.id })
  const showing = (fields) => (chat, content) => fake.say(chat, "", { more: fields(content) })
  const shares = {
    quote: reply,
    quotedFile: reply,
    threadRoot: (chat, { root, text }) =>
      fake.say(fake.startThread(fake.say(chat, root), root).id, marked({ text, mention: true })),
    forward: (chat, { text }) => fake.forward(chat, fake.say("12", text, { author: fake.otherBot })),
    poll: showing(({ question, options }) => ({
      poll: { question: { text: question }, answers: options.map((text) => ({ poll_media: { text } })) }
    })),
    sticker: showing(() => ({ sticker_items: [{ id: "8", name: "Wave", format_type: 1 }] })),
    linkCard: showing(({ title, url }) => ({ embeds: [{ type: "rich", title, url }] })),
    unreadable: showing(() => ({ activity: { type: 3, party_id: "spotify:200" } }))
  }
  const platform: ConformancePlatform = {
    channel: (settings) => discord({ ...fake.settings, ...settings }),
    userId: fake.person.id,
    chats: {
      direct: { kind: "direct", id: "11" },
      room: { kind: "channel", id: "12" },
      thread: { kind: "thread", id: "12", threadId: "13" }
    },
    replays: true,
    crowdMention: "@everyone <@&77>",
    say: async ({ id, threadId = id }, { text, mention, file }) =>
      fake.say(threadId, marked({ text, mention }), { files: file ? [file] : [] }),
    visible: async ({ id, threadId = id }) =>
      fake.visible(threadId).map((message) => ({
        id: message.id,
        text: message.content,
        replyToId: message.referenced_message?.id,
        files: message.files,
        buttons: buttonsOf(message).map(({ label }) => label),
        silent: Boolean((message.flags ?? 0) & 4096),
        pingsCrowd: message.pingsCrowd
      })),
    press: async (_, { id }, label) => fake.press(fake.messages.find((message) => message.id === id)!, label),
    edit: async (_, id, message) => fake.edit(fake.find(id), marked(message)),
    delete: async (_, id) => fake.delete(fake.find(id)),
    react: async (_, { id }, { emoji, remove }) => fake.react(fake.find(id!), { id: null, name: emoji }, remove),
    reactionsOn: async (_, id) => [...(fake.find(id).ownReactions ?? [])],
    removeBot: async () => fake.broadcast("GUILD_DELETE", { id: "1" }),
    commandMenu: async () => fake.commands.map(({ name }) => name),
    share: async ({ id }, content) => shares[content.kind](id, content),
    refusals: {
      rate_limit: refuse(discordError(429, 0, "You are being rate limited.", { retry_after: 1.25, global: false })),
      permission: refuse(discordError(400, 50007, "Cannot send messages to this user")),
      invalid_payload: refuse(discordError(400, 50035, "Invalid Form Body")),
      not_found: async () => ({ kind: "channel", id: "404" }),
      auth: async () => {
        fake.token = "reset"
      }
    },
    close: () => fake.stop()
  }
  return { ...platform, fake }
}
