import { dingtalk } from "postrider/channels/dingtalk"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { dingTalkError, FakeDingTalk } from "../../../support/FakeDingTalk.js"

const fixture: ConformanceFixture = async () => {
  const fake = await new FakeDingTalk().start()
  const refuse = (code: string, status?: number) => async () => fake.failNext("batchSend", dingTalkError(code, status))
  return {
    channel: (settings) => dingtalk({ ...fake.settings, ...settings }),
    userId: fake.userId,
    chats: { direct: { kind: "direct", id: fake.userId }, room: { kind: "group", id: fake.groupId } },
    mentionsOnly: true,
    say: async (chat, { text, file }) => fake.say(chat.id, text, file?.bytes),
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
