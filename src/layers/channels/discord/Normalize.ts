import * as Effect from "effect/Effect"
import {
  attachmentKind,
  buttonCommand,
  type ChannelError,
  type ChannelStore,
  type InboundEvent,
  type InboundMessage,
  type MessageActor,
  type MessageAttachment,
  type MessageTarget,
  pressOf,
  withoutAddress
} from "../../../channel-message.js"
import { type Content, type Message, type Press, timeOf, type User } from "./Payloads.js"

/** An event, with its address. */
export type Heard = { readonly target: MessageTarget } & ({ readonly message: Message } | { readonly press: Press })

/** The other types are the system's: pins, joins, boosts. */
const writtenTypes = [0, 19]
const isVoiceMessage = 1 << 13

const actor = ({ id, username, global_name, bot }: typeof User.Type, self: string): MessageActor => ({
  id,
  name: global_name ?? username,
  isBot: bot ?? false,
  isSelf: id === self
})

const filesOf = ({ attachments, flags = 0 }: typeof Content.Type): ReadonlyArray<MessageAttachment> =>
  attachments.map(({ filename, size, url, content_type }) => ({
    kind: flags & isVoiceMessage ? "voice" : attachmentKind(content_type),
    name: filename,
    mimeType: content_type,
    size,
    ref: url
  }))

const fromMessage = (message: Message, target: MessageTarget, self: string): InboundMessage | undefined => {
  const { id, author, content, referenced_message: answered } = message
  const forwards = message.message_snapshots?.map((snapshot) => snapshot.message)
  const isEmpty = content === "" && message.attachments.length === 0 && !forwards?.length
  if (!writtenTypes.includes(message.type) || isEmpty) return undefined
  return {
    id,
    target,
    sender: actor({ ...author, bot: author.bot || message.webhook_id !== undefined }, self),
    timestamp: timeOf(id),
    body: { text: withoutAddress(content, [`<@${self}>`, `<@!${self}>`], target) },
    forwarded: forwards?.map(({ content: text }) => ({ text })),
    attachments: [message, ...(forwards ?? [])].flatMap(filesOf),
    relation: answered && {
      kind: "reply",
      replyToId: answered.id,
      quote: { text: answered.content, senderName: actor(answered.author, self).name }
    },
    mentioned: answered?.author.id === self || message.mentions.some((user) => user.id === self)
  }
}

export const normalize = (
  store: ChannelStore,
  heard: Heard,
  self: string
): Effect.Effect<InboundEvent | undefined, ChannelError> => {
  const { target } = heard
  if ("message" in heard) return Effect.succeed(fromMessage(heard.message, target, self))
  const { id, data, member, user = member?.user, message } = heard.press
  return Effect.map(
    buttonCommand(store, data.custom_id.replace(/^\d+:/, "")),
    (command) => user && { id: message.id, eventId: id, target, sender: actor(user, self), ...pressOf(command) }
  )
}
