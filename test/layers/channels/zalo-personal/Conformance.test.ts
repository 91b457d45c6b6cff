import { zaloPersonal } from "postrider/channels/zalo-personal"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeZaloWeb, groupId, personId, selfId, zaloWebError } from "../../../support/FakeZaloWeb.js"

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeZaloWeb().start()
  const refuse = (code: number, message: string) => async () =>
    fake.failNext("/sms", { kind: "answer", ...zaloWebError(code, message) })
  return {
    channel: (settings) => zaloPersonal({ ...fake.settings, ...settings }),
    userId: personId,
    chats: { direct: { kind: "direct", id: personId }, room: { kind: "group", id: groupId } },
    replays: true,
    say: async ({ id }, { text, mention, file }) => {
      if (file) return fake.say(id, { title: text, href: fake.host(file.bytes) }, { msgType: "chat.photo" })
      if (!mention) return fake.say(id, text)
      return fake.say(id, `@Trợ Lý ${text}`, { mentions: [{ uid: selfId, pos: 0, len: 7, type: 0 }] })
    },
    visible: async (chat) =>
      fake.sent.filter(({ to }) => to === chat.id).map(({ id, message }) => ({ id, text: message })),
    issuedSecrets: () => [fake.secretKey.toString("base64"), "the.session-key"],
    refusals: {
      rate_limit: refuse(221, "Vượt quá số request cho phép"),
      permission: refuse(122, "Không thể nhận tin nhắn từ bạn."),
      invalid_payload: async () => ({ kind: "direct", id: "404" }),
      auth: async () => {
        fake.sessionKey = "another"
      }
    },
    close: () => fake.stop()
  }
}

const checks = await conformance(fixture)

describe("Zalo Personal", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
