import { wechat } from "postrider/channels/wechat"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeWeChat, weChatError } from "../../../support/FakeWeChat.js"

const itemOf = (fake: FakeWeChat, shared: SharedContent) => {
  if (shared.kind === "quote" || shared.kind === "quotedFile")
    return { type: 1, text_item: { text: shared.text }, ref_msg: { svr_id: shared.to.id } }
  if (shared.kind !== "transcript") return { type: 0 }
  return { type: 3, voice_item: { encode_type: 6, text: shared.text, media: fake.host(Buffer.from("#!SILK_V3")) } }
}

/** Each check begins with a login, whose code is scanned at once. */
const fixture: ConformanceFixture = async () => {
  const fake = await new FakeWeChat().start()
  return {
    channel: (settings) => wechat({ ...fake.settings, ...settings }),
    userId: fake.userId,
    chats: { direct: { kind: "direct", id: fake.userId } },
    say: async (_, { text, file }) => fake.say(text, file?.bytes),
    visible: async () => fake.messages.map(({ id, text, bytes }) => ({ id, text, files: bytes && [{ bytes }] })),
    share: async (_, shared) => fake.send([itemOf(fake, shared)]),
    refusals: {
      rate_limit: async () => fake.failNext("sendmessage", weChatError(-2)),
      auth: async () => fake.failNext("sendmessage", weChatError(-14)),
      permission: async () => ({ kind: "direct", id: "silent@im.wechat" })
    },
    replays: true,
    issuedSecrets: () => [fake.token, ...fake.contexts],
    close: () => fake.stop()
  }
}

const checks = await conformance(fixture)

describe("WeChat", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
