/** All that a message can hold, as words and files. */
import * as Schema from "effect/Schema"
import {
  contactText,
  contentOfPieces,
  type InboundMessage,
  inWords,
  linkCardText,
  locationText,
  type MessageAttachment,
  type MessagePiece,
  Optional,
  stickerText
} from "../../../channel-message.js"

const media = Optional.struct({
  id: Schema.String,
  mime_type: Optional.text,
  caption: Optional.text,
  filename: Optional.text,
  voice: Optional.flag
})
const numeric = Schema.Union(Schema.Number, Schema.String)

/** The fields that a new message and an edit have in common. */
export const Content = Schema.Struct({
  type: Schema.String,
  context: Optional.struct({ id: Optional.text, forwarded: Optional.flag, frequently_forwarded: Optional.flag }),
  text: Optional.struct({ body: Schema.String }),
  image: media,
  sticker: media,
  video: media,
  audio: media,
  document: media,
  location: Optional.struct({
    latitude: numeric,
    longitude: numeric,
    name: Optional.text,
    address: Optional.text,
    url: Optional.text
  }),
  contacts: Optional.list(
    Schema.Struct({
      name: Optional.struct({ formatted_name: Optional.text }),
      phones: Optional.list(Schema.Struct({ phone: Optional.text })),
      emails: Optional.list(Schema.Struct({ email: Optional.text })),
      urls: Optional.list(Schema.Struct({ url: Optional.text })),
      addresses: Optional.list(
        Schema.Struct({
          street: Optional.text,
          zip: Optional.text,
          city: Optional.text,
          state: Optional.text,
          country: Optional.text
        })
      ),
      org: Optional.struct({ company: Optional.text, title: Optional.text }),
      birthday: Optional.text
    })
  ),
  button: Optional.struct({ text: Schema.String }),
  order: Optional.struct({
    text: Optional.text,
    product_items: Optional.list(Schema.Struct({ product_retailer_id: Schema.String, quantity: numeric }))
  }),
  /** The advertisement or post from which the person opened the chat. */
  referral: Optional.struct({ source_url: Optional.text, headline: Optional.text, body: Optional.text }),
  unsupported: Optional.struct({ type: Optional.text })
})
export type Content = typeof Content.Type

const kindOf = ({ image, sticker, video, audio }: Content): MessageAttachment["kind"] => {
  if (image ?? sticker) return "image"
  if (audio) return audio.voice ? "voice" : "audio"
  return video ? "video" : "file"
}

const cardText = (card: NonNullable<Content["contacts"]>[number]) =>
  contactText({
    name: card.name?.formatted_name,
    phones: card.phones?.map(({ phone }) => phone),
    emails: card.emails?.map(({ email }) => email),
    more: [
      card.org?.company,
      card.org?.title,
      card.birthday,
      ...(card.urls ?? []).map(({ url }) => url),
      ...(card.addresses ?? []).flatMap((address) => Object.values(address))
    ]
  })

const linesOf = ({ sticker, location, contacts = [], order, referral }: Content) => [
  sticker && stickerText({}),
  location && locationText(location),
  location?.url,
  ...contacts.map(cardText),
  order?.text,
  order &&
    inWords("Order", ...(order.product_items ?? []).map((item) => `${item.quantity} × ${item.product_retailer_id}`)),
  referral && linkCardText({ url: referral.source_url, title: referral.headline, description: referral.body })
]

/** The Cloud API names what it does not pass on, such as a poll. That includes most numbers' edits. */
const unsupportedName = (type: string) =>
  type === "edit" ? "your edit (please send it as a new message)" : `a message of the type ${type.replaceAll("_", " ")}`

export const contentOf = (
  content: Content
): Pick<InboundMessage, "body" | "attachments" | "relation" | "unreadable"> => {
  const { image, sticker, video, audio, document, context } = content
  const file = image ?? sticker ?? video ?? audio ?? document
  const typed = content.text?.body ?? file?.caption ?? content.button?.text
  const words = [typed, ...linesOf(content)].filter(Boolean).join("\n")
  const piece: MessagePiece = {
    text: words,
    file: file && { kind: kindOf(content), ref: file.id, name: file.filename, mimeType: file.mime_type?.split(";")[0] },
    unreadable: words === "" && !file ? unsupportedName(content.unsupported?.type ?? content.type) : undefined
  }
  return { ...contentOfPieces([piece]), relation: context?.id ? { kind: "reply", replyToId: context.id } : undefined }
}
