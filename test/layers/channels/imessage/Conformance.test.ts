import { readFileSync } from "node:fs"
import { imessage } from "postrider/channels/imessage"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { it } from "vitest"
import { ann, chatGuids, FakeImsg, internal, ownAddress } from "../../../support/FakeImsg.js"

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
          fake.failure = internal("AppleScript failed: Not authorized to send Apple events to Messages. (-1743)")
        },
        not_found: async () => ({ kind: "group", id: "iMessage;+;gone" }),
        invalid_payload: async () => ({ kind: "direct", id: "Ann" })
      },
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
