/** All that a message holds: its words, the addresses behind its links, its files, and what it quotes or passes on. */
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  contentOfPieces,
  hasAddress,
  type InboundMessage,
  inWords,
  type MessagePiece,
  type MessageTarget,
  Optional,
  quoteOfPieces
} from "../../../channel-message.js"

export const User = Schema.Struct({ name: Optional.text, displayName: Optional.text, type: Optional.text })

const Attachment = Schema.Struct({
  contentName: Optional.text,
  contentType: Optional.text,
  attachmentDataRef: Optional.struct({ resourceName: Optional.text }),
  driveDataRef: Optional.struct({ driveFileId: Schema.String })
})
type Attachment = typeof Attachment.Type

/** A message and the snapshot of a forward both have these. The snapshot of a reply has only its `text`. */
const Words = Schema.Struct({
  text: Optional.text,
  formattedText: Optional.text,
  annotations: Optional.list(
    Schema.Struct({
      userMention: Optional.struct({ user: User }),
      richLinkMetadata: Optional.struct({ uri: Optional.text })
    })
  )
})

export const Message = Schema.Struct({
  ...Words.fields,
  name: Schema.String,
  sender: Optional.of(User),
  createTime: Optional.text,
  argumentText: Optional.text,
  attachedGifs: Optional.list(Schema.Struct({ uri: Optional.text })),
  thread: Optional.struct({ name: Optional.text }),
  threadReply: Optional.flag,
  slashCommand: Optional.anything,
  attachment: Optional.list(Attachment),
  quotedMessageMetadata: Optional.struct({
    name: Optional.text,
    quoteType: Optional.text,
    quotedMessageSnapshot: Optional.struct({
      ...Words.fields,
      sender: Optional.text,
      attachments: Optional.list(Attachment)
    })
  })
})
export type Message = typeof Message.Type

/** The addresses behind links and chips, of which the text shows only the titles. */
const linksOf = ({ text = "", formattedText = "", annotations = [] }: typeof Words.Type): ReadonlyArray<string> => {
  const marked = Array.from(formattedText.matchAll(/<(https?:[^\s<>|]+)\|/g), ([, url]) => url)
  const chips = annotations.map(({ richLinkMetadata }) => richLinkMetadata?.uri)
  return [...new Set([...marked, ...chips])].flatMap((url) => (url && !hasAddress(text, url) ? [url] : []))
}

/** An app cannot download a Drive file, so the agent gets its address, unless that is `shown` already. */
const filePiece = (attachment: Attachment, shown: string): MessagePiece => {
  const { contentName: name, contentType: mimeType, attachmentDataRef, driveDataRef: drive } = attachment
  const ref = attachmentDataRef?.resourceName
  if (ref) return { file: { kind: attachmentKind(mimeType), name, mimeType, ref } }
  if (drive === undefined) return { unreadable: name ? `the file ${name}` : "a file" }
  return shown.includes(drive.driveFileId) ? {} : { text: `https://drive.google.com/open?id=${drive.driveFileId}` }
}

const piecesOf = (words: typeof Words.Type, files: ReadonlyArray<Attachment> = []): ReadonlyArray<MessagePiece> => {
  const lines = [words.text, ...linksOf(words)].filter(Boolean)
  return [...lines.map((text) => ({ text })), ...files.map((file) => filePiece(file, lines.join()))]
}

export const contentOf = (message: Message, target: MessageTarget): Partial<InboundMessage> => {
  const { annotations = [], attachedGifs = [], quotedMessageMetadata: quoted } = message
  const isCommand = message.slashCommand !== undefined
  // `argumentText` leaves out the mention of the app, but a slash command's name as well.
  const text = (target.kind === "direct" || isCommand ? undefined : message.argumentText?.trim()) || message.text
  const gifs = attachedGifs.map(({ uri }) => ({ text: inWords("GIF", uri) }))
  const own = [...piecesOf({ ...message, text }, message.attachment), ...gifs]

  const snapshot = quoted?.quotedMessageSnapshot ?? {}
  const theirs = piecesOf(snapshot, snapshot.attachments)
  const isForward = quoted?.quoteType === "FORWARD"
  // A snapshot leaves out cards and GIFs.
  const forward = {
    pieces: theirs.length > 0 ? theirs : [{ unreadable: "the forwarded message" }],
    senderName: snapshot.sender
  }
  const quote = theirs.length > 0 ? quoteOfPieces(theirs, snapshot.sender) : undefined
  return {
    ...contentOfPieces(own, isForward ? [forward] : []),
    relation: quoted && !isForward ? { kind: "reply", replyToId: quoted.name, quote } : undefined,
    // Google also sends messages that only hold a link which the app previews.
    mentioned: isCommand || annotations.some(({ userMention }) => userMention?.user.type === "BOT"),
    timestamp: Date.parse(message.createTime ?? "") || undefined
  }
}
