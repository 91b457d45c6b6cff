import { signal } from "postrider/channels/signal"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { it } from "vitest"
import { ann, bot, FakeSignal, groupId } from "../../../support/FakeSignal.js"

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeSignal().start()
  return {
    channel: (settings) => signal({ account: bot.number, apiRoot: fake.url, ...settings }),
    userId: ann.uuid,
    chats: { direct: { kind: "direct", id: ann.uuid }, room: { kind: "group", id: groupId } },
    say: async (chat, { text, mention, file }) => {
      const groupInfo = chat.kind === "group" ? { groupId, groupName: "Ops", type: "DELIVER" } : undefined
      const mentions = mention ? [{ ...bot, start: 0, length: 1 }] : undefined
      fake.say(mention ? `\ufffc ${text}` : text, { groupInfo, mentions }, file)
    },
    visible: async (chat) =>
      fake.sent
        .filter((sent) => sent.chat === chat.id)
        .map(({ timestamp, message = "", files, quoteTimestamp, quoteAuthor }) => ({
          id: String(timestamp),
          text: message,
          files,
          replyToId: quoteTimestamp ? `${quoteTimestamp}:${quoteAuthor}` : undefined
        })),
    refusals: {
      rate_limit: async () => void fake.troubles.set(ann.uuid, { type: "RATE_LIMIT_FAILURE", retryAfterSeconds: 3 }),
      permission: async () => void fake.troubles.set(ann.uuid, { type: "IDENTITY_FAILURE" }),
      not_found: async () => ({ kind: "direct", id: "+15550199" }),
      auth: async () => {
        fake.account = "+15550198"
      }
    },
    close: () => fake.stop()
  }
}

for (const check of await conformance(fixture)) it.concurrent(check.name, check.run)
