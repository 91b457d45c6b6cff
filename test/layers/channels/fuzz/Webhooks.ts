/** Payloads of the platforms that are fuzzed through their webhooks. */
import { firstKey } from "../../../support/SigningKeys.js"
import { embedded } from "./Mutants.js"
import type { Platform } from "./Platform.js"

const at = 1_800_000_000_000
const iso = "2027-01-15T08:00:00.000Z"
const webhook = { url: "https://bot.example.org/hook" }
const place = { latitude: 52.5, longitude: 13.4 }

const ada = { id: 7, is_bot: false, first_name: "Ada", last_name: "Lovelace", username: "ada" }
const topic = { message_id: 5, chat: { id: -100, type: "supergroup", title: "Ops" }, message_thread_id: 2 }
const update = (more: object) => ({ update_id: 1, message: { ...topic, date: at / 1000, from: ada, ...more } })
const telegram: Platform = {
  settings: { webhook },
  self: "42",
  payloads: {
    text: update({
      text: "@Helper hi",
      is_topic_message: true,
      entities: [{ type: "text_mention", offset: 0, length: 7, user: ada }]
    }),
    reply: update({ text: "/new@Helper", reply_to_message: { message_id: 4, from: ada, text: "so" } }),
    photo: update({ caption: "see", media_group_id: "9", photo: [{ file_id: "f", file_size: 3 }] }),
    voice: update({ voice: { file_id: "f", mime_type: "audio/ogg" }, sender_chat: topic.chat }),
    location: update({ location: place }),
    contact: update({ contact: { first_name: "Bo", phone_number: "+1555" } }),
    press: { update_id: 1, callback_query: { id: "q", from: ada, message: topic, data: "/stop" } }
  }
}

const zaloUpdate = (more: object) => ({
  result: {
    message: {
      message_id: "m",
      date: at,
      from: { id: "u", display_name: "Ada", is_bot: false },
      chat: { id: "g", chat_type: "GROUP" },
      ...more
    }
  }
})
const zalo: Platform = {
  settings: { webhook },
  payloads: {
    text: zaloUpdate({ text: "@Helper hi" }),
    photo: zaloUpdate({ photo_url: "https://cdn.example.org/a.jpg", caption: "see" })
  }
}

const activity = (more: object) => ({
  type: "message",
  id: "m",
  channelId: "msteams",
  serviceUrl: "https://smba.example.org/teams/",
  timestamp: iso,
  from: { id: "29:u", name: "Ada", aadObjectId: "aad" },
  recipient: { id: "bot" },
  conversation: { id: "19:c;messageid=1", conversationType: "channel", name: "Ops" },
  ...more
})
const mention = (id: string, name: string) => ({ type: "mention", mentioned: { id }, text: `<at>${name}</at>` })
const teams: Platform = {
  payloads: {
    text: activity({
      text: "<at>Helper</at> ask <at>Bo</at>",
      entities: [mention("bot", "Helper"), mention("29:b", "Bo")]
    }),
    files: activity({
      attachments: [
        { contentType: "image/*", contentUrl: "https://smba.example.org/teams/v3/attachments/1" },
        { contentType: "file.download.info", name: "a.pdf", content: { downloadUrl: "https://files.example.org/a" } }
      ]
    }),
    press: activity({ value: { command: "/stop" } })
  }
}

const token = "synology-token"
const synologyPost = { token, post_id: "1", user_id: "7", username: "ada", timestamp: String(at), text: "helper, hi" }
const synologyChat: Platform = {
  settings: { token, webhooks: { 3: { incoming: "incoming-token", outgoing: "outgoing-token" } } },
  body: (json) => {
    const fields = Object.entries<string>(JSON.parse(json)).filter(([, value]) => typeof value === "string")
    return new URLSearchParams(fields).toString()
  },
  payloads: {
    direct: synologyPost,
    channel: { ...synologyPost, token: "outgoing-token", channel_id: "3", channel_name: "Ops", trigger_word: "helper" },
    press: { payload: embedded({ token, post_id: 1, user: { user_id: 7 }, actions: [{ value: "/stop" }] }) }
  }
}

const user = { name: "users/7", displayName: "Ada", type: "HUMAN" }
const space = { name: "spaces/s", displayName: "Ops", spaceThreadingState: "GROUPED_MESSAGES" }
const post = { name: "spaces/s/messages/m", sender: user, createTime: iso, thread: { name: "spaces/s/threads/t" } }
const clicked = { parameters: { command: "/stop" } }
const private_key = firstKey.privateKey.export({ type: "pkcs8", format: "pem" })
const googleChat: Platform = {
  settings: { credentials: JSON.stringify({ client_email: "bot@example.org", private_key }) },
  payloads: {
    text: {
      type: "MESSAGE",
      space,
      message: {
        ...post,
        text: "@Helper hi",
        argumentText: " hi",
        annotations: [{ userMention: { user: { type: "BOT" } } }],
        quotedMessageMetadata: { name: "spaces/s/messages/q", quotedMessageSnapshot: { text: "so" } }
      }
    },
    files: {
      chat: {
        messagePayload: {
          space: { name: "spaces/d", singleUserBotDm: true },
          message: {
            ...post,
            attachment: [
              { contentName: "a.png", contentType: "image/png", attachmentDataRef: { resourceName: "r" } },
              { driveDataRef: { driveFileId: "d" } }
            ]
          }
        }
      }
    },
    press: { type: "CARD_CLICKED", space, message: post, user, eventTime: iso, common: clicked },
    addOnPress: {
      commonEventObject: clicked,
      chat: { user, eventTime: iso, buttonClickedPayload: { space, message: post } }
    }
  }
}

