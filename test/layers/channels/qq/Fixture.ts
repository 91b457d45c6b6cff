import { qq } from "postrider/channels/qq"
import type { ConformanceGateway, ConformancePlatform, SharedContent } from "../../../../src/testing.js"
import { FakeQq, qqError } from "../../../support/FakeQq.js"

const card = (ark_type: string, fields: object) => ({
  message_type: 3,
  ark_data: { ark_type, prompt: "[分享]", fields }
})

const share = (fake: FakeQq, chat: string, content: SharedContent) => {
  const say = (text: string, more?: object) => fake.say(chat, text, undefined, more)
  switch (content.kind) {
    case "quote":
    case "quotedFile":
      return say(content.text, { message_type: 103, msg_elements: [fake.said.get(content.to.id)] })
    case "forward":
      return say("", { message_type: 102, msg_elements: [{ content: content.text, author: { username: "Bo" } }] })
    case "transcript": {
      const [url, voice_wav_url] = ["#!SILK_V3", "RIFF"].map((start) => fake.host(Buffer.from(start)))
      return say("", { attachments: [{ content_type: "voice", url, voice_wav_url, asr_refer_text: content.text }] })
    }
    case "contact":
      return say("", card("contact_card", { title: content.name }))
    case "linkCard":
      return say("", card("tuwen", { title: content.title, jump_url: content.url }))
    default:
      return say(`<faceType=1,faceId="13",ext="${Buffer.from('{"text":"呲牙"}').toString("base64")}">`)
  }
}

/** By socket the group lets the bot read everything, and by webhook only its mentions. */
export const qqFixture =
  (transport: "socket" | "webhook") =>
  async (gateway: ConformanceGateway): Promise<ConformancePlatform & { fake: FakeQq }> => {
    const fake = await new FakeQq().start()
    const webhook = transport === "webhook"
    if (webhook) fake.callWebhook = gateway.webhook
    fake.readsAll = !webhook
    const refuse = (code: number) => async () => fake.failNext("/messages", qqError(code))
    return {
      fake,
      channel: (settings) => qq({ ...fake.settings, webhook, buttons: true, ...settings }),
      userId: fake.userId,
      chats: { direct: { kind: "direct", id: fake.userId }, room: { kind: "group", id: fake.groupId } },
      mentionsOnly: webhook,
      crowdMention: "@everyone",
      say: (chat, { text, file, mention }) => fake.say(chat.id, text, file?.bytes, {}, mention),
      share: (chat, content) => share(fake, chat.id, content),
      removeBot: ({ id }) =>
        fake.emit("GROUP_DEL_ROBOT", { group_openid: id, op_member_openid: fake.userId, timestamp: 1 }),
      visible: async ({ id }) =>
        fake.messages
          .filter(({ chat }) => chat === id)
          .map(({ id, text, file, buttons, streaming }) => ({
            id,
            text,
            streaming,
            files: file && [file],
            buttons: buttons?.map(({ render_data }) => render_data.label),
            pingsCrowd: /@everyone|<qqbot-at-everyone/.test(text)
          })),
      press: (chat, message, label) => {
        const { buttons = [] } = fake.messages.find(({ id }) => id === message.id)!
        return fake.say(chat.id, buttons.find(({ render_data }) => render_data.label === label)!.action.data)
      },
      refusals: {
        transient: refuse(11242),
        rate_limit: refuse(22009),
        auth: async () => {
          fake.appSecret = "reissued"
          fake.failNext("/messages", qqError(11244, 500))
        },
        permission: refuse(40054013),
        not_found: async () => ({ kind: "direct", id: "NOBODY" }),
        invalid_payload: refuse(304003)
      },
      replays: !webhook,
      issuedSecrets: () => [...fake.tokens],
      close: () => fake.stop()
    }
  }
