import { tlon } from "postrider/channels/tlon"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { it } from "vitest"
import { ann, bot, FakeTlon, nest } from "../../../support/FakeTlon.js"

const strings = (node: unknown): string =>
  typeof node === "string"
    ? node
    : Object.values(node ?? ["\n"])
        .map(strings)
        .join(" ")

const cite = (nest: string, where: string) => ({ block: { cite: { chan: { nest, where } } } })
const words = (text: string, mention: boolean) => (mention ? [{ ship: bot }, ` ${text}`] : [text])

const share = (fake: FakeTlon, chat: string, shared: SharedContent) => {
  switch (shared.kind) {
    case "quote":
    case "quotedFile": {
      const content = [cite(chat, `/msg/${shared.to.id.replaceAll(".", "")}`), { inline: [shared.text] }]
      return fake.say(chat, [], undefined, { content })
    }
    case "threadRoot":
      return fake.say(chat, words(shared.text, true), fake.say(chat, [shared.root]).id)
    case "transcript": {
      const fileUri = fake.host(Buffer.from("M4A"))
      const blob = JSON.stringify([{ type: "voicememo", version: 1, fileUri, size: 3, transcription: shared.text }])
      return fake.say(chat, [], undefined, { content: [], blob })
    }
    default:
      return fake.say(chat, [], undefined, { content: [cite("chat/~bus/secret", "/msg/170141")] })
  }
}

const fixture =
  (hasDirect: boolean): ConformanceFixture =>
  async () => {
    const fake = await new FakeTlon().start()
    const { settings: login } = fake
    const root = fake.say(nest, ["A thread"], undefined, { author: "~bus" })
    root.time -= 3600n << 64n
    return {
      channel: (settings) => tlon({ ...login, ...settings }),
      userId: ann,
      chats: {
        direct: hasDirect ? { kind: "direct", id: ann } : undefined,
        room: { kind: "channel", id: nest },
        thread: { kind: "channel", id: nest, threadId: root.id }
      },
      say: async (chat, { text, mention, file }) => {
        const image = file && { block: { image: { src: fake.host(file.bytes), alt: "", width: 1, height: 1 } } }
        const inline = words(text, mention)
        return fake.say(chat.id, inline, chat.threadId, image && { content: [image, { inline }] })
      },
      share: async (chat, shared) => share(fake, chat.id, shared),
      edit: async (chat, id, { text, mention }) => fake.edit(fake.find(chat.id, id), words(text, mention)),
      delete: async (chat, id) => fake.delete(fake.find(chat.id, id)),
      react: async (chat, { id }, { emoji, remove }) =>
        fake.react(fake.find(chat.id, id!), ann, remove ? undefined : emoji),
      reactionsOn: async (chat, id) => [fake.find(chat.id, id).reacts?.[bot] ?? []].flat(),
      visible: async ({ id, threadId }) =>
        fake.posts
          .filter(({ chat, parent, essay }) => chat === id && parent === threadId && essay.author === bot)
          .map(({ id, essay }) => {
            const content = essay.content as Array<{ inline?: unknown; block?: { image: { src: string } } }>
            return {
              id,
              text: strings(content.flatMap(({ inline }) => inline ?? [])),
              files: content.flatMap(({ block }) => (block ? { url: block.image.src } : [])),
              pingsCrowd: JSON.stringify(content).includes('{"sect":')
            }
          }),
      refusals: {
        auth: async () => {
          fake.code = "another"
          fake.sessions.clear()
        },
        permission: async () => ({ kind: "channel", id: "chat/~zod/not-joined" }),
        invalid_payload: async () => ({ kind: "direct", id: "zod" })
      },
      replays: true,
      crowdMention: "@all",
      issuedSecrets: () => [...fake.sessions].map((cookie) => cookie.split("=")[1]!),
      close: () => fake.stop()
    }
  }

// Only a channel has edits, and only there does a quote name its post.
const needsChannel = /an edit names|a reply says|a reply to a file/

for (const check of await conformance(fixture(true))) {
  if (!needsChannel.test(check.name)) it.concurrent(check.name, check.run)
}

// The suite loses answers in the simplest chat, and a channel has no key.
for (const check of await conformance(fixture(false))) {
  if (needsChannel.test(check.name) || /settled by the key|a crash (after|in)/.test(check.name)) {
    it.concurrent(`in a channel, ${check.name.replace("the key", "a look-up")}`, check.run)
  }
}
