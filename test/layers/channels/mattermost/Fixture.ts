import { mattermost } from "postrider/channels/mattermost"
import type { ConformanceGateway, ConformancePlatform, SharedContent } from "postrider/testing"
import { FakeMattermost } from "../../../support/FakeMattermost.js"
import type { Fault } from "../../../support/FakeServer.js"
import { actionsOf, mattermostError, mentionsIn } from "../../../support/MattermostPosts.js"

const postWith = (fake: FakeMattermost, channel_id: string, content: SharedContent) => {
  switch (content.kind) {
    case "threadRoot":
      return { message: `@postrider ${content.text}`, root_id: fake.say({ channel_id, message: content.root }).id }
    case "forward": {
      const original = fake.say({ channel_id: fake.room.id, message: content.text }, fake.bot)
      return { message: `${fake.url}/team/pl/${original.id}` }
    }
    case "linkCard":
      return { message: "", props: { attachments: [{ title: content.title, title_link: content.url, fields: null }] } }
    default:
      return { message: "", type: "burn_on_read" }
  }
}

const webhookUrl = "https://bot.example.org/webhooks/mattermost"

/** With no gateway to call, the channel has no buttons. */
export const mattermostFixture = async (gateway?: ConformanceGateway) => {
  const fake = await new FakeMattermost().start()
  const root = fake.say({ channel_id: fake.room.id, message: "An old topic", create_at: Date.now() - 600_000 })
  const refuse = (fault: Fault) => async () => fake.failNext(/v4\/posts$/, fault)
  const platform: ConformancePlatform = {
    channel: (settings) =>
      mattermost({ ...fake.settings, replyInThread: false, webhookUrl: gateway && webhookUrl, ...settings }),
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
      fake.visible(chat.id, chat.threadId).map(({ id, message, file_ids, props }) => ({
        buttons: actionsOf({ props }).map(({ name }) => name),
        id,
        text: message,
        files: file_ids.map((file) => fake.files.get(file)!),
        pingsCrowd: mentionsIn(message).length > 0
      })),
    press: (_, { id }, label) => gateway!.webhook(fake.pressOn(id!, label)),
    issuedSecrets: () => fake.posts.flatMap(actionsOf).map(({ integration }) => String(integration?.context.proof)),
    edit: async (_, id, { text, mention }) => fake.edit(id, { message: mention ? `@postrider ${text}` : text }),
    delete: async (_, id) => fake.remove(id),
    react: async (_, { id }, { remove }) => fake.react(fake.person.id, id!, "+1", remove),
    reactionsOn: async (_, id) => (fake.reactions.has(`${fake.bot.id} ${id} eyes`) ? ["👀"] : []),
    removeBot: async ({ id }) => fake.removeBot(id),
    share: async ({ id }, content) => fake.say({ channel_id: id, ...postWith(fake, id, content) }),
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
