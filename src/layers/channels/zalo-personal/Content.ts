/** What a message holds. Zalo publishes none of this: the shapes are those of `zca-js` and of programs built on it. */
import * as Schema from "effect/Schema"
import {
  contactText,
  hasAddress,
  linkCardText,
  locationText,
  type MessageAttachment,
  type MessagePiece,
  Optional,
  readAs,
  stickerText
} from "../../../channel-message.js"

const Card = Schema.Struct({
  title: Optional.text,
  description: Optional.text,
  href: Optional.text,
  action: Optional.text,
  params: Optional.anything
})
type Card = typeof Card.Type
const readCard = readAs(Card)
const readAttached = readAs(Schema.parseJson(Card))

const degrees = Schema.Union(Schema.Number, Schema.String)
const readPlace = readAs(Schema.parseJson(Schema.Struct({ latitude: degrees, longitude: degrees })))
const readPhone = readAs(Schema.parseJson(Schema.Struct({ phone: Optional.text })))

/** Each type has a name in a message, and a number in a quote. */
const fileTypes: ReadonlyArray<readonly [string, number, Pick<MessageAttachment, "kind" | "mimeType">]> = [
  ["chat.voice", 31, { kind: "voice", mimeType: "audio/aac" }],
  ["chat.photo", 32, { kind: "image", mimeType: "image/jpeg" }],
  ["chat.doodle", 37, { kind: "image" }],
  ["chat.video.msg", 44, { kind: "video", mimeType: "video/mp4" }],
  ["share.file", 46, { kind: "file" }],
  ["chat.gif", 49, { kind: "image", mimeType: "image/gif" }]
]

const filePiece = (type: string | number | undefined, { title, href: ref }: Card): MessagePiece | undefined => {
  const file = fileTypes.find(([name, number]) => type === name || type === number)?.[2]
  if (!file || !ref) return undefined
  return file.kind === "file" ? { file: { ...file, ref, name: title } } : { text: title, file: { ...file, ref } }
}

/** A link, a contact and a call all come as a card. The misspelling is Zalo's. */
const cardPieces = ({ title, description, href: url, action }: Card): ReadonlyArray<MessagePiece> => {
  if (action === "recommened.user")
    return [{ text: contactText({ name: title, phones: [readPhone(description)?.phone] }) }]
  if (!url) return []
  // Text with an address in it arrives as a card too, with the text as its title.
  const isTyped = title !== undefined && hasAddress(title, url)
  return [{ text: isTyped ? title : linkCardText({ title, description, url }) }]
}

/** What Zalo itself puts into a chat, such as a birthday card or the news of a poll, has other types or is among these. */
const notices = ["chat.ecard", "chat.delete", "chat.undo"]

/** There are none for what nobody said. */
export const piecesOf = (type: string, content: unknown): ReadonlyArray<MessagePiece> => {
  if (typeof content === "string") return content ? [{ text: content }] : []
  const card = readCard(content) ?? {}
  const file = filePiece(type, card)
  if (file) return [file]
  if (type === "chat.sticker") return [{ text: stickerText({}) }]
  if (type === "chat.recommended" || type === "chat.link") return cardPieces(card)
  const place = type === "chat.location.new" ? readPlace(card.params) : undefined
  if (place) return [{ text: locationText({ ...place, name: card.title, address: card.description }) }]
  return /^(chat|share)\./.test(type) && !notices.includes(type) ? [{ unreadable: "that kind of message" }] : []
}

export const Quoted = Schema.Struct({ msg: Optional.text, attach: Optional.text, cliMsgType: Optional.number })

export const quotedPieces = ({ msg, attach, cliMsgType }: typeof Quoted.Type): ReadonlyArray<MessagePiece> => {
  const card = readAttached(attach) ?? {}
  const file = filePiece(cliMsgType, card)
  if (file) return [{ ...file, text: msg || file.text }]
  return msg ? [{ text: msg }] : cardPieces(card)
}
