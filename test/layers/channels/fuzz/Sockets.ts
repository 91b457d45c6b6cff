/** Payloads of the platforms that are read from a socket, each with its adapter's decoder. */
import { Schema } from "effect"
import { getPublicKey } from "nostr-tools/pure"
import { parseLine } from "../../../../src/layers/channels/irc/Line.js"
import { heardIn } from "../../../../src/layers/channels/mattermost/Listener.js"
import { NostrEvent } from "../../../../src/layers/channels/nostr/Keys.js"
import { embedded, readJson } from "./Mutants.js"
import type { Platform } from "./Platform.js"

const at = 1_800_000_000_000
const iso = "2027-01-15T08:00:00.000Z"
const url = "https://cdn.example.org/a.png"

const ada = { id: "7", username: "ada", global_name: "Ada" }
const discord: Platform = {
  self: "42",
  read: readJson(Schema.Struct({ t: Schema.String, d: Schema.Unknown })),
  answer: { id: "1", type: 0 },
  payloads: {
    reply: {
      t: "MESSAGE_CREATE",
      d: {
        id: "1593000000000000000",
        type: 19,
        channel_id: "1",
        guild_id: "2",
        author: ada,
        content: "<@42> hi <#1> <t:1800000000>",
        flags: 0,
        mentions: [{ id: "42", username: "Helper", bot: true }],
        attachments: [{ filename: "a.png", size: 3, url, content_type: "image/png" }],
        embeds: [{ title: "a", fields: [{ name: "b", value: "c" }] }],
        components: [{ type: 1, components: [{ type: 2, label: "d" }] }],
        referenced_message: { id: "4", author: ada, content: "so" }
      }
    },
    press: {
      t: "INTERACTION_CREATE",
      d: {
        id: "6",
        type: 3,
        token: "t",
        channel_id: "1",
        member: { user: ada },
        message: { id: "5" },
        data: { custom_id: "0:/stop" }
      }
    }
  }
}

const post = embedded({
  id: "p",
  create_at: at,
  user_id: "u",
  channel_id: "c",
  root_id: "r",
  message: "@Helper hi",
  type: "",
  props: {
    attachments: [{ title: "Build", fields: [{ title: "Errors", value: 3 }] }],
    from_bot: "true",
    postrider_origin: { source: "external_bot" }
  },
  metadata: { files: [{ id: "f", name: "a.png", size: 3, mime_type: "image/png" }] }
})
const mattermost: Platform = {
  read: heardIn,
  payloads: { post: { event: "posted", data: { post, channel_type: "O", sender_name: "@ada" } } }
}

const privateKey = "11".repeat(32)
const rumor = { id: "a".repeat(64), pubkey: "b".repeat(64), created_at: at / 1000, content: "hi", sig: "" }
const tags = [
  ["p", getPublicKey(Buffer.from(privateKey, "hex"))],
  ["e", "c".repeat(64)]
]
const fileTags = Object.entries({
  "encryption-algorithm": "aes-gcm",
  "decryption-key": "d".repeat(64),
  "decryption-nonce": "e".repeat(32)
})
// Sealing each mutant would take milliseconds, so these start inside the wrap.
const nostr: Platform = {
  settings: { privateKey },
  read: readJson(NostrEvent),
  payloads: {
    text: { ...rumor, kind: 14, tags },
    file: { ...rumor, kind: 15, content: url, tags: [...tags, ...fileTags] }
  }
}

const received = (message_type: string, content: object) => ({
  header: { event_type: "im.message.receive_v1" },
  event: {
    sender: { sender_id: { open_id: "u" }, sender_type: "user" },
    message: {
      message_id: "m",
      chat_id: "c",
      chat_type: "group",
      create_time: String(at),
      message_type,
      root_id: "r",
      parent_id: "q",
      thread_id: "t",
      content: embedded(content),
      mentions: [{ key: "@_user_1", id: { open_id: "bot" }, name: "Helper" }]
    }
  }
})
const pieces = [
  { tag: "at", user_id: "@_user_1" },
  { tag: "a", text: "this", href: url },
  { tag: "media", file_key: "f" }
]
const feishu: Platform = {
  read: (json) => [JSON.parse(json)],
  answer: { tenant_access_token: "t", expire: 7200, data: { chat_mode: "group" } },
  payloads: {
    text: received("text", { text: "@_user_1 hi" }),
    post: received("post", { title: "News", content: [pieces, [{ tag: "code_block", text: "x" }]] }),
    card: received("interactive", { title: "News", elements: [pieces] }),
    task: received("todo", { summary: { title: "Ship", content: [pieces] }, due_time: String(at) }),
    file: received("audio", { file_key: "f", file_name: "a.opus" }),
    press: {
      header: { event_type: "card.action.trigger", event_id: "e" },
      event: {
        operator: { open_id: "u" },
        action: { value: { command: "/stop", target: { kind: "direct", id: "u", threadId: "t" } } },
        context: { open_message_id: "m", open_chat_id: "c" }
      }
    }
  }
}

