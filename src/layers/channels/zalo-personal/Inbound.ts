import * as Schema from "effect/Schema"
import {
  type Account,
  type InboundMessage,
  type MessageAttachment,
  namedInText,
  PlatformId,
  readAs
} from "../../../channel-message.js"
import { Thread } from "./Library.js"

const absent = { nullable: true } as const
const text = Schema.optionalWith(Schema.String, absent)

const Heard = Schema.Struct({
  type: Schema.Number,
  threadId: Schema.String,
  isSelf: Schema.Boolean,
  data: Schema.Struct({
    msgId: PlatformId,
    msgType: Schema.String,
    uidFrom: Schema.String,
    dName: text,
    ts: Schema.Union(Schema.NumberFromString, Schema.Number),
    content: Schema.Union(Schema.String, Schema.Struct({ title: text, href: text })),
    mentions: Schema.optionalWith(
      Schema.Array(Schema.Struct({ uid: Schema.String, pos: Schema.Number, len: Schema.Number })),
      absent
    ),
    quote: Schema.optionalWith(
      Schema.Struct({ ownerId: Schema.String, globalMsgId: PlatformId, msg: text, fromD: text }),
      absent
    )
  })
})
export type Heard = typeof Heard.Type

/** Reads one of the library's messages. */
export const readHeard: (message: unknown) => Heard | undefined = readAs(Heard)

const files = new Map<string, Pick<MessageAttachment, "kind" | "mimeType">>([
  ["chat.photo", { kind: "image", mimeType: "image/jpeg" }],
  ["chat.gif", { kind: "image", mimeType: "image/gif" }],
  ["chat.voice", { kind: "voice", mimeType: "audio/aac" }],
  ["chat.video.msg", { kind: "video", mimeType: "video/mp4" }],
  ["share.file", { kind: "file" }]
])

const contentOf = ({ content, msgType }: Heard["data"]): { words?: string | undefined; file?: MessageAttachment } => {
  if (typeof content === "string") return { words: content }
  const { title, href: ref } = content
  const file = files.get(msgType)
  if (file?.kind === "file" && ref) return { file: { ...file, ref, name: title } }
  if (file && ref) return { words: title, file: { ...file, ref } }
  if (msgType === "chat.sticker") return { words: "[Sticker]" }
  // Text with an address in it arrives as a card. So does a call, but with no address.
  return ref && (msgType === "chat.recommended" || msgType === "chat.link") ? { words: title || ref } : {}
}

/** Undefined for what is no message to the agent, such as a call, a poll or a recall. */
export const normalize = ({ type, threadId, isSelf, data }: Heard, account: Account): InboundMessage | undefined => {
  const { words = "", file } = contentOf(data)
  if (words === "" && file === undefined) return undefined
  const { quote } = data
  const mention = data.mentions?.find(({ uid }) => uid === account.id)
  // A mention shows whatever name its writer knows us by.
  const name = mention && words.slice(mention.pos + 1, mention.pos + mention.len)
  return {
    id: data.msgId,
    target: { kind: type === Thread.user ? "direct" : "group", id: threadId },
    sender: { id: data.uidFrom, name: data.dName, isSelf },
    body: words === "" ? undefined : { text: namedInText(words, name).text },
    attachments: file && [file],
    relation: quote && {
      kind: "reply",
      replyToId: quote.globalMsgId,
      quote: quote.msg ? { text: quote.msg, senderName: quote.fromD } : undefined
    },
    mentioned: mention !== undefined || quote?.ownerId === account.id,
    timestamp: data.ts
  }
}
