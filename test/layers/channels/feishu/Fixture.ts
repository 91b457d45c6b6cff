import { feishu } from "postrider/channels/feishu"
import type { ConformanceGateway, ConformancePlatform } from "../../../../src/testing.js"
import { FakeFeishu, feishuError } from "../../../support/FakeFeishu.js"
import type { Fault } from "../../../support/FakeServer.js"

export const feishuFixture =
  (transport: "socket" | "webhook") =>
  async (gateway: ConformanceGateway): Promise<ConformancePlatform & { fake: FakeFeishu }> => {
    const fake = await new FakeFeishu().start()
    if (transport === "webhook") fake.callWebhook = gateway.webhook
    const refuse = (fault: Fault) =>
      fake.failNext(({ method, path }) => method === "POST" && path.includes("/messages"), fault)
    return {
      fake,
      channel: (settings) => feishu({ ...fake.settings, ...settings }),
      userId: fake.userId,
      chats: {
        direct: { kind: "direct", id: "oc_direct" },
        room: { kind: "group", id: "oc_group" },
        thread: { kind: "group", id: "oc_group", threadId: "om_root" }
      },
      crowdMention: "<at id=all></at>",
      say: ({ id, threadId }, { text, mention, file }) =>
        fake.say(id, text, { mention, rootId: threadId, picture: file?.bytes }),
      visible: async ({ id, threadId }) => fake.visible(id, threadId),
      press: (_, message, label) => fake.press(message.id!, label),
      refusals: {
        rate_limit: async () => refuse(feishuError(99991400, 400, { "x-ogw-ratelimit-reset": "2" })),
        auth: async () => {
          fake.appSecret = "reissued"
          refuse(feishuError(99991663))
        },
        permission: async () => ({ kind: "group", id: "oc_closed" }),
        not_found: async () => ({ kind: "group", id: "oc_group", threadId: "om_recalled" }),
        invalid_payload: async () => refuse(feishuError(230099))
      },
      replays: transport === "socket",
      issuedSecrets: () => [...fake.tokens],
      close: () => fake.stop()
    }
  }
