import type { MessageTarget } from "postrider/channel-message"
import { teams } from "postrider/channels/teams"
import type { ConformanceFixture, SharedContent } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeTeams, teamsError } from "../../../support/FakeTeams.js"

const conversationOf = ({ id, threadId }: MessageTarget) => (threadId ? `${id};messageid=${threadId}` : id)
const fileOf = (url: string) =>
  url.startsWith("data:") ? { bytes: Buffer.from(url.split(",")[1]!, "base64") } : { url }

const html = (content: string) => [{ contentType: "text/html", content }]

const fieldsFor = (content: SharedContent) => {
  switch (content.kind) {
    case "quote": {
      const quotedReply = { messageId: content.to.id, senderName: "Ann", preview: content.to.text }
      return {
        text: `<quoted messageId="${content.to.id}"/>\r\n${content.text}`,
        entities: [{ type: "quotedReply", quotedReply }]
      }
    }
    case "forward":
      return {
        text: content.text,
        attachments: html(`<blockquote itemtype="http://schema.skype.com/Forward">${content.text}</blockquote>`)
      }
    case "linkCard":
      return {
        text: content.title,
        attachments: html(`<p><a href="${content.url}" title="x">${content.title}</a></p>`)
      }
    default:
      return {
        attachments: [{ contentType: "application/vnd.microsoft.card.codesnippet", content: { language: "C" } }]
      }
  }
}

export const teamsFixture: ConformanceFixture = async (gateway) => {
  const fake = await new FakeTeams().start()
  fake.callWebhook = gateway.webhook
  const refuse = (fault: Fault) => async () => fake.failNext("/activities", fault)
  const revoked: Array<string> = []
  const act = (chat: MessageTarget, fields: object) => fake.notify(fake.activity(conversationOf(chat), fields))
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
      fake.shown
        .filter(({ conversation }) => conversation === conversationOf(chat))
        .map(({ id, stream, activity: { text, attachments: [attached] = [] } }) => ({
          id,
          text: text ?? attached?.content?.body[0]?.inlines[0]?.text ?? "",
          files: attached?.contentUrl ? [fileOf(attached.contentUrl)] : undefined,
          buttons: attached?.content?.actions.map(({ title }) => title),
          streaming: stream?.state === "open"
        })),
    press: (_, shown, label) => fake.press(fake.messages.find(({ id }) => id === shown.id)!, label),
    edit: (chat, id, { text, mention }) =>
      fake.say(conversationOf(chat), text, mention, undefined, {
        type: "messageUpdate",
        id,
        channelData: { eventType: "editMessage" }
      }),
    delete: (chat, id) => act(chat, { type: "messageDelete", id, channelData: { eventType: "softDeleteMessage" } }),
    react: (chat, { id }, { remove }) =>
      act(chat, {
        type: "messageReaction",
        replyToId: id,
        [remove ? "reactionsRemoved" : "reactionsAdded"]: [{ type: "like" }]
      }),
    removeBot: (chat) => act(chat, { type: "installationUpdate", action: "remove" }),
    reactionsOn: async (_, id) => (fake.reactions.has(`${id} 1f440_eyes`) ? ["👀"] : []),
    pressStop: async () => fake.closeStreams("stopped"),
    share: (chat, content) => act(chat, fieldsFor(content)),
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
