import { nextcloudTalk } from "postrider/channels/nextcloud-talk"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeNextcloud } from "../../../support/FakeNextcloud.js"

const share = (fake: FakeNextcloud, room: string, shared: SharedContent) => {
  const object = (object: object) => fake.say(room, "{object}", { messageParameters: { object } })
  switch (shared.kind) {
    case "quote":
    case "quotedFile":
      return fake.say(room, shared.text, { parent: fake.comments[Number(shared.to.id) - 1] })
    case "location": {
      const { name, latitude, longitude } = shared
      return object({ type: "geo-location", name, latitude: `${latitude}`, longitude: `${longitude}` })
    }
    case "linkCard":
      return object({ type: "deck-card", name: shared.title, link: shared.url })
    default:
      return object({ type: "talk-poll", id: "1", name: "Lunch?" })
  }
}

const fixture =
  (hasLogin: boolean): ConformanceFixture =>
  async (gateway) => {
    const fake = await new FakeNextcloud().start()
    fake.callWebhook = gateway.webhook
    const root = fake.add("n3xtc10ud", "A topic", { isThread: true, timestamp: 1 })
    const refuse = (status: number, headers?: Record<string, string>) => async () =>
      fake.failNext("/message", { kind: "answer", status, headers })
    return {
      channel: (settings) => nextcloudTalk({ ...fake.settings, login: hasLogin ? fake.login : undefined, ...settings }),
      userId: "ada",
      chats: {
        room: { kind: "group", id: "n3xtc10ud" },
        thread: { kind: "thread", id: "n3xtc10ud", threadId: String(root.id) }
      },
      replays: hasLogin,
      crowdMention: "@all",
      say: ({ id, threadId }, { text, mention, file }) =>
        fake.say(id, mention ? `@Helper ${text}` : text, {
          ...(file && { messageParameters: fake.share(file) }),
          ...(threadId && { parent: root })
        }),
      share: ({ id }, shared) => share(fake, id, shared),
      react: (_, { id }, { emoji, remove }) => fake.react(Number(id), emoji, remove),
      reactionsOn: async (_, id) => [...(fake.comments[Number(id) - 1]!.reactions ?? [])],
      removeBot: ({ id }) => fake.callWebhook(fake.hook({ type: "Leave", object: { type: "Collection", id } })),
      visible: async (chat) =>
        fake
          .visible(chat.id)
          .filter(({ isThread, threadId }) => (isThread ? String(threadId) : undefined) === chat.threadId)
          .map(({ id, message, parent, silent }) => ({
            id: String(id),
            text: message,
            replyToId: parent?.id.toString(),
            silent,
            pingsCrowd: /\B@all\b/.test(message)
          })),
      refusals: {
        transient: refuse(503, { "x-nextcloud-maintenance-mode": "1" }),
        rate_limit: refuse(429),
        invalid_payload: refuse(413),
        permission: async () => ({ kind: "group", id: "nobothere" }),
        not_found: async () => ({ kind: "group", id: "No Token" })
      },
      close: () => fake.stop()
    }
  }

const withLogin = await conformance(fixture(true))
const alone = await conformance(fixture(false))

describe("Nextcloud Talk, with a login", () => {
  for (const check of withLogin) it.concurrent(check.name, check.run)
})

describe("Nextcloud Talk, as a bot alone", () => {
  for (const check of alone.filter(({ name }) => /unknown outcome|as it was written/.test(name))) {
    it.concurrent(check.name, check.run)
  }
})
