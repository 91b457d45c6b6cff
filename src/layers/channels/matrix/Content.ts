/** All that a reader sees in an event, as words and files. https://spec.matrix.org/latest/client-server-api/#mroommessage-msgtypes */
import { decodeHTML } from "entities/decode"
import {
  type InboundMessage,
  inWords,
  linkCardText,
  locationText,
  pollText,
  stickerText
} from "../../../channel-message.js"
import { type Content, type PollText, type RoomEvent, unreadableTypes } from "./Events.js"
import { attachmentsOf, filesIn } from "./Files.js"

export interface Seen extends Pick<InboundMessage, "attachments" | "unreadable"> {
  /** Undefined if there is nothing to read. */
  readonly text?: string | undefined
}

const pollWords = (text: PollText) => text["m.text"]?.[0]?.body ?? text["org.matrix.msc1767.text"] ?? text.body ?? ""

const place = ({ geo_uri = "", body, "org.matrix.msc3488.location": location }: Content) => {
  const [, latitude, longitude] = /^geo:(-?[\d.]+),(-?[\d.]+)/.exec(geo_uri) ?? []
  // Where the sender has named no place, clients write the address and the time into the body.
  const name = location?.description ?? (body?.includes("geo:") ? undefined : body)
  return latitude && longitude ? locationText({ latitude, longitude, name }) : body
}

const withoutEscapes = (address: string) => address.replace(/%[\da-f]{2}|[^\w./]/gi, "")

/** What the HTML has and the plain body lacks: the addresses of links, and the words under a spoiler. */
const onlyInHtml = ({ formatted_body = "", body = "" }: Content): ReadonlyArray<string> => {
  const html = formatted_body.split("</mx-reply>").at(-1) ?? ""
  const written = withoutEscapes(body)
  const links = Array.from(
    html.matchAll(/<a\s[^<>]*?href=["']([^"<>]*?)["'][\s>]([^<]*)/g),
    ([, href = "", rest = ""]) => ({
      url: decodeHTML(href),
      title: decodeHTML(rest.split(">").at(-1) ?? "")
    })
  ).filter(({ url }) => {
    const isMention = /^https:\/\/matrix\.to\/#\/(@|%40)/.test(url)
    return !isMention && !written.includes(withoutEscapes(url.replace(/^\w+:(\/\/)?|\/$/g, "")))
  })
  const spoilers = Array.from(html.matchAll(/<span data-mx-spoiler[^<>]*>([^<]+)<\/span>/g), ([, words = ""]) =>
    decodeHTML(words)
  ).filter((words) => !body.includes(words))
  return [...links.map(linkCardText), ...spoilers.map((words) => inWords("Spoiler", words))]
}

const wordsIn = ({ type, content }: RoomEvent): string | undefined => {
  const poll = content["m.poll"] ?? content["org.matrix.msc3381.poll.start"]
  if (poll) return pollText({ question: pollWords(poll.question), options: poll.answers.map(pollWords) })
  if (type === "m.sticker") return stickerText({ name: content.body })
  if (content.msgtype === "m.location") return place(content)
  if (content.body === undefined) return undefined
  if (content.msgtype === "m.emote") return inWords("Action", content.body)
  // A file's body is its caption only if it also has a name, which is another.
  const isFile = filesIn({ type, content }).length > 0 && content.itemtypes === undefined
  if (isFile && (content.filename ?? content.body) === content.body) return ""
  return [content.body, ...onlyInHtml(content)].join("\n")
}

/** A kind of message that is unknown here is read by its `body`, as the specification asks of every client. */
export const seenIn = (roomId: string, event: RoomEvent): Seen => {
  const named = unreadableTypes.get(event.content.msgtype ?? event.type)
  if (named) return { unreadable: [named] }
  const attachments = attachmentsOf(roomId, event)
  return {
    text: wordsIn(event),
    attachments: attachments.length > 0 ? attachments : undefined,
    unreadable: attachments.length < filesIn(event).length ? ["a file"] : undefined
  }
}
