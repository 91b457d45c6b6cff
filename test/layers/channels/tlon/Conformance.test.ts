import { tlon } from "postrider/channels/tlon"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { it } from "vitest"
import { ann, bot, FakeTlon, nest } from "../../../support/FakeTlon.js"

const strings = (node: unknown): string =>
  typeof node === "string"
    ? node
    : Object.values(node ?? ["\n"])
        .map(strings)
        .join(" ")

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
      say: async (chat, { text, mention }) =>
        fake.say(chat.id, mention ? [{ ship: bot }, ` ${text}`] : [text], chat.threadId),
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

for (const check of await conformance(fixture(true))) it.concurrent(check.name, check.run)

// The suite loses answers in the simplest chat, and a channel has no key.
for (const check of await conformance(fixture(false))) {
  if (/settled by the key|a crash (after|in)/.test(check.name)) {
    it.concurrent(`in a channel, ${check.name.replace("the key", "a look-up")}`, check.run)
  }
}
