/** From a room's event to the core's. It looks nothing up: `Sync.ts` has done that. */
import {
  asForward,
  type InboundEvent,
  type InboundMessage,
  inWords,
  type MessageActor,
  type MessageQuote,
  type MessageRelation,
  type MessageTarget,
  pressOf
} from "../../../channel-message.js"
import { commandOf } from "./Buttons.js"
import { seenIn } from "./Content.js"
import type { Arrived } from "./crypto/LateKeys.js"
import { type Content, isRedacted, isSealed, keyField, type RoomEvent, redactedBy, spokenTypes } from "./Events.js"
import { type Room, withEdit } from "./Rooms.js"

/** A person's reaction to the event `id`. */
export interface Annotation {
  readonly id: string
  readonly emoji: string
  readonly sender: string
}

/** An event, with what is known of its room. */
export interface Heard extends Arrived, Room {
  /** The event that this one edits or reacts to. */
  readonly subject?: RoomEvent | undefined
  /** The reaction that this event redacts. */
  readonly takenBack?: Annotation | undefined
}

export const annotationIn = ({ type, sender, content }: RoomEvent): Annotation | undefined => {
  const { rel_type, event_id: id, key } = content["m.relates_to"] ?? {}
  if (type !== "m.reaction" || rel_type !== "m.annotation" || !id || !key) return undefined
  const name = (content["com.beeper.reaction.shortcode"] ?? "custom").replaceAll(":", "")
  return { id, sender, emoji: (key.startsWith("mxc://") ? `:${name}:` : key).slice(0, 200) }
}

export const targetOf = (roomId: string, { isDirect }: Pick<Room, "isDirect">, event?: RoomEvent): MessageTarget => {
  const related = event?.content["m.relates_to"]
  const threadId = related?.rel_type === "m.thread" ? related.event_id : undefined
  return { kind: isDirect ? "direct" : threadId ? "thread" : "group", id: roomId, threadId }
}

/** Older clients put the message that they answer in front of their own, as `> <@sender> words`. */
const splitReply = (event: RoomEvent): { own: RoomEvent; relation?: MessageRelation } => {
  const { body, "m.relates_to": related } = event.content
  const replyToId = related?.is_falling_back ? undefined : related?.["m.in_reply_to"]?.event_id
  if (replyToId === undefined) return { own: event }
  const [fallback = "", senderName, quoted] = /^> (?:\* )?<(@[^>\s]+)> (.*(?:\n>.*)*)\n\n/.exec(body ?? "") ?? []
  // With no quote the core fetches the message, and so gets its file.
  const hasWords = quoted !== undefined && !/^sent an? (image|file|audio file|video)\.?$/.test(quoted)
  const quote = hasWords ? { senderName, text: quoted.replace(/\n> ?/g, "\n") } : undefined
  const own = { ...event, content: { ...event.content, body: body?.slice(fallback.length) } }
  return { own, relation: { kind: "reply", replyToId, quote } }
}

export const quoteOf = (roomId: string, event: RoomEvent, { members }: Room): MessageQuote | undefined => {
  const senderName = members[event.sender]?.display_name ?? event.sender
  if (isSealed(event)) return { senderName, text: inWords("An encrypted message that could not be read") }
  const { text, attachments } = seenIn(roomId, splitReply(event).own)
  return text === undefined && attachments === undefined ? undefined : { senderName, text: text ?? "", attachments }
}

const unescaped = (text: string) => text.replaceAll("%40", "@").replaceAll("%3A", ":")

const mentions = (content: Content, self: string): boolean => {
  const declared = content["m.mentions"]
  if (declared) return declared.user_ids?.includes(self) ?? false
  return (
    unescaped(`${content.body} ${content.formatted_body}`)
      .match(/@[^\s:@]+:[\w.:-]*\w/g)
      ?.includes(self) ?? false
  )
}

/** The text without a mention that opens it: the bot's id, its name, or the Markdown link that Element X writes. */
const withoutMention = (text: string, self: string, name = self): string => {
  const [link, id = ""] = /^\[[^\]]*\]\(https:\/\/matrix\.to\/#\/([^)?]+)[^)]*\)/.exec(text) ?? []
  const forms = link !== undefined && unescaped(id) === self ? [link] : [self, name]
  const address = forms.flatMap((form) => [`${form}:`, `${form} `]).find((prefix) => text.startsWith(prefix))
  return address ? text.slice(address.length).trimStart() || text : text
}

/** `bots` are the users that the settings call bots: Matrix itself has no such flag. */
export const normalize = (heard: Heard, self: string, bots: ReadonlyArray<string>): InboundEvent | undefined => {
  const { roomId, event, members, subject, takenBack, unreadable } = heard
  const eventId = event.event_id

  const actor = (id: string, content: Content = {}): MessageActor => ({
    id,
    name: members[id]?.display_name ?? id,
    isBot: bots.includes(id) || content.msgtype === "m.notice" || keyField in content,
    isSelf: id === self
  })

  const envelopeOf = (said: RoomEvent) => ({
    id: said.event_id,
    target: targetOf(roomId, heard, said),
    sender: actor(said.sender, said.content),
    timestamp: said.origin_server_ts
  })

  const messageOf = (said: RoomEvent): InboundMessage => {
    const { content } = said
    const { own, relation } = splitReply(said)
    const { text, ...rest } = seenIn(roomId, own)
    const forward =
      content["m.forwarded"] ?? content["com.famedly.app.forwarded"] ?? content["org.matrix.msc4553.forwarded"]
    const mentioned = !forward && mentions(content, self)
    const words = mentioned && text ? withoutMention(text, self, members[self]?.display_name) : text
    const body = words === undefined ? undefined : { text: words }
    const message = { ...envelopeOf(said), ...rest, body, relation, mentioned }
    return forward ? asForward(message, forward.sender) : message
  }

  const redacted = redactedBy(event)
  if (redacted !== undefined) {
    const target = targetOf(roomId, heard)
    if (takenBack === undefined) return { _tag: "Deletion", id: redacted, target }
    const { id, sender, emoji } = takenBack
    return { _tag: "Reaction", id, eventId, target, sender: actor(sender), removed: [emoji] }
  }

  const annotation = annotationIn(event)
  if (annotation) {
    const { id, sender, emoji } = annotation
    const where = { id, eventId, target: targetOf(roomId, heard, subject), sender: actor(sender) }
    const command = subject?.sender === self ? commandOf(subject, emoji) : undefined
    return command === undefined ? { _tag: "Reaction", ...where, added: [emoji] } : { ...where, ...pressOf(command) }
  }

  const relationType = event.content["m.relates_to"]?.rel_type
  // A reference is a vote in a poll, or a step of a verification.
  if (relationType === "m.annotation" || relationType === "m.reference") return undefined
  // Whether it names the bot cannot be told. Its own `eventId` leaves room for the message, should its key yet come.
  if (unreadable)
    return { ...envelopeOf(event), eventId: `${eventId} unreadable`, mentioned: true, raw: { unreadable } }

  const isWithdrawn = isRedacted(event) || event.content.live === false
  if (isWithdrawn || !spokenTypes.includes(event.type) || event.type === "m.reaction") return undefined
  if (relationType !== "m.replace") return messageOf(event)
  const edited = subject && withEdit(subject, event)
  return edited && { ...messageOf(edited), _tag: "Edit", eventId }
}
