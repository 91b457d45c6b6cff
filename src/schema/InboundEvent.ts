/** All that can happen in a chat, as an adapter's `normalize` tells it. */
import * as Schema from "effect/Schema"
import { type ChannelMessage, type InboundMessage, MessageActor, MessageTarget } from "./Message.js"

/** The same each time that the platform delivers this event, and different for every other event of the account. */
const eventId = Schema.NonEmptyString

/** Somebody has deleted the message `id`. */
export const Deletion = Schema.TaggedStruct("Deletion", { id: Schema.NonEmptyString, target: MessageTarget })
export type Deletion = typeof Deletion.Type

const emoji = Schema.optional(Schema.Array(Schema.NonEmptyString.pipe(Schema.maxLength(200))))

/** `sender` has changed their reactions to the message `id`. Each is an emoji, or `:name:` for a custom one. */
export const Reaction = Schema.TaggedStruct("Reaction", {
  id: Schema.NonEmptyString,
  eventId,
  target: MessageTarget,
  sender: MessageActor,
  added: emoji,
  removed: emoji
})
export type Reaction = typeof Reaction.Type

/** The chat `target` goes on as `to`, under a new id. */
export const ChatMoved = Schema.TaggedStruct("ChatMoved", { target: MessageTarget, to: MessageTarget })
export type ChatMoved = typeof ChatMoved.Type

/** The bot can no longer write in `target`: it was taken out of a room, or a person has blocked it. */
export const BotRemoved = Schema.TaggedStruct("BotRemoved", { eventId, target: MessageTarget })
export type BotRemoved = typeof BotRemoved.Type

/** The events in which nobody says anything. They leave no record in the inbox. */
export const ChatEvent = Schema.Union(Deletion, Reaction, ChatMoved, BotRemoved)
export type ChatEvent = typeof ChatEvent.Type

/** The whole of the message `id` as it is now. `sender` made the edit, and `timestamp` is still the message's own. */
export type Edit = InboundMessage & { readonly _tag: "Edit"; readonly eventId: string }

/** `sender` has pressed a button. With no `command`, the button has expired. */
export type Press = Pick<InboundMessage, "id" | "eventId" | "target" | "sender" | "timestamp" | "raw"> & {
  readonly _tag: "Press"
  readonly command: string | undefined
}

/** The events in which somebody says something. A new message may leave its tag out. */
export type Utterance = (InboundMessage & { readonly _tag?: "Message" | undefined }) | Edit | Press

export type InboundEvent = Utterance | ChatEvent

export const isUtterance = (event: InboundEvent): event is Utterance =>
  event._tag === undefined || event._tag === "Message" || event._tag === "Edit" || event._tag === "Press"

/** What was said, as a message. Pressing a button is the same as typing its command to the bot. */
export const messageOf = (event: Utterance): InboundMessage & Pick<ChannelMessage, "edited"> => {
  if (event._tag === undefined) return event
  if (event._tag === "Press") {
    const { id, eventId, target, sender, timestamp, raw, command } = event
    const body = command === undefined ? undefined : { text: command }
    return { id, eventId, target, sender, timestamp, raw, body, mentioned: true }
  }
  const { _tag, ...message } = event
  return _tag === "Edit" ? { ...message, edited: true } : message
}
