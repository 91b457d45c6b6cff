/** An adapter reads a platform's content once, into pieces. They then serve as a message, a quote or a forward. */
import type { InboundMessage, MessageAttachment, MessageQuote } from "../../../../schema/Message.js"
import { inWords } from "./InWords.js"

/** One thing that a message holds. Each `text` gets a line of its own. */
export interface MessagePiece {
  readonly text?: string | undefined
  readonly file?: MessageAttachment | undefined
  /** The name of something that cannot be passed on, such as "a red packet". */
  readonly unreadable?: string | undefined
}

type Pieces = ReadonlyArray<MessagePiece>

const textIn = (pieces: Pieces) => pieces.flatMap(({ text }) => text || []).join("\n")
const unlessEmpty = <A>(items: ReadonlyArray<A>) => (items.length > 0 ? items : undefined)
const filesIn = (pieces: Pieces) => unlessEmpty(pieces.flatMap(({ file }) => file ?? []))

/** The content of a message: the sender's own pieces, and the messages that they passed on. */
export const contentOfPieces = (
  own: Pieces,
  forwards: ReadonlyArray<{ readonly pieces: Pieces; readonly senderName?: string | undefined }> = []
): Pick<InboundMessage, "body" | "forwarded" | "attachments" | "unreadable"> => {
  const text = textIn(own)
  const all = [...own, ...forwards.flatMap(({ pieces }) => pieces)]
  const readable = forwards.filter(({ pieces }) => pieces.some((piece) => piece.text || piece.file))
  return {
    body: text.trim() === "" ? undefined : { text },
    forwarded: unlessEmpty(readable.map(({ pieces, senderName }) => ({ text: textIn(pieces), senderName }))),
    attachments: filesIn(all),
    unreadable: unlessEmpty([...new Set(all.flatMap(({ unreadable }) => unreadable ?? []))])
  }
}

/** A message that another one answers. What cannot be passed on is named in its text. */
export const quoteOfPieces = (pieces: Pieces, senderName?: string): MessageQuote => ({
  text: textIn(
    pieces.flatMap((piece) => [piece, { text: piece.unreadable && inWords("Not shown", piece.unreadable) }])
  ),
  senderName,
  attachments: filesIn(pieces)
})

/**
 * The content of a reply. People quote something and add only a mention, which some platforms then remove. Such a
 * message gets an empty body, so that it goes to the agent and is not taken for one that cannot be read.
 */
export const replyOfPieces = (
  own: Pieces,
  quote: MessageQuote
): ReturnType<typeof contentOfPieces> & Pick<InboundMessage, "relation"> => {
  const content = contentOfPieces(own)
  const isBare = !content.body && !content.attachments && !content.unreadable
  return { ...content, body: isBare ? { text: "" } : content.body, relation: { kind: "reply", quote } }
}
