/** All that a reader sees in a message: its text, stickers, poll, embeds, components and files. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import {
  attachmentKind,
  type ChannelError,
  inWords,
  linkCardText,
  type MessagePiece,
  type MessageQuote,
  pollText,
  quoteOfPieces,
  stickerText
} from "../../../channel-message.js"
import type { Directory } from "./Directory.js"
import type { Content, Embed, Quoted, User } from "./Payloads.js"

const isVoiceMessage = 1 << 13

/** Each may cost a call, so any further channels in a message stay ids. */
const mostChannels = 5

export const nameOf = ({ username, global_name, member }: User, nick = member?.nick): string =>
  nick ?? global_name ?? username

const filesOf = ({ attachments, flags = 0 }: Content): ReadonlyArray<MessagePiece> =>
  attachments.map(({ filename: name, size, url: ref, content_type: mimeType, description: caption }) => ({
    file: { kind: flags & isVoiceMessage ? "voice" : attachmentKind(mimeType), name, mimeType, caption, size, ref }
  }))

const unreadableIn = ({ activity, shared_client_theme }: Content): ReadonlyArray<MessagePiece> => [
  ...(activity ? [{ unreadable: "an invitation to an activity" }] : []),
  ...(shared_client_theme ? [{ unreadable: "a theme" }] : [])
]

/** Discord makes an embed of each link in the text, perhaps under the address to which it leads. Apps make `rich` ones. */
const isPreview = ({ type = "rich", url }: Embed, text: string) =>
  type === "rich" ? url !== undefined && text.includes(url) : /https?:\/\//.test(text)

const embedLines = ({ author, title, url, description, fields, image, footer }: Embed) => [
  author?.name,
  url ? linkCardText({ title, url }) : title,
  description,
  ...fields.map(({ name, value }) => [name, value].filter(Boolean).join(": ")),
  image?.url && inWords("Image", image.url),
  footer?.text
]

/** The text, buttons and media of components, which nest a few levels deep. */
const componentLines = (node: unknown, depth = 0): ReadonlyArray<string> => {
  if (depth > 8) return []
  if (Array.isArray(node)) return node.flatMap((child) => componentLines(child, depth + 1))
  if (!Predicate.isRecord(node)) return []
  const [content, label, url] = [node.content, node.label, node.url].map((value) =>
    Predicate.isString(value) ? value : ""
  )
  const own = label ? inWords("Button", label, url) : content || (url && linkCardText({ url }))
  const inner = componentLines([node.components, node.accessory, node.items, node.media, node.file].flat(), depth)
  return own ? [own, ...inner] : inner
}

const dateOf = (seconds: string) => new Date(Number(seconds) * 1000).toISOString().replace(".000", "")

/** Writes out mentions, emoji and times as a reader sees them. Only this server's channels are named. */
const spelledOut = Effect.fnUntraced(function* (directory: Directory, text: string, content: Content, guild?: string) {
  if (!text.includes("<")) return text
  const names = new Map(content.mentions.map((user) => [`@${user.id}`, `@${nameOf(user)}`]))
  if (guild !== undefined && text.includes("<@&"))
    for (const { id, name } of yield* directory.roles(guild)) names.set(`@&${id}`, `@${name}`)
  for (const id of guild === undefined ? [] : [...new Set(text.match(/(?<=<#)\d+(?=>)/g))].slice(0, mostChannels)) {
    const channel = yield* Effect.orElseSucceed(directory.channel(id), () => undefined)
    if (channel?.name && channel.guild_id === guild) names.set(`#${id}`, `#${channel.name}`)
  }
  // Discord shows what is in code as it was typed.
  return text.replace(
    /```[^]*?```|`[^`]*`|<(@[!&]?\d+|#\d+)>|<a?(:\w+:)\d+>|<t:(-?\d{1,11})(?::\w)?>/g,
    (whole, mention?: string, emoji?: string, seconds?: string) =>
      names.get(mention?.replace("!", "") ?? "") ?? emoji ?? (seconds ? dateOf(seconds) : whole)
  )
})

/** `text` is the message's own, less any mention of the bot that opens it. */
export const piecesOf = (
  directory: Directory,
  content: Content,
  guild: string | undefined,
  text = content.content
): Effect.Effect<ReadonlyArray<MessagePiece>, ChannelError> => {
  const { poll, sticker_items, embeds, components } = content
  const options = poll?.answers.map(({ poll_media: { text, emoji } }) => text ?? emoji?.name ?? "") ?? []
  const lines = [
    text,
    poll && pollText({ question: poll.question.text ?? "", options }),
    ...sticker_items.map(stickerText),
    ...embeds.filter((embed) => !isPreview(embed, text)).flatMap(embedLines),
    ...componentLines(components)
  ]
  return Effect.map(spelledOut(directory, lines.filter(Boolean).join("\n"), content, guild), (words) => [
    ...(words ? [{ text: words }] : []),
    ...filesOf(content),
    ...unreadableIn(content)
  ])
}

export const forwardsOf = ({ message_snapshots }: Quoted): ReadonlyArray<Content> =>
  message_snapshots.map(({ message }) => message)

/** Undefined for a message that Discord has blanked, for lack of the Message Content intent. */
export const quoteOf = (
  directory: Directory,
  message: Quoted,
  guild: string | undefined
): Effect.Effect<MessageQuote | undefined, ChannelError> =>
  Effect.map(
    Effect.forEach([message, ...forwardsOf(message)], (content) => piecesOf(directory, content, guild)),
    (pieces) => (pieces.flat().length > 0 ? quoteOfPieces(pieces.flat(), nameOf(message.author)) : undefined)
  )
