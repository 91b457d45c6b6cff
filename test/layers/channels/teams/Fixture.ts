import type { MessageTarget } from "postrider/channel-message"
import { teams } from "postrider/channels/teams"
import type { ConformanceFixture } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeTeams, teamsError } from "../../../support/FakeTeams.js"

const conversationOf = ({ id, threadId }: MessageTarget) => (threadId ? `${id};messageid=${threadId}` : id)
const fileOf = (url: string) =>
  url.startsWith("data:") ? { bytes: Buffer.from(url.split(",")[1]!, "base64") } : { url }

export const teamsFixture: ConformanceFixture = async (gateway) => {
  const fake = await new FakeTeams().start()
  fake.callWebhook = gateway.webhook
  const refuse = (fault: Fault) => async () => fake.failNext("/activities", fault)
  const revoked: Array<string> = []
  return {
    channel: (settings) => teams({ ...fake.settings(), ...settings }),
    userId: fake.user.aadObjectId,
    chats: {
      direct: { kind: "direct", id: "a:1ann" },
      room: { kind: "group", id: "19:chat@thread.v2" },
      thread: { kind: "thread", id: "19:ops@thread.tacv2", threadId: "1600000000000" }
    },
    say: (chat, { text, mention, file }) => fake.say(conversationOf(chat), text, mention, file?.bytes),
    visible: async (chat) =>
      fake.messages
        .filter(({ conversation }) => conversation === conversationOf(chat))
        .map(({ id, stream, activity: { text, attachments: [attached] = [] } }) => ({
          id,
          text: text ?? attached?.content?.body[0]?.inlines[0]?.text ?? "",
          files: attached?.contentUrl ? [fileOf(attached.contentUrl)] : undefined,
          buttons: attached?.content?.actions.map(({ title }) => title),
          streaming: stream?.state === "open"
        })),
    press: (_, shown, label) => fake.press(fake.messages.find(({ id }) => id === shown.id)!, label),
    refusals: {
      transient: refuse(teamsError(412, "PreconditionFailed")),
      rate_limit: refuse(teamsError(429, "Throttled")),
      permission: refuse(teamsError(403, "ConversationBlockedByUser")),
      invalid_payload: refuse(teamsError(413, "MessageSizeTooBig")),
      not_found: async () => ({ kind: "direct", id: "a:never-heard-from" }),
      auth: async () => {
        fake.password = "rotated"
        revoked.push(...fake.tokens)
        fake.tokens.clear()
      }
    },
    issuedSecrets: () => [...fake.tokens, ...revoked],
    close: () => fake.stop()
  }
}