const said = { id: "m", content: " hi", timestamp: iso }
const attachments = [{ url: "//cdn.example.org/a", content_type: "image/png", filename: "a.png", size: 3 }]
const qq: Platform = {
  read: (json) => [JSON.parse(json)],
  payloads: {
    direct: { t: "C2C_MESSAGE_CREATE", d: { ...said, author: { user_openid: "u" }, attachments } },
    quote: {
      t: "GROUP_MESSAGE_CREATE",
      d: {
        ...said,
        content: "<@B0> ask <@A1>",
        group_openid: "g",
        author: { member_openid: "u" },
        mentions: [
          { id: "B0", is_you: true },
          { id: "A1", username: "Bo" }
        ],
        message_type: 103,
        msg_elements: [{ attachments, ark_data: { ark_type: "tuwen", fields: { title: "News", jump_url: url } } }]
      }
    },
    group: { t: "GROUP_AT_MESSAGE_CREATE", d: { ...said, group_openid: "g", author: { member_openid: "u" } } }
  }
}

const robot = {
  msgId: "m",
  conversationId: "c",
  conversationType: "2",
  senderId: "s",
  senderStaffId: "u",
  createAt: at
}
const dingtalk: Platform = {
  read: (json) => [json],
  payloads: {
    text: { ...robot, msgtype: "text", senderNick: "Ada", isInAtList: true, text: { content: " hi" } },
    audio: { ...robot, msgtype: "audio", conversationType: "1", content: { downloadCode: "f", recognition: "hi" } },
    reply: { ...robot, msgtype: "text", text: { content: "hi", repliedMsg: { content: { text: "so" } } } },
    record: {
      ...robot,
      msgtype: "chatRecord",
      content: { chatRecord: embedded([{ msgType: "text", content: "so" }]) }
    },
    rich: { ...robot, msgtype: "richText", content: { richText: [{ text: "see" }, { downloadCode: "f" }] } }
  }
}

const heard = (more: object) => ({
  type: 1,
  threadId: "g",
  isSelf: false,
  data: { msgId: "5", msgType: "webchat", uidFrom: "u", dName: "Ada", ts: String(at), ...more }
})
const zaloPersonal: Platform = {
  settings: { cookie: "zpw_sek=session-key" },
  read: (json) => [{ kind: "message", event: JSON.parse(json) }],
  payloads: {
    text: heard({ content: "@Helper hi", mentions: [{ uid: "bot", pos: 0, len: 7 }] }),
    reply: heard({ content: "hi", quote: { ownerId: "bot", globalMsgId: 4, msg: "so", fromD: "Helper" } }),
    place: heard({ msgType: "chat.location.new", content: { params: embedded({ latitude: 1, longitude: 2 }) } }),
    photo: heard({ msgType: "chat.photo", content: { title: "see", href: url } })
  }
}

const twitch: Platform = {
  read: (json) => [JSON.parse(json)],
  payloads: {
    chat: {
      message_id: "m",
      broadcaster_user_id: "1",
      broadcaster_user_login: "ops",
      chatter_user_id: "7",
      chatter_user_name: "Ada",
      badges: [{ set_id: "vip" }],
      message: { text: "@Helper hi", fragments: [{ text: "@Helper", mention: { user_id: "bot" } }, { text: " hi" }] },
      reply: { parent_message_id: "q", parent_message_body: "so", parent_user_id: "8", parent_user_name: "Bo" }
    }
  }
}

const privmsg = { account: "ada", source: "Ada!a@host", to: "#ops", nick: "Helper", caseMapping: "rfc1459" }
const readParts = readJson(
  Schema.Struct(Object.fromEntries([...Object.keys(privmsg), "text"].map((k) => [k, Schema.String])))
)
const irc: Platform = {
  read: (json) => {
    const parts = readParts(json)
    const line = parts && parseLine(`@account=${parts.account} :${parts.source} PRIVMSG ${parts.to} :${parts.text}`)
    return line && { ...parts, id: "m", line }
  },
  payloads: {
    channel: { ...privmsg, text: "Helper: \x0304,01hi\x0f" },
    action: { ...privmsg, to: "helper", text: "\x01ACTION waves\x01" }
  }
}

export const socketPlatforms = {
  discord,
  mattermost,
  nostr,
  feishu,
  qq,
  dingtalk,
  "zalo-personal": zaloPersonal,
  twitch,
  irc
}
