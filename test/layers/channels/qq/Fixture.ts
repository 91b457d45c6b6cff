import { qq } from "postrider/channels/qq"
import type { ConformanceGateway, ConformancePlatform } from "../../../../src/testing.js"
import { FakeQq, qqError } from "../../../support/FakeQq.js"

export const qqFixture =
  (transport: "socket" | "webhook") =>
  async (gateway: ConformanceGateway): Promise<ConformancePlatform & { fake: FakeQq }> => {
    const fake = await new FakeQq().start()
    const webhook = transport === "webhook"
    if (webhook) fake.callWebhook = gateway.webhook
    const refuse = (code: number) => async () => fake.failNext("/messages", qqError(code))
    return {
      fake,
      channel: (settings) => qq({ ...fake.settings, webhook, buttons: true, ...settings }),
      userId: fake.userId,
      chats: { direct: { kind: "direct", id: fake.userId }, room: { kind: "group", id: fake.groupId } },
      mentionsOnly: true,
      crowdMention: "@everyone",
      say: (chat, { text, file }) => fake.say(chat.id, text, file?.bytes),
      visible: async ({ id }) =>
        fake.messages
          .filter(({ chat }) => chat === id)
          .map(({ id, text, file, buttons, streaming }) => ({
            id,
            text,
            streaming,
            files: file && [file],
            buttons: buttons?.map(({ render_data }) => render_data.label),
            pingsCrowd: /@everyone|<qqbot-at-everyone/.test(text)
          })),
      press: (chat, message, label) => {
        const { buttons = [] } = fake.messages.find(({ id }) => id === message.id)!
        return fake.say(chat.id, buttons.find(({ render_data }) => render_data.label === label)!.action.data)
      },
      refusals: {
        transient: refuse(11242),
        rate_limit: refuse(22009),
        auth: async () => {
          fake.appSecret = "reissued"
          fake.failNext("/messages", qqError(11244, 500))
        },
        permission: refuse(40054013),
        not_found: async () => ({ kind: "direct", id: "NOBODY" }),
        invalid_payload: refuse(304003)
      },
      replays: !webhook,
      issuedSecrets: () => [...fake.tokens],
      close: () => fake.stop()
    }
  }
