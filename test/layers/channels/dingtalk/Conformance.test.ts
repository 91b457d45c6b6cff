import { dingtalk } from "postrider/channels/dingtalk"
import { type ConformanceFixture, conformance, type SharedContent } from "postrider/testing"
import { describe, it } from "vitest"
import { dingTalkError, FakeDingTalk } from "../../../support/FakeDingTalk.js"

const shapeOf = (fake: FakeDingTalk, shared: SharedContent) => {
  const of = (msgtype: string, content: object) => ({ msgtype, content, text: undefined })
  switch (shared.kind) {
    case "quote":
    case "quotedFile":
      return { text: { content: shared.text, isReplyMsg: true, repliedMsg: fake.said.get(shared.to.id)!.quoted } }
    case "forward":
      return of("chatRecord", { chatRecord: JSON.stringify([{ msgType: "text", content: shared.text }]) })
    case "transcript":
      return of("audio", { downloadCode: fake.host(Buffer.from("#!AMR")), recognition: shared.text })
    case "linkCard":
      return of("actionCard", { title: shared.title, actionUrlItemList: [{ actionUrl: shared.url }] })
    default:
      return of("unknownMsgType", {})
  }
}

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeDingTalk().start()
  const refuse = (code: string, status?: number) => async () => fake.failNext("batchSend", dingTalkError(code, status))
  return {
    channel: (settings) => dingtalk({ ...fake.settings, ...settings }),
    userId: fake.userId,
    chats: { direct: { kind: "direct", id: fake.userId }, room: { kind: "group", id: fake.groupId } },
    mentionsOnly: true,
    say: async (chat, { text, file }) => fake.say(chat.id, text, file?.bytes),
    share: async (chat, shared) => fake.say(chat.id, "", undefined, shapeOf(fake, shared)),
    reactionsOn: async (_, id) => [...fake.said.get(id)!.emotions],
    visible: async ({ id }) =>
      fake.messages
        .filter(({ chat }) => chat === id)
        .map(({ id, text, bytes }) => ({ id, text, files: bytes && [{ bytes }] })),
    refusals: {
      rate_limit: refuse("Forbidden.AccessDenied.QpsLimitForApi", 403),
      auth: async () => {
        fake.clientSecret = "reissued"
        fake.failNext("batchSend", dingTalkError("InvalidAuthentication"))
      },
      permission: refuse("Forbidden.AccessDenied.AccessTokenPermissionDenied", 403),
      not_found: async () => ({ kind: "direct", id: "nobody" }),
      invalid_payload: refuse("invalidParameter.msgParam.invalid")
    },
    issuedSecrets: () => [...fake.tokens, fake.sessionKey],
    close: () => fake.stop()
  }
}

const checks = await conformance(fixture)

describe("DingTalk", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
