/** All that a message can hold, as words and files. */
import * as Schema from "effect/Schema"
import {
  contactText,
  type InboundMessage,
  inWords,
  linkCardText,
  locationText,
  type MessageAttachment,
  stickerText
} from "../../../channel-message.js"

const text = Schema.optional(Schema.String)
const flag = Schema.optional(Schema.Boolean)
const optionalStruct = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.optional(Schema.Struct(fields))
const optionalList = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.optional(Schema.Array(Schema.Struct(fields)))

const media = optionalStruct({ id: Schema.String, mime_type: text, caption: text, filename: text, voice: flag })
const numeric = Schema.Union(Schema.Number, Schema.String)

/** The fields that a new message and an edit have in common. */
export const Content = Schema.Struct({
  type: Schema.String,
  context: optionalStruct({ id: text, forwarded: flag, frequently_forwarded: flag }),
  text: optionalStruct({ body: Schema.String }),
  image: media,
  sticker: media,
  video: media,
  audio: media,
  document: media,
  location: optionalStruct({ latitude: numeric, longitude: numeric, name: text, address: text, url: text }),
  contacts: optionalList({
    name: optionalStruct({ formatted_name: text }),
    phones: optionalList({ phone: text }),
    emails: optionalList({ email: text }),
    urls: optionalList({ url: text }),
    addresses: optionalList({ street: text, zip: text, city: text, state: text, country: text }),
    org: optionalStruct({ company: text, title: text }),
    birthday: text
  }),
  button: optionalStruct({ text: Schema.String }),
  order: optionalStruct({
    text,
    product_items: optionalList({ product_retailer_id: Schema.String, quantity: numeric })
  }),
  /** The advertisement or post from which the person opened the chat. */
  referral: optionalStruct({ source_url: text, headline: text, body: text }),
  unsupported: optionalStruct({ type: text })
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
  return {
    body: words === "" ? undefined : { text: words },
    attachments: file && [
      { kind: kindOf(content), ref: file.id, name: file.filename, mimeType: file.mime_type?.split(";")[0] }
    ],
    relation: context?.id ? { kind: "reply", replyToId: context.id } : undefined,
    unreadable: words === "" && !file ? [unsupportedName(content.unsupported?.type ?? content.type)] : undefined
  }
}
