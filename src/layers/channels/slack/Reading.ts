/** All that a reader sees in a message: its text, blocks, attachments and files. */
import * as Effect from "effect/Effect"
import {
  type ChannelError,
  contentOfPieces,
  type InboundMessage,
  inWords,
  linkCardText,
  type MessagePiece,
  type MessageQuote,
  readAs
} from "../../../channel-message.js"
import type { SlackApi } from "./Api.js"
import { readBlocks } from "./Blocks.js"
import type { Directory } from "./Directory.js"
import { type Download, readFile } from "./Files.js"
import { typed } from "./Markup.js"
import { Attachment, type Message } from "./Payloads.js"

export interface Sources {
  readonly api: SlackApi
  readonly directory: Directory
  readonly download: Download
}

export type Content = Pick<InboundMessage, "body" | "forwarded" | "attachments" | "unreadable">

const readAttachment = readAs(Attachment)

const isSharedMessage = ({ is_share, is_msg_unfurl }: Attachment) => is_share || is_msg_unfurl

const isPreviewOfLinkIn = (text: string, { original_url, from_url }: Attachment) =>
  [original_url, from_url].some((url) => url && text.replaceAll("&amp;", "&").includes(url.replaceAll("&amp;", "&")))

const cardLines = (card: Attachment): ReadonlyArray<string | undefined> => {
  const { title, text, title_link: url = card.from_url } = card
  const lines = [
    card.pretext,
    url ? linkCardText({ title, url }) : title,
    text,
    ...(card.fields ?? []).map((field) => [field.title, field.value].filter(Boolean).join(": ")),
    ...readBlocks(card.blocks).lines,
    card.image_url && inWords("Image", card.image_url),
    card.footer
  ]
  return lines.some(Boolean) ? lines : [card.fallback]
}

const joined = (lines: ReadonlyArray<string | undefined>) => lines.filter(Boolean).join("\n")

/** The name of whoever wrote a message, be it a person or an app. */
export const authorOf = (directory: Directory, message: Message): Effect.Effect<string | undefined> =>
  message.user === undefined || message.bot_id !== undefined
    ? Effect.succeed(message.username ?? message.bot_profile?.name)
    : directory.user(message.user)

/** `text` is the message's own, less any mention of the bot that opens it. */
export const readContent = (
  { api, directory, download }: Sources,
  message: Message,
  text: string
): Effect.Effect<Content, ChannelError> =>
  Effect.gen(function* () {
    const blocks = readBlocks(message.blocks, message.text)
    const given = (message.attachments ?? []).map(readAttachment)
    const beneath = given.filter((each) => each !== undefined)
    const shared = beneath.filter(isSharedMessage)
    const cards = beneath.filter((each) => !isSharedMessage(each) && !isPreviewOfLinkIn(text, each))
    const filesIn = (holder: Pick<Message, "files">) =>
      Effect.forEach(holder.files ?? [], (file) => readFile(api, download, file))
    const unreadable = [
      ...blocks.unreadable,
      ...cards.flatMap((card) => readBlocks(card.blocks).unreadable),
      ...(beneath.length < given.length ? ["an attachment"] : [])
    ]
    const own: ReadonlyArray<MessagePiece> = [
      { text: yield* typed(directory, joined([text, ...blocks.lines, ...cards.flatMap(cardLines)])) },
      ...unreadable.map((name) => ({ unreadable: name })),
      ...(yield* Effect.forEach([message, ...beneath.filter((each) => !isSharedMessage(each))], filesIn)).flat()
    ]
    const forwards = yield* Effect.forEach(shared, (each) =>
      Effect.zipWith(typed(directory, each.text || each.fallback || ""), filesIn(each), (words, files) => ({
        pieces:
          words || files.length > 0 ? [{ text: words }, ...files] : [{ unreadable: "the message that you shared" }],
        senderName: each.author_name || each.author_id
      }))
    )
    return contentOfPieces(own, forwards)
  })

export const readQuote = (sources: Sources, message: Message): Effect.Effect<MessageQuote, ChannelError> =>
  Effect.zipWith(
    readContent(sources, message, message.text ?? ""),
    authorOf(sources.directory, message),
    ({ body, forwarded = [], attachments }, senderName) => ({
      text: joined([body?.text, ...forwarded.map(({ text }) => text)]),
      senderName,
      attachments
    })
  )
