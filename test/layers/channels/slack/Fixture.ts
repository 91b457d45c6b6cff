import { slack } from "postrider/channels/slack"
import type { ConformanceGateway, ConformancePlatform } from "postrider/testing"
import type { Fault } from "../../../support/FakeServer.js"
import { FakeSlack, slackError } from "../../../support/FakeSlack.js"
import { shownText } from "../../../support/SlackWorkspace.js"

/** Over Socket Mode, unless it is given a webhook to call. */
export const slackFixture = async (webhook?: ConformanceGateway["webhook"]) => {
  const fake = await new FakeSlack().start()
  const { workspace } = fake
  const root = workspace.say({ channel: "C1", text: "An old topic", ts: "1700000000.000100" })
  fake.callWebhook = webhook
  const refuse = (fault: Fault) => async () => fake.failNext("chat.postMessage", fault)
  const marked = ({ text, mention }) =>
    (mention ? "<@UBOT> " : "") + text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")
  const shares = {
    threadRoot: ({ root, text }) => ({
      text: `<@UBOT> ${text}`,
      thread_ts: workspace.say({ channel: "C1", user: "UBOB", text: root }).ts
    }),
    forward: ({ text }) => ({ attachments: [{ is_share: true, is_msg_unfurl: true, author_name: "bob", text }] }),
    transcript: ({ text: content }) => {
      const transcription = { status: "complete", locale: "en-US", preview: { content, has_more: false } }
      const clip = { name: "clip.m4a", mimetype: "audio/mp4", subtype: "slack_audio", transcription }
      return { subtype: "file_share", files: [workspace.addFile({ ...clip, size: 1, bytes: Buffer.from("a") })] }
    },
    linkCard: ({ title, url }) => ({
      subtype: "file_share",
      files: [workspace.addFile({ mode: "external", title, size: 0, url_private: url })]
    }),
    unreadable: () => ({ blocks: [{ type: "call", call_id: "R1" }] })
  }
  const platform: ConformancePlatform = {
    channel: (settings) => slack({ ...fake.settings, replyInThread: false, ...settings }),
    userId: "UADA",
    chats: {
      direct: { kind: "direct", id: "D1" },
      room: { kind: "channel", id: "C1" },
      thread: { kind: "thread", id: "C1", threadId: root.ts }
    },
    replays: true,
    crowdMention: "<!channel> <!subteam^S1>",
    say: async ({ id, threadId }, { text, mention, file }) =>
      workspace.say({
        channel: id,
        thread_ts: threadId,
        text: marked({ text, mention }),
        subtype: file && "file_share",
        files: file && [workspace.addFile({ ...file, mimetype: file.mimeType, size: file.bytes.length })]
      }),
    visible: async ({ id, threadId }) =>
      workspace.visible(id, threadId).map((message) => ({
        id: message.ts,
        text: shownText(message),
        files: message.files?.map((file) => workspace.files.get(file.id)!),
        buttons: message.blocks?.flatMap(({ elements = [] }) => elements.map(({ text }) => text.text)),
        pingsCrowd: message.pingsCrowd,
        streaming: message.isStreaming
      })),
    press: async (chat, { id }, label) => fake.press(chat.id, id!, label),
    edit: async (_, id, message) => workspace.edit(workspace.find(id), marked(message)),
    delete: async (_, id) => workspace.delete(workspace.find(id)),
    react: async (_, { id }, { remove }) => workspace.react(workspace.find(id!), "+1::skin-tone-3", remove),
    reactionsOn: async (_, id) =>
      [...(workspace.find(id).reactions ?? [])].map((name) => (name === "eyes" ? "👀" : name)),
    moveChat: async (room) => {
      fake.emit({
        type: "channel_id_changed",
        old_channel_id: room.id,
        new_channel_id: "C2",
        event_ts: workspace.nextTs()
      })
      return { ...room, id: "C2" }
    },
    removeBot: async ({ id }) =>
      fake.emit({ type: "channel_left", channel: id, actor_id: "UADA", event_ts: workspace.nextTs() }),
    pressStop: async ({ id, threadId }) => workspace.pressStop(id, threadId!),
    share: async ({ id }, content) => workspace.say({ channel: id, text: "", ...shares[content.kind](content) }),
    repost: async (_, { id }) => {
      const { ts: _ts, ...copy } = workspace.messages.find(({ ts }) => ts === id)!
      return workspace.say({ ...copy, user: "UOTHER", bot_id: "BOTHER" })
    },
    refusals: {
      rate_limit: refuse({
        kind: "answer",
        status: 429,
        headers: { "retry-after": "2" },
        json: { ok: false, error: "ratelimited" }
      }),
      permission: refuse(slackError("not_in_channel")),
      invalid_payload: refuse(slackError("invalid_blocks")),
      not_found: async () => ({ kind: "channel", id: "C404" }),
      auth: async () => {
        fake.botToken = "xoxb-reissued"
      }
    },
    close: () => fake.stop()
  }
  return { ...platform, fake }
}
