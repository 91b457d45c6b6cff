/** Payloads of the platforms that are read from a poll, an event stream or a process, each with its adapter's decoder. */
import { Schema } from "effect"
import { Row } from "../../../../src/layers/channels/imessage/Rows.js"
import { HistoryPage, Members } from "../../../../src/layers/channels/matrix/Events.js"
import { changeIn } from "../../../../src/layers/channels/tlon/Facts.js"
import { readJson } from "./Mutants.js"
import type { Platform } from "./Platform.js"

const at = 1_800_000_000_000
const iso = "2027-01-15T08:00:00.000Z"
const url = "https://cdn.example.org/a.png"

const envelope = (more: object) => ({
  envelope: { sourceUuid: "u", sourceNumber: "+1555", sourceName: "Ada", dataMessage: { timestamp: at, ...more } }
})
const signal: Platform = {
  read: (json) => [JSON.parse(json)],
  payloads: {
    group: envelope({
      message: "\ufffc ask \ufffc now",
      groupInfo: { groupId: "g", groupName: "Ops" },
      mentions: [
        { uuid: "bot", start: 0, length: 1 },
        { uuid: "b", number: null, start: 6, length: 1 }
      ]
    }),
    reply: envelope({ message: "hi", quote: { id: at - 1, authorUuid: "b", text: "so" } }),
    card: envelope({ contacts: [{ name: { given: "Bo" }, phone: [{ value: "+1556" }], address: [{ city: "Oslo" }] }] }),
    file: envelope({ attachments: [{ id: "f", contentType: "image/png", filename: "a.png", size: 3 }] })
  }
}

const imessage: Platform = {
  settings: { name: "Helper" },
  read: readJson(Row),
  payloads: {
    row: {
      id: 1,
      guid: "m",
      chat_guid: "c",
      chat_name: "Ops",
      is_group: true,
      is_from_me: false,
      created_at: iso,
      sender: "+1555",
      destination_caller_id: "+1555",
      text: "Helper, hi\ufffc",
      thread_originator_guid: "q",
      reply_to_text: "so",
      attachments: [{ transfer_name: "a.png", mime_type: "image/png", total_bytes: 3, original_path: "/a.png" }]
    }
  }
}

const self = "@bot:example.org"
const timeline = (content: object, type = "m.room.message") => ({
  chunk: [{ type, event_id: "$m", sender: "@ada:example.org", origin_server_ts: at, content }],
  joined: { "@ada:example.org": { display_name: "Ada" }, [self]: { display_name: "Helper" } }
})
const readTimeline = readJson(Schema.Struct({ ...HistoryPage.fields, ...Members.fields }))
const matrix: Platform = {
  self,
  read: (json) => {
    const { chunk = [], joined: members = {} } = readTimeline(json) ?? {}
    return chunk.map((event) => ({ roomId: "!r:example.org", event, members, isDirect: false }))
  },
  payloads: {
    mention: timeline({ msgtype: "m.text", body: "Helper: hi", "m.mentions": { user_ids: [self] } }),
    notice: timeline({ msgtype: "m.notice", body: "hi", "org.postrider.origin": { source: "external_bot" } }),
    reply: timeline({
      body: `> <${self}> so\n> on\n\nhi`,
      formatted_body: "<a>%40bot%3Aexample.org</a>",
      "m.relates_to": { rel_type: "m.thread", event_id: "$t", "m.in_reply_to": { event_id: "$q" } }
    }),
    image: timeline({ msgtype: "m.image", body: "a.png", url: "mxc://a/b", info: { mimetype: "image/png", size: 3 } }),
    gallery: timeline({ body: "hi", itemtypes: [{ itemtype: "m.image", body: "a.png", file: { url: "mxc://a/b" } }] }),
    link: timeline({ body: "hi", formatted_body: `<a href="${url}">hi</a><span data-mx-spoiler>so</span>` }),
    location: timeline({ msgtype: "m.location", body: "Home", geo_uri: "geo:1.5,2.5" }),
    poll: timeline(
      { "m.poll": { question: { "m.text": [{ body: "hi" }] }, answers: [{ body: "so" }] } },
      "m.poll.start"
    )
  }
}

const essay = { content: [{ inline: ["hi"] }], author: "~nec", sent: at, kind: "/chat" }
const story = [
  { inline: [{ ship: "~zod" }, { bold: ["hi"] }, { blockquote: ["so"] }, { link: { href: url, content: "this" } }] },
  { block: { cite: { chan: { nest: "chat/~nec/ops", where: "/msg/1700/1701" } } } },
  { block: { image: { src: url } } },
  { block: { code: { code: "x", lang: "js" } } }
]
const inChannel = (change: object) => ({ nest: "chat/~nec/ops", response: { post: { id: "1701", "r-post": change } } })
const stored = { seal: { id: "1702", replies: {} }, revision: "0" }
const tlon: Platform = {
  self: "~zod",
  read: (json) => changeIn(JSON.parse(json)),
  payloads: {
    direct: { whom: "~nec", id: "~nec/170.141", response: { add: { essay } } },
    post: inChannel({ set: { ...stored, essay: { ...essay, content: story } } }),
    reply: inChannel({
      reply: {
        id: "1702",
        "r-reply": { set: { ...stored, "reply-essay": { ...essay, author: { ship: "~bus", nickname: "B" } } } }
      }
    })
  }
}

const items = (item: object) => ({
  message_id: 5,
  from_user_id: "u",
  message_type: 1,
  create_time_ms: at,
  context_token: "t",
  item_list: [item]
})
const wechat: Platform = {
  read: (json) => [JSON.parse(json)],
  payloads: {
    text: items({ text_item: { text: "hi" }, ref_msg: { title: "Bo", message_item: { text_item: { text: "so" } } } }),
    image: items({ image_item: { aeskey: "00ff", media: { encrypt_query_param: "p", aes_key: "k" } } }),
    voice: items({ voice_item: { text: "hi", media: { full_url: url } } })
  }
}

export const feedPlatforms = { signal, imessage, matrix, tlon, wechat }
