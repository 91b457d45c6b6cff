import { feishu } from "postrider/channels/feishu"
import type { ConformanceGateway, ConformancePlatform, SharedContent } from "../../../../src/testing.js"
import { FakeFeishu, feishuError } from "../../../support/FakeFeishu.js"
import type { Fault } from "../../../support/FakeServer.js"

const share = async (fake: FakeFeishu, chat: string, shared: SharedContent) => {
  switch (shared.kind) {
    case "quote":
    case "quotedFile":
      return fake.send(chat, "text", { text: shared.text }, { root_id: shared.to.id, parent_id: shared.to.id })
    case "threadRoot":
      return fake.say(chat, shared.text, { mention: true, rootId: await fake.say(chat, shared.root) })
    case "forward": {
      const inside = [{ type: "text", content: JSON.stringify({ text: shared.text }) }]
      return fake.send(chat, "merge_forward", {}, { inside })
    }
    case "location":
      return fake.send(chat, "location", { latitude: `${shared.latitude}`, longitude: `${shared.longitude}` })
    case "poll":
      return fake.send(chat, "vote", { topic: shared.question, options: shared.options })
    case "linkCard": {
      const elements = [{ tag: "button", behaviors: [{ type: "open_url", default_url: shared.url }] }]
      return fake.send(chat, "interactive", { header: { title: { content: shared.title } }, body: { elements } })
    }
    case "sticker":
      return fake.send(chat, "sticker", { file_key: "file_1" })
    default:
      return fake.send(chat, "hongbao", { text: "[红包]" })
  }
}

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
      share: ({ id }, shared) => share(fake, id, shared),
      delete: ({ id: chat_id }, message_id) => fake.push("im.message.recalled_v1", { chat_id, message_id }),
      react: (_, { id: message_id }, { remove }) =>
        fake.push(`im.message.reaction.${remove ? "deleted" : "created"}_v1`, {
          message_id,
          reaction_type: { emoji_type: "THUMBSUP" },
          operator_type: "user",
          user_id: { open_id: fake.userId }
        }),
      removeBot: ({ id: chat_id }) => fake.push("im.chat.member.bot.deleted_v1", { chat_id }),
      reactionsOn: async (_, id) => (fake.find(id)!.reactions ?? []).map((type) => (type === "GLANCE" ? "👀" : type)),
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
