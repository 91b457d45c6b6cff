import { mattermost } from "postrider/channels/mattermost"
import type { ConformancePlatform } from "postrider/testing"
import { FakeMattermost, mattermostError, mentionsIn } from "../../../support/FakeMattermost.js"
import type { Fault } from "../../../support/FakeServer.js"

export const mattermostFixture = async () => {
  const fake = await new FakeMattermost().start()
  const root = fake.say({ channel_id: fake.room.id, message: "An old topic", create_at: Date.now() - 600_000 })
  const refuse = (fault: Fault) => async () => fake.failNext(/v4\/posts$/, fault)
  const platform: ConformancePlatform = {
    channel: (settings) => mattermost({ ...fake.settings, replyInThread: false, ...settings }),
    userId: fake.person.id,
    chats: {
      direct: { kind: "direct", id: fake.direct.id },
      room: { kind: "channel", id: fake.room.id },
      thread: { kind: "thread", id: fake.room.id, threadId: root.id }
    },
    replays: true,
    crowdMention: "@channel @developers",
    say: async ({ id, threadId }, { text, mention, file }) =>
      fake.say({
        channel_id: id,
        root_id: threadId,
        message: mention ? `@postrider ${text}` : text,
        file_ids: file && [fake.upload(file.name, file.mimeType, file.bytes)]
      }),
    visible: async (chat) =>
      fake.visible(chat.id, chat.threadId).map(({ id, message, file_ids }) => ({
        id,
        text: message,
        files: file_ids.map((file) => fake.files.get(file)!),
        pingsCrowd: mentionsIn(message).length > 0
      })),
    repost: async (_, { id }) =>
      fake.say(fake.posts.find((post) => post.id === id)!, { id: "b".repeat(26), username: "other", is_bot: true }),
    refusals: {
      rate_limit: refuse({ kind: "answer", status: 429, headers: { "retry-after": "1" }, body: "limit exceeded" }),
      permission: refuse(mattermostError(400, "api.post.create_post.can_not_post_to_deleted.error")),
      invalid_payload: refuse(mattermostError(400, "model.post.is_valid.message_length.app_error")),
      not_found: async ({ id }) => ({ kind: "thread", id, threadId: "0".repeat(26) }),
      auth: async () => {
        fake.token = "revoked"
      }
    },
    close: () => fake.stop()
  }
  return { ...platform, fake }
}
