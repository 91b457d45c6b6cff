/** What a message says: its text without Teams' markup, what it quotes or passes on, and its cards. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import {
  type InboundMessage,
  inWords,
  linkCardText,
  Optional,
  readAs,
  withoutAddress
} from "../../../channel-message.js"
import { type Activity, type Attachment, Party, targetOf } from "./Activity.js"
import { linksMissingFrom, splitForward } from "./Html.js"

const Mention = Schema.Struct({ type: Schema.Literal("mention"), mentioned: Party, text: Schema.String })
const readMention = readAs(Mention)
const readQuote = readAs(
  Schema.Struct({
    type: Schema.Literal("quotedReply"),
    quotedReply: Schema.Struct({
      messageId: Schema.String,
      senderId: Optional.text,
      senderName: Optional.text,
      preview: Optional.text
    })
  })
)
const readHtml = readAs(Schema.Struct({ contentType: Schema.Literal("text/html"), content: Schema.String }))

/** The text with `<at>Ann</at>` as `@Ann`, and without the marks of quotes or a leading mention of the bot. */
const typedIn = (activity: Activity, mentions: ReadonlyArray<typeof Mention.Type>, ours: string | undefined) => {
  const typed = (activity.text ?? "").replace(/<quoted messageId="[^"<>]*"\s*\/>\s*/g, "")
  const isLeading = ours !== undefined && typed.trimStart().startsWith(ours)
  const rest = isLeading
    ? typed
        .trim()
        .slice(ours.length)
        .replace(/^(?:\s|&nbsp;)+/, "")
    : ""
  const tags = new Set(mentions.map((mention) => mention.text))
  return (rest || typed).replace(/<at>([^<]*)<\/at>/g, (tag, name) => (tags.has(tag) ? `@${name}` : tag))
}

/** Cards of every kind keep what they show under these names. */
const shownFields = new Set(["title", "subtitle", "text", "value", "url"])

const shownIn = (value: unknown, depth = 12): ReadonlyArray<string> =>
  depth === 0 || !Predicate.isObject(value)
    ? []
    : Object.entries(value).flatMap(([name, inner]) =>
        Predicate.isString(inner) && shownFields.has(name) ? [inner] : shownIn(inner, depth - 1)
      )

/** An attachment that is no file, in words. Undefined if it has none, as a snippet of code that lies behind a login. */
const cardText = ({ contentType, contentUrl, name, content }: Attachment): string | undefined => {
  if (contentType === "reference" && contentUrl) return linkCardText({ title: name, url: contentUrl })
  const shown = shownIn(content)
  return shown.length > 0 ? inWords("Card", ...shown) : undefined
}

type Words = Pick<InboundMessage, "body" | "forwarded" | "relation" | "mentioned" | "unreadable">

/** `others` are the attachments that are no files. */
export const wordsOf = (activity: Activity, others: ReadonlyArray<Attachment>): Words => {
  const { entities = [], recipient } = activity
  const mentions = entities.flatMap((entity) => readMention(entity) ?? [])
  const ours = mentions.find(({ mentioned }) => mentioned.id === recipient.id)
  const [quoted, ...moreQuoted] = entities.flatMap((entity) => readQuote(entity)?.quotedReply ?? [])
  const html = others.map((each) => readHtml(each)?.content ?? "").join("")
  const cards = others.filter(({ contentType }) => contentType !== "text/html").map(cardText)

  const forward = splitForward(html)
  const typed = forward
    ? withoutAddress(forward.own, [`@${recipient.name}`], targetOf(activity))
    : typedIn(activity, mentions, ours?.text)
  const links = forward ? [] : linksMissingFrom(typed, html)
  const quotes = moreQuoted.map(({ senderName, preview }) => inWords("Also quoting", senderName, preview))
  const words = [typed, ...links, ...cards, ...quotes].filter(Boolean).join("\n")
  return {
    body: words === "" ? undefined : { text: words },
    forwarded: forward && [{ text: forward.forwarded }],
    relation: quoted && {
      kind: "reply",
      replyToId: quoted.messageId,
      quote: quoted.preview ? { text: quoted.preview, senderName: quoted.senderName } : undefined
    },
    mentioned: ours !== undefined || quoted?.senderId === recipient.id,
    unreadable: cards.includes(undefined) ? ["an attachment"] : undefined
  }
}
