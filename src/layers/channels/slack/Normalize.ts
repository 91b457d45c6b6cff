import {
  attachmentKind,
  type InboundMessage,
  type MessageAttachment,
  type Press as PressEvent,
  pressOf,
  readAs,
  roomOrThread,
  withoutAddress
} from "../../../channel-message.js"
import { type Heard, type MessageEvent, type Press, SharedMessage, timeOf } from "./Payloads.js"

/** The other subtypes are edits, deletions and the system's notes. */
const writtenSubtypes = [undefined, "file_share", "thread_broadcast", "bot_message", "me_message"]
const entities: Readonly<Record<string, string>> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" }

const chatOf = (id: string) => ({ id, isDirect: id.startsWith("D") })

const spelledOut = (token: string, address: string, label: string | undefined): string => {
  if (address.startsWith("@")) return token
  if (address.startsWith("#")) return label ? `#${label}` : token
  if (address.startsWith("!")) return label ?? `@${address.slice(1)}`
  if (label === undefined) return address
  // Slack makes a link of whatever looks like one, and keeps what was typed as its label.
  return [address, address.replace(/^\w+:(\/\/)?/, "")].includes(label) ? label : `${label} (${address})`
}

/** Undoes Slack's markup for links and its escapes, which gives back what the person typed. */
const typed = (text: string): string =>
  text
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, spelledOut)
    .replace(/&(amp|lt|gt);/g, (entity) => entities[entity] ?? entity)

const readShared = readAs(SharedMessage)

const filesOf = ({ files = [] }: Pick<MessageEvent, "files">): ReadonlyArray<MessageAttachment> =>
  files.map(({ name, mimetype, subtype, size, url_private }) => ({
    kind: subtype === "slack_audio" ? "voice" : attachmentKind(mimetype),
    name,
    mimeType: mimetype,
    size,
    ref: url_private
  }))

const fromMessage = (event: MessageEvent, self: string, replyInThread: boolean): InboundMessage | undefined => {
  const { ts, thread_ts, text = "", bot_id, user = bot_id } = event
  if (user === undefined || !writtenSubtypes.includes(event.subtype)) return undefined
  // A bot's post also comes as a `message`, and only that copy is sure to carry its origin.
  if (event.type === "app_mention" && bot_id !== undefined) return undefined
  const target = roomOrThread(
    chatOf(event.channel),
    thread_ts === ts ? undefined : thread_ts,
    replyInThread ? ts : undefined
  )
  const shared = (event.attachments ?? []).flatMap((attachment) => readShared(attachment) ?? [])
  const forwarded = shared.map((each) => ({
    text: typed(each.text || each.fallback || ""),
    senderName: each.author_name || each.author_id
  }))
  return {
    // With no `eventId`, every copy of a post is one message: a retry, its `app_mention`, and history's.
    id: ts,
    target,
    sender: { id: user, isBot: bot_id !== undefined || user === "USLACKBOT", isSelf: user === self },
    timestamp: timeOf(ts),
    body: { text: typed(withoutAddress(text, [`<@${self}>`], target)) },
    forwarded: forwarded.length > 0 ? forwarded : undefined,
    attachments: [event, ...shared].flatMap(filesOf),
    mentioned: text.includes(`<@${self}>`) || text.includes(`<@${self}|`) || event.parent_user_id === self
  }
}

const fromPress = ({ user, channel, message, actions: [action] }: Press): PressEvent => ({
  id: message.ts,
  eventId: `${user.id}/${action.action_ts}`,
  target: roomOrThread(chatOf(channel.id), message.thread_ts === message.ts ? undefined : message.thread_ts),
  sender: { id: user.id, name: user.username },
  ...pressOf(action.value)
})

export const normalize = (
  heard: Heard,
  self: string,
  replyInThread: boolean
): (InboundMessage & { readonly _tag?: undefined }) | PressEvent | undefined =>
  heard.type === "block_actions" ? fromPress(heard) : fromMessage(heard, self, replyInThread)
