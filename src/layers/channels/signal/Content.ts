/** All that a data message can hold, as words and files. The shapes are those of signal-cli's `json` package. */
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  contactText,
  type InboundMessage,
  inWords,
  type MessageAttachment,
  type MessageQuote,
  Optional,
  pollText,
  stickerText
} from "../../../channel-message.js"

const Mentions = Schema.Array(
  Schema.Struct({ uuid: Optional.text, number: Optional.text, start: Schema.Number, length: Schema.Number })
)

const Attachment = Schema.Struct({
  id: Optional.text,
  contentType: Optional.text,
  filename: Optional.text,
  caption: Optional.text,
  size: Optional.number
})

const Quote = Schema.Struct({
  id: Schema.Number,
  authorUuid: Optional.text,
  authorNumber: Optional.text,
  text: Optional.text,
  mentions: Optional.of(Mentions),
  attachments: Optional.list(
    Schema.Struct({ contentType: Optional.text, filename: Optional.text, thumbnail: Optional.of(Attachment) })
  )
})

const Contact = Schema.Struct({
  name: Optional.struct({
    prefix: Optional.text,
    given: Optional.text,
    middle: Optional.text,
    family: Optional.text,
    nickname: Optional.text
  }),
  phone: Optional.list(Schema.Struct({ value: Optional.text })),
  email: Optional.list(Schema.Struct({ value: Optional.text })),
  address: Optional.list(
    Schema.Struct({
      street: Optional.text,
      postcode: Optional.text,
      city: Optional.text,
      region: Optional.text,
      country: Optional.text
    })
  ),
  organization: Optional.text
})

/** Another message, by its author and its time. */
const aimedAt = { targetAuthorUuid: Optional.text, targetSentTimestamp: Schema.Number }

export const DataMessage = Schema.Struct({
  timestamp: Schema.Number,
  message: Optional.text,
  groupInfo: Optional.struct({ groupId: Schema.String, groupName: Optional.text }),
  quote: Optional.of(Quote),
  mentions: Optional.of(Mentions),
  attachments: Optional.list(Attachment),
  sticker: Optional.struct({ packId: Schema.String, stickerId: Schema.Number }),
  contacts: Optional.list(Contact),
  pollCreate: Optional.struct({ question: Schema.String, options: Schema.Array(Schema.String) }),
  payment: Optional.struct({ note: Optional.text }),
  storyContext: Optional.of(Schema.Object),
  reaction: Optional.struct({ ...aimedAt, emoji: Schema.String, isRemove: Schema.Boolean }),
  remoteDelete: Optional.struct({ timestamp: Schema.Number }),
  /** signal-cli passes this on only if it came from one of the group's admins. */
  adminDelete: Optional.struct(aimedAt)
})
export type DataMessage = typeof DataMessage.Type

/** signal-cli has put such a file's content into the message's text. */
const longText = "text/x-signal-plain"

const fileOf = ({ id, contentType, filename, caption, size }: typeof Attachment.Type): MessageAttachment => {
  const kind = attachmentKind(contentType)
  return {
    // signal-cli leaves out the mark of a voice note, but only a recording has no name.
    kind: kind === "audio" && !filename ? "voice" : kind,
    ref: id,
    mimeType: contentType,
    name: filename,
    caption,
    size
  }
}

/** A mention stands in the text as one placeholder. The bot's own is taken out, and others are spelled. */
const textOf = (message: string | undefined, self: string, mentions: typeof Mentions.Type = []): string => {
  if (!message || mentions.length === 0) return message ?? ""
  let text = ""
  let at = 0
  for (const { uuid, number, start, length } of mentions.toSorted((a, b) => a.start - b.start)) {
    // The sender's client chooses the ranges, so they may overlap or lie outside the text.
    if (start < at || length < 0 || start + length > message.length) continue
    text += message.slice(at, start) + (uuid === self ? "" : `@${number ?? uuid ?? "someone"}`)
    at = start + length
  }
  return (text + message.slice(at)).trim()
}

const cardText = ({ name, phone, email, address = [], organization }: typeof Contact.Type) =>
  contactText({
    name: [name?.prefix, name?.given, name?.middle, name?.family].filter(Boolean).join(" ") || name?.nickname,
    phones: phone?.map(({ value }) => value),
    emails: email?.map(({ value }) => value),
    more: [organization, ...address.flatMap((lines) => Object.values(lines))]
  })

/** A quote carries a small copy of a picture, and of any other file only the name. */
export const quoteOf = (quote: typeof Quote.Type, self: string): MessageQuote => {
  const { text, mentions, attachments = [], authorUuid, authorNumber } = quote
  const names = attachments.map(({ thumbnail, filename, contentType }) =>
    thumbnail ? "" : inWords("File", filename ?? contentType)
  )
  return {
    text: [textOf(text, self, mentions), ...names].filter(Boolean).join("\n"),
    senderName: authorUuid === self ? "you" : (authorNumber ?? authorUuid),
    attachments: attachments.flatMap(({ thumbnail }) => (thumbnail ? fileOf(thumbnail) : []))
  }
}

/** Undefined for a message in which nobody says anything, such as a vote, a pin or a change to the group. */
export const contentOf = (
  { message, mentions, attachments = [], sticker, contacts = [], pollCreate, payment, storyContext }: DataMessage,
  self: string
): Pick<InboundMessage, "body" | "attachments" | "unreadable"> | undefined => {
  const files = attachments.filter(({ contentType }) => contentType !== longText).map(fileOf)
  if (sticker)
    files.push({ kind: "image", mimeType: "image/webp", ref: `sticker/${sticker.packId}/${sticker.stickerId}` })
  const lines = [
    textOf(message, self, mentions),
    sticker && stickerText({}),
    ...contacts.map(cardText),
    pollCreate && pollText(pollCreate),
    payment?.note && inWords("Note on a payment", payment.note)
  ].filter(Boolean)
  const unreadable = [payment && "a payment", storyContext && "a story"].flatMap((name) => name ?? [])
  const saysSomething = Boolean(message) || lines.length > 0 || files.length > 0
  if (!saysSomething && unreadable.length === 0) return undefined
  return {
    body: saysSomething ? { text: lines.join("\n") } : undefined,
    attachments: files,
    unreadable: unreadable.length > 0 ? unreadable : undefined
  }
}
