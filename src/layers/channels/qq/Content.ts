/** What a message holds. The messages that it quotes or passes on have the same shape. */
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  inWords,
  linkCardText,
  type MessagePiece,
  Optional,
  readAs,
  stickerText
} from "../../../channel-message.js"

const File = Schema.Struct({
  url: Optional.text,
  content_type: Schema.String,
  filename: Optional.text,
  size: Optional.number,
  voice_wav_url: Optional.text,
  asr_refer_text: Optional.text
})

const Card = Schema.Struct({
  prompt: Optional.text,
  ark_type: Optional.text,
  fields: Optional.struct({
    title: Optional.text,
    desc: Optional.text,
    address: Optional.text,
    jump_url: Optional.text
  })
})

export const Element = Schema.Struct({
  content: Optional.text,
  author: Optional.struct({ username: Optional.text }),
  attachments: Optional.list(File),
  ark_data: Optional.of(Card),
  msg_elements: Optional.list(Schema.Unknown)
})
export type Element = typeof Element.Type
const readElement = readAs(Element)

const withScheme = (url: string) => (/^https?:/.test(url) ? url : `https://${url.replace(/^\/\//, "")}`)

const filePiece = (file: typeof File.Type): MessagePiece => {
  const { url, content_type: type, filename: name, size, voice_wav_url: wav, asr_refer_text } = file
  const transcript = asr_refer_text || undefined
  // The recording itself is SILK, which few programs read.
  if (wav)
    return { file: { kind: "voice", ref: withScheme(wav), name: "voice.wav", mimeType: "audio/wav", transcript } }
  if (!url) return { unreadable: "a file" }
  const kind = type === "voice" ? type : attachmentKind(type)
  return {
    file: { kind, ref: withScheme(url), name, mimeType: type.includes("/") ? type : undefined, size, transcript }
  }
}

const cardPiece = ({ prompt, ark_type, fields = {} }: typeof Card.Type): MessagePiece => {
  const { desc: description, address, jump_url: url } = fields
  const title = fields.title || prompt
  if (!(title || description || address || url)) return { unreadable: "a card" }
  if (ark_type === "map") return { text: inWords("Location", title, description, address, url) }
  if (ark_type === "contact_card") return { text: inWords("Contact", title, description) }
  return { text: linkCardText({ title, description, url }) }
}

const readFace = readAs(
  Schema.compose(Schema.StringFromBase64, Schema.parseJson(Schema.Struct({ text: Optional.text })))
)

/** One of QQ's own faces is a tag, which has its name in Base64. */
const withFaces = (text: string) =>
  text.replace(/<faceType=\d+,faceId="\d*",ext="([^"]*)">/g, (_, ext) => stickerText({ name: readFace(ext)?.text }))

export const piecesOf = ({ content = "", ark_data, attachments = [] }: Element): ReadonlyArray<MessagePiece> => [
  { text: withFaces(content) },
  ...(ark_data ? [cardPiece(ark_data)] : []),
  ...attachments.map(filePiece)
]

export interface Nested {
  readonly pieces: ReadonlyArray<MessagePiece>
  readonly senderName?: string | undefined
}

const deepest = 4

/** The messages inside one, in the order in which they are read. */
export const nestedIn = ({ msg_elements = [] }: Element, depth = 0): ReadonlyArray<Nested> =>
  msg_elements.flatMap((given) => {
    const element = depth < deepest ? readElement(given) : undefined
    if (element === undefined) return [{ pieces: [{ unreadable: "one of the messages inside it" }] }]
    return [{ pieces: piecesOf(element), senderName: element.author?.username }, ...nestedIn(element, depth + 1)]
  })
