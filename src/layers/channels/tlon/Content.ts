/** All that a post holds: its story's words and pictures, the files in its blob, and the post that it cites. */
import * as Schema from "effect/Schema"
import { attachmentKind, inWords, type MessagePiece, Optional, readAs } from "../../../channel-message.js"
import type { Essay } from "./Posts.js"
import { textOf } from "./Story.js"
import { dotted } from "./Time.js"

const readImage = readAs(Schema.Struct({ block: Schema.Struct({ image: Schema.Struct({ src: Schema.String }) }) }))
const readCite = readAs(
  Schema.Struct({
    block: Schema.Struct({
      cite: Schema.Struct({
        chan: Optional.struct({ nest: Schema.String, where: Schema.String }),
        group: Optional.text
      })
    })
  })
)

const readBlob = readAs(Schema.parseJson(Schema.Array(Schema.Unknown)))
const readFile = readAs(
  Schema.Struct({
    type: Schema.String,
    fileUri: Schema.String,
    name: Optional.text,
    mimeType: Optional.text,
    size: Optional.number,
    transcription: Optional.text
  })
)

/** The other entries of a blob are data for Tlon's own apps. */
const filesIn = (blob: string | undefined): ReadonlyArray<MessagePiece> =>
  (readBlob(blob) ?? [])
    .flatMap((entry) => readFile(entry) ?? [])
    .map(({ type, fileUri: ref, transcription: transcript, ...file }) => {
      const kind = type === "voicememo" ? "voice" : type === "video" ? type : attachmentKind(file.mimeType)
      return { file: { ...file, kind, ref, transcript } }
    })

/** The first post of the same channel that a post cites, and the reply to it if that is what it cites. */
export const citedIn = ({ content }: Essay, chat: string) => {
  const verse = content.find((each) => readCite(each)?.block.cite.chan?.nest === chat)
  const times = readCite(verse)?.block.cite.chan?.where.match(/(?<=\/)\d[\d.]*/g) ?? []
  const [postId, replyId] = times.map(dotted)
  return postId === undefined ? undefined : { verse, postId, replyId }
}

/** Mentions of `self` are left out, and so is the verse `quoted`. */
export const piecesOf = ({ content, blob }: Essay, self: string, quoted?: unknown): ReadonlyArray<MessagePiece> => {
  const beside = content.map((verse): MessagePiece | undefined => {
    const ref = readImage(verse)?.block.image.src
    if (ref !== undefined) return { file: { kind: "image", ref } }
    const cite = readCite(verse)?.block.cite
    if (cite?.group) return { text: inWords("Group", cite.group) }
    return cite && (verse === quoted ? {} : { unreadable: "what you linked to elsewhere in Tlon" })
  })
  const story = content.filter((_, index) => beside[index] === undefined)
  return [{ text: textOf(story, self) }, ...beside.flatMap((piece) => piece ?? []), ...filesIn(blob)]
}
