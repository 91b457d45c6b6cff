import { zaloPersonal } from "postrider/channels/zalo-personal"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { describe, it } from "vitest"
import { FakeZaloWeb, groupId, personId, selfId, zaloWebError } from "../../../support/FakeZaloWeb.js"

const share = (fake: FakeZaloWeb, to: string, shared: SharedContent) => {
  const say = (msgType: string, content: object) => fake.say(to, content, { msgType })
  switch (shared.kind) {
    case "quote":
    case "quotedFile":
      return fake.say(to, shared.text, { quote: fake.quote(shared.to.id) })
    case "location":
      return say("chat.location.new", { params: `{"latitude":${shared.latitude},"longitude":${shared.longitude}}` })
    case "contact":
      return say("chat.recommended", { action: "recommened.user", title: shared.name, description: "{}", params: "7" })
    case "linkCard":
      return say("chat.recommended", { action: "recommened.link", title: shared.title, href: shared.url })
    case "sticker":
      return say("chat.sticker", { id: 1, catId: 2, type: 7 })
    default:
      return say("chat.webcontent", { action: "zinstant.bankcard" })
  }
}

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
    share: async ({ id }, shared) => share(fake, id, shared),
    delete: async (chat, id) => fake.say(chat.id, { globalMsgId: Number(id), deleteMsg: 0 }, { msgType: "chat.undo" }),
    react: async (chat, { id }, { remove }) => fake.react(chat.id, id!, remove ? "" : "/-strong"),
    removeBot: async () => {
      fake.removeFromGroup(personId)
      fake.removeFromGroup(selfId)
    },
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
