import { nextcloudTalk } from "postrider/channels/nextcloud-talk"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeNextcloud } from "../../../support/FakeNextcloud.js"

const fixture =
  (hasLogin: boolean): ConformanceFixture =>
  async (gateway) => {
    const fake = await new FakeNextcloud().start()
    fake.callWebhook = gateway.webhook
    const refuse = (status: number, headers?: Record<string, string>) => async () =>
      fake.failNext("/message", { kind: "answer", status, headers })
    return {
      channel: (settings) => nextcloudTalk({ ...fake.settings, login: hasLogin ? fake.login : undefined, ...settings }),
      userId: "ada",
      chats: { room: { kind: "group", id: "n3xtc10ud" } },
      replays: hasLogin,
      crowdMention: "@all",
      say: ({ id }, { text, mention }) => fake.say(id, mention ? `@Helper ${text}` : text),
      visible: async (chat) =>
        fake.visible(chat.id).map(({ id, message, parent, silent }) => ({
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
