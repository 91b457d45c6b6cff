import type { MessageTarget } from "postrider/channel-message"
import { signal } from "postrider/channels/signal"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { it } from "vitest"
import { ann, bot, FakeSignal, groupId } from "../../../support/FakeSignal.js"

const textOf = ({ text, mention }: { text: string; mention: boolean }) => (mention ? `\ufffc ${text}` : text)

const fieldsOf = (chat: MessageTarget, mention = false) => ({
  groupInfo: chat.kind === "group" ? { groupId, groupName: "Ops", type: "DELIVER" } : undefined,
  mentions: mention ? [{ ...bot, start: 0, length: 1 }] : undefined
})

const fieldsFor = (content: SharedContent, fake: FakeSignal) => {
  switch (content.kind) {
    case "quote":
    case "quotedFile": {
      const id = Number.parseInt(content.to.id, 10)
      const picture = { contentType: "image/png", filename: null }
      const attachments = fake.files.has(`${id}.bin`)
        ? [{ ...picture, thumbnail: { ...picture, id: `${id}.bin` } }]
        : []
      return { quote: { id, authorUuid: ann.uuid, authorNumber: ann.number, text: content.to.text, attachments } }
    }
    case "contact": {
      const phone = [{ value: content.phone, type: "MOBILE", label: null }]
      return { contacts: [{ name: { given: content.name, family: null }, phone, organization: null }] }
    }
    case "poll":
      return { pollCreate: { question: content.question, allowMultiple: false, options: content.options } }
    case "sticker":
      fake.files.set("0f1e/3", Buffer.from("RIFF"))
      return { sticker: { packId: "0f1e", stickerId: 3 } }
    default:
      return { payment: { note: null, receipt: "AAAA" } }
  }
}

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeSignal().start()
  return {
    channel: (settings) => signal({ account: bot.number, apiRoot: fake.url, ...settings }),
    userId: ann.uuid,
    chats: { direct: { kind: "direct", id: ann.uuid }, room: { kind: "group", id: groupId } },
    say: async (chat, said) => fake.say(textOf(said), fieldsOf(chat, said.mention), said.file),
    edit: async (chat, id, said) => fake.edit(Number.parseInt(id, 10), textOf(said), fieldsOf(chat, said.mention)),
    delete: async (chat, id) =>
      fake.say(null, { ...fieldsOf(chat), remoteDelete: { timestamp: Number.parseInt(id, 10) } }),
    react: async (chat, { id }, { emoji, remove }) => {
      const reaction = { emoji, targetAuthorUuid: bot.uuid, targetSentTimestamp: Number(id), isRemove: remove }
      fake.say(null, { ...fieldsOf(chat), reaction })
    },
    reactionsOn: async (_, id) => [fake.reactions.get(id) ?? []].flat(),
    share: async (_, content) => fake.say("text" in content ? content.text : null, fieldsFor(content, fake)),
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
