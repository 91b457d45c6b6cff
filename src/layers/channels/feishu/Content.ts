/** What a message holds, for each of Feishu's types of message. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import {
  inWords,
  locationText,
  type MessageAttachment,
  type MessagePiece,
  Optional,
  parseJson,
  pollText,
  readAs,
  stickerText
} from "../../../channel-message.js"

/** A message's content, whether an event or the API gave it. A mention is in the text as its `key`, such as `@_user_1`. */
export interface Said {
  readonly id: string
  readonly type: string
  readonly content: string
  readonly mentions: ReadonlyArray<{ readonly key: string; readonly id: string; readonly name: string }>
}

const runFields = { text: Optional.text, image_key: Optional.text, file_key: Optional.text, file_name: Optional.text }
const Run = Schema.Struct({
  ...runFields,
  tag: Optional.text,
  href: Optional.text,
  user_id: Optional.text,
  language: Optional.text,
  emoji_type: Optional.text
})
type Run = typeof Run.Type
const lines = Optional.list(Schema.Array(Run))
const Post = Schema.Struct({ title: Optional.text, content: lines, content_v2: lines })

const Content = Schema.Struct({
  ...runFields,
  ...Post.fields,
  name: Optional.text,
  latitude: Optional.text,
  longitude: Optional.text,
  user_id: Optional.text,
  chat_id: Optional.text,
  topic: Optional.text,
  options: Optional.list(Schema.String),
  summary: Optional.of(Schema.Union(Schema.String, Post)),
  start_time: Optional.text,
  end_time: Optional.text,
  due_time: Optional.text,
  meet_number: Optional.text
})
const readContent = readAs(Schema.parseJson(Content))

const kinds = new Map<string, MessageAttachment["kind"]>([
  ["audio", "voice"],
  ["media", "video"],
  ["video", "video"]
])

/** A `ref` is the message's id and the file's key. A video also has an `image_key`, for its cover. */
const filesOf = ({ id }: Said, { tag = "", image_key, file_key, file_name: name }: Run): Array<MessagePiece> => {
  const key = file_key ?? image_key
  return key ? [{ file: { kind: file_key ? (kinds.get(tag) ?? "file") : "image", ref: `${id}/${key}`, name } }] : []
}

const textOf = ({ mentions }: Said, { tag, text = "", href, user_id = "", language = "", emoji_type }: Run): string => {
  if (tag === "code_block") return `\`\`\`${language.toLowerCase()}\n${text.trimEnd()}\n\`\`\``
  if (tag === "at") return mentions.find(({ id }) => id === user_id)?.key ?? user_id
  if (tag === "emotion" && emoji_type) return `:${emoji_type}:`
  if (tag === "hr") return "---"
  return href && href !== text ? `${text} (${href})` : text
}

/** `content_v2` is the same post with its Markdown kept, such as its tables. */
const postPieces = (said: Said, { title, content = [], content_v2 = [] }: typeof Post.Type): Array<MessagePiece> => {
  const shown = content_v2.length > 0 ? content_v2 : content
  const text = shown.map((line) => line.map((run) => textOf(said, run)).join("")).join("\n")
  const inMarkdown = Array.from(text.matchAll(/\]\((img_[\w-]+)\)/g), ([, image_key]) => ({ image_key }))
  const files = [...shown.flat(), ...inMarkdown].flatMap((run) => filesOf(said, run))
  return [{ text: title }, { text: text.trimEnd() }, ...files]
}

const shownKeys = new Set(["title", "text", "content", "href", "url", "default_url"])
const hiddenKeys = new Set(["config", "value", "confirm"])
const deepest = 24

/** Cards have had several formats, and in each the words and addresses are under the same few keys. */
const cardWords = (node: unknown, key = "", depth = 0): ReadonlyArray<string> => {
  if (depth > deepest || hiddenKeys.has(key)) return []
  if (Predicate.isString(node)) {
    if (key === "json_card") return cardWords(parseJson(node), "", depth + 1)
    return shownKeys.has(key) ? [node] : []
  }
  if (!Predicate.isObject(node)) return []
  return Object.entries(node).flatMap(([name, child]) => cardWords(child, name, depth + 1))
}

const timeText = (label: string, ms: string | undefined) => {
  const date = new Date(Number(ms))
  return date.getTime() > 0 && `${label} ${date.toISOString()}`
}

const unexpected = [{ unreadable: "that kind of message" }]

/** Mentions are left as their keys. */
export const piecesOf = (said: Said): ReadonlyArray<MessagePiece> => {
  if (said.type === "interactive") {
    const shown = cardWords(parseJson(said.content))
    return [shown.length > 0 ? { text: inWords("Card", shown.join(" ")) } : { unreadable: "a card" }]
  }
  if (said.type === "merge_forward") return [{ unreadable: "the forwarded messages" }]
  const content = readContent(said.content)
  if (content === undefined) return unexpected
  const { text, name, latitude, longitude, topic = "", options = [], summary = "" } = content
  const about = Predicate.isString(summary) ? [summary] : postPieces(said, summary).map((piece) => piece.text)
  const times = [timeText("from", content.start_time), timeText("until", content.end_time)]
  switch (said.type) {
    case "text":
      return [{ text }]
    case "post":
      return postPieces(said, content)
    case "sticker":
      return [{ text: stickerText({}) }]
    case "location":
      return latitude && longitude ? [{ text: locationText({ name, latitude, longitude }) }] : unexpected
    case "vote":
      return [{ text: pollText({ question: topic, options }) }]
    case "share_user":
      return [{ text: inWords("Contact", content.user_id) }]
    case "share_chat":
      return [{ text: inWords("Group", content.chat_id) }]
    case "todo":
      return [{ text: inWords("Task", ...about, timeText("due", content.due_time)) }]
    case "calendar":
    case "general_calendar":
    case "share_calendar_event":
      return [{ text: inWords("Event", ...about, ...times) }]
    case "video_chat":
      return [{ text: inWords("Meeting", topic, content.meet_number, ...times) }]
    case "hongbao":
      return [{ unreadable: "a red packet" }]
    case "folder":
      return [{ unreadable: "a folder" }]
    default: {
      const files = filesOf(said, { ...content, tag: said.type })
      return files.length > 0 ? files : unexpected
    }
  }
}

/** The pieces with names in place of the mentions' keys. A mention of `omitted` that opens the text is taken off. */
export const withNames = (said: Said, omitted?: string): ReadonlyArray<MessagePiece> => {
  const mentionOf = (key: string) => said.mentions.find((mention) => mention.key === key)
  return piecesOf(said).map((piece) => ({
    ...piece,
    text: piece.text
      ?.replace(/^(@_user_\d+)\s+(?=\S)/, (lead, key) => (omitted && mentionOf(key)?.id === omitted ? "" : lead))
      .replace(/@_user_\d+/g, (key) => mentionOf(key)?.name.replace(/^/, "@") ?? key)
  }))
}