const note = (message: string, parameters: object, more: object = {}) => ({
  actor: { id: "users/ada", name: "Ada" },
  object: { id: "5", name: "message", content: embedded({ message, parameters }), ...more }
})
const target = { id: "room", name: "Ops" }
const nextcloudTalk: Platform = {
  payloads: {
    reply: {
      type: "Create",
      target,
      ...note("@Helper ask {mention-1}", { "mention-1": { type: "user", name: "Bo" } }, { inReplyTo: note("so", []) })
    },
    file: { type: "Activity", target, ...note("{file}", { file: { type: "file", name: "a.pdf" } }) }
  }
}

const notification = (more: object) => {
  const value = {
    metadata: { phone_number_id: "100" },
    contacts: [{ wa_id: "1555", profile: { name: "Ada" } }],
    messages: [{ id: "wamid.1", from: "1555", timestamp: String(at / 1000), ...more }]
  }
  return { entry: [{ changes: [{ field: "messages", value }] }] }
}
const whatsapp: Platform = {
  settings: { phoneNumberId: "100" },
  payloads: {
    text: notification({ type: "text", text: { body: "hi" }, context: { id: "wamid.0" } }),
    voice: notification({ type: "audio", audio: { id: "f", mime_type: "audio/ogg; codecs=opus", voice: true } }),
    location: notification({ type: "location", location: place }),
    press: notification({ type: "interactive", interactive: { button_reply: { id: "/stop" } } })
  }
}

const source = { userId: "U7", groupId: "C1" }
const callback = (more: object) => ({
  destination: "bot",
  events: [{ type: "message", mode: "active", webhookEventId: "e", timestamp: at, replyToken: "t", source, ...more }]
})
const mentionees = [{ index: 0, length: 7, isSelf: true }]
const line: Platform = {
  payloads: {
    text: callback({
      message: { id: "1", type: "text", text: "@Helper hi", quotedMessageId: "0", mention: { mentionees } }
    }),
    image: callback({ message: { id: "1", type: "image", contentProvider: { type: "line" }, imageSet: { id: "s" } } }),
    file: callback({ message: { id: "1", type: "file", fileName: "a.pdf", fileSize: 3 } }),
    location: callback({ message: { id: "1", type: "location", ...place } }),
    press: callback({ type: "postback", postback: { data: "/stop" } })
  }
}

const thread = { ts: "1800000000.000200", thread_ts: "1800000000.000100" }
const slackEvent = (more: object) => ({ team_id: "T1", event: { type: "message", channel: "C1", ...thread, ...more } })
const slack: Platform = {
  settings: { appToken: undefined, signingSecret: "signing-secret" },
  answer: { user_id: "bot", user: "helper", team_id: "T1" },
  payloads: {
    card: slackEvent({
      user: "U7",
      text: "<@U8>",
      blocks: [
        { type: "section", text: { type: "mrkdwn", text: "a" } },
        { type: "image", image_url: "https://a.example" }
      ],
      attachments: [
        {
          title: "b",
          fields: [{ title: "c", value: "d" }],
          blocks: [{ type: "table", rows: [[{ type: "raw_text", text: "e" }]] }]
        },
        { is_share: true, author_name: "bob", text: "f" }
      ]
    }),
    text: slackEvent({ user: "U7", team: "T1", text: "<@bot> see <https://example.org|this> &amp; <#C2|ops> <!here>" }),
    file: slackEvent({
      user: "U7",
      subtype: "file_share",
      files: [{ id: "F", name: "a.png", mimetype: "image/png", size: 3, url_private: "https://files.example.org/a" }]
    }),
    bot: slackEvent({ bot_id: "B1", text: "hi", metadata: { event_payload: { source: "external_bot" } } }),
    press: {
      type: "block_actions",
      team: { id: "T1" },
      user: { id: "U7", username: "ada" },
      channel: { id: "D1" },
      message: thread,
      actions: [{ value: "/stop", action_ts: "1800000001.1" }]
    }
  }
}

export const webhookPlatforms = {
  telegram,
  zalo,
  teams,
  "synology-chat": synologyChat,
  "google-chat": googleChat,
  "nextcloud-talk": nextcloudTalk,
  whatsapp,
  line,
  slack
}
