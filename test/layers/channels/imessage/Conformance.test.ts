import { readFileSync } from "node:fs"
import { imessage } from "postrider/channels/imessage"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { it } from "vitest"
import { ann, chatGuids, FakeImsg, ownAddress, sendFailure } from "../../../support/FakeImsg.js"

const rowWith = (fake: FakeImsg, chat: string, content: SharedContent) => {
  const withFile = (name: string) => fake.rowOf(chat, "", { name, bytes: Buffer.from("bytes") })
  switch (content.kind) {
    case "quote":
    case "quotedFile": {
      const { guid, text, sender } = fake.rows.find(({ guid }) => guid === content.to.id)!
      const reply = { thread_originator_guid: guid, reply_to_text: text, reply_to_sender: sender }
      return { ...fake.rowOf(chat, content.text), ...reply }
    }
    case "transcript":
      return { ...withFile("Audio Message.caf"), text: content.text }
    case "poll": {
      const options = content.options.map((text, id) => ({ id: `opt-${id}`, text }))
      return { ...fake.rowOf(chat, ""), poll: { kind: "created", question: content.question, options } }
    }
    case "sticker":
      return withFile("a.sticker.png")
    default:
      return { ...withFile("a.pluginPayloadAttachment"), balloon_bundle_id: "com.example.game" }
  }
}

const fixture =
  (direct: string, userId: string): ConformanceFixture =>
  async () => {
    const fake = await new FakeImsg().start()
    return {
      channel: (settings) => imessage({ ...fake.settings, ...settings }),
      userId,
      chats: { direct: { kind: "direct", id: direct }, room: { kind: "group", id: chatGuids.group } },
      say: async (chat, { text, mention, file }) =>
        fake.insert(fake.rowOf(chat.id, mention ? `Postie ${text}` : text, file)),
      visible: async (chat) =>
        fake.rows
          .filter((row) => row.is_from_me && row.chat_guid === chat.id)
          .map(({ guid, text, attachments }) => ({
            id: guid,
            text,
            files: attachments.map((file) => ({ bytes: readFileSync(file.original_path) }))
          })),
      refusals: {
        auth: async () => {
          fake.failure = sendFailure("not_started", -1743)
        },
        transient: async () => {
          fake.failure = sendFailure("not_started", -600)
        },
        not_found: async () => ({ kind: "group", id: "iMessage;+;gone" }),
        invalid_payload: async () => ({ kind: "direct", id: "Ann" })
      },
      react: async (chat, { id }, { emoji, remove }) =>
        fake.insert({
          ...fake.rowOf(chat.id, "Liked “…”"),
          is_reaction: true,
          reaction_type: "like",
          reaction_emoji: emoji,
          is_reaction_add: !remove,
          reacted_to_guid: id
        }),
      share: async (chat, content) => fake.insert(rowWith(fake, chat.id, content)),
      replays: true,
      close: () => fake.stop()
    }
  }

for (const check of await conformance(fixture(chatGuids.direct, ann))) it.concurrent(check.name, check.run)

// Here every answer comes back as a twin, and the suite fails any turn that nobody asked for.
for (const check of await conformance(fixture(chatGuids.self, ownAddress))) {
  if (/answer itself|a crash (after|in)|uploaded/.test(check.name)) {
    it.concurrent(`in a chat with itself, ${check.name}`, check.run)
  }
}
