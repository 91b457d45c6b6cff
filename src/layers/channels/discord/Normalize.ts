/** From each of Discord's gateway events to ours. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  buttonCommand,
  type ChannelError,
  type ChannelStore,
  contentOfPieces,
  type GatewayEvent,
  type InboundEvent,
  type InboundMessage,
  type MessageActor,
  type MessageTarget,
  Optional,
  pressOf,
  readOrFail,
  withoutAddress
} from "../../../channel-message.js"
import type { SlashCommands } from "./Commands.js"
import type { Directory } from "./Directory.js"
import { Deleted, Interaction, InteractionType, Message, Reacted, timeOf, type User } from "./Payloads.js"
import { forwardsOf, nameOf, piecesOf, quoteOf } from "./Reading.js"

type Translated = Effect.Effect<InboundEvent | undefined, ChannelError>

export type Normalize = (event: GatewayEvent, self: string) => Translated

export interface NormalizeOptions {
  readonly store: ChannelStore
  readonly directory: Directory
  readonly commands: SlashCommands
  readonly replyInThread: boolean
}

const replyType = 19
/** Beside these, which include an app's answers to commands, there are only the system's: pins, joins, boosts. */
const writtenTypes = [0, replyType, 20, 23]
/** Text and announcement channels. */
const typesWithThreads = [0, 5]

const Gone = Schema.Struct({ id: Schema.String, guild_id: Optional.text })

const nothing = Effect.succeed(undefined)

const actor = (user: User, self: string, nick?: string): MessageActor => ({
  id: user.id,
  name: nameOf(user, nick),
  isBot: user.bot ?? false,
  isSelf: user.id === self
})

const reading = <A, I>(
  schema: Schema.Schema<A, I>,
  translate: (data: A, self: string, event: GatewayEvent) => Translated
): Normalize => {
  const read = readOrFail(schema, "The event")
  return (event, self) => Effect.flatMap(read(event.d), (data) => translate(data, self, event))
}

export const makeNormalize = ({ store, directory, commands, replyInThread }: NormalizeOptions): Normalize => {
  /** A thread has the id of the message that it begins with, so it can be named before it is made. */
  const conversationOf = Effect.fnUntraced(function* (message: Message) {
    const target = yield* directory.locate(message)
    const channel = replyInThread && target.kind === "channel" ? yield* directory.channel(target.id) : undefined
    const thread: MessageTarget = { ...target, kind: "thread", threadId: message.id }
    return channel && typesWithThreads.includes(channel.type) ? thread : target
  })

  /** Inviting a bot makes a role of its name, and the picker offers that beside the bot itself. */
  const ownRoleIn = ({ guild_id, mention_roles }: Message, self: string) =>
    guild_id === undefined || mention_roles.length === 0
      ? nothing
      : Effect.map(directory.roles(guild_id), (roles) =>
          roles.find(({ id, tags }) => tags?.bot_id === self && mention_roles.includes(id))
        )

  const messageOf = Effect.fnUntraced(function* (message: Message, self: string) {
    if (!writtenTypes.includes(message.type)) return undefined
    const { id, author, guild_id: guild, referenced_message: answered } = message
    const target = yield* conversationOf(message)
    const role = yield* ownRoleIn(message, self)
    const names = [`<@${self}>`, `<@!${self}>`, ...(role ? [`<@&${role.id}>`] : [])]
    const own = yield* piecesOf(directory, message, guild, withoutAddress(message.content, names, target))
    const forwards = yield* Effect.forEach(forwardsOf(message), (content) =>
      Effect.map(piecesOf(directory, content, guild), (pieces) => ({ pieces }))
    )
    const mentioned =
      role !== undefined || answered?.author.id === self || message.mentions.some((user) => user.id === self)

    // Without the Message Content intent, Discord blanks all in a server that does not mention the bot itself.
    const isBlank = own.length === 0 && forwards.every(({ pieces }) => pieces.length === 0)
    if (isBlank && !mentioned && target.kind !== "direct") return undefined
    const blanked = {
      unreadable: `that. Discord shows me only messages that ping me${role ? ", and not my role" : ""}`
    }
    const replyToId = message.type === replyType ? (answered?.id ?? message.message_reference?.message_id) : undefined
    const quote = answered && (yield* quoteOf(directory, answered, guild))
    return {
      id,
      target,
      sender: actor({ ...author, bot: author.bot || message.webhook_id !== undefined }, self, message.member?.nick),
      timestamp: timeOf(id),
      ...contentOfPieces(isBlank && guild ? [blanked] : own, forwards),
      relation: replyToId === undefined ? undefined : { kind: "reply", replyToId, quote },
      mentioned
    } satisfies InboundMessage
  })

  // A pin and a link's preview update a message too, and leave the time of its last edit as it was.
  const updated = reading(Message, (message, self) =>
    message.edited_timestamp === undefined || message.author.id === self
      ? nothing
      : Effect.map(
          messageOf(message, self),
          (edited) => edited && { ...edited, _tag: "Edit", eventId: `${message.id}/${message.edited_timestamp}` }
        )
  )

  const deleted = reading(Deleted, (data) =>
    Effect.map(directory.locate(data), (target) => ({ _tag: "Deletion", id: data.id, target }))
  )

  const reacted = reading(Reacted, (data, self, { t, position = "" }) => {
    const { message_id: id, user_id, member, emoji } = data
    const sender = member ? actor(member.user, self, member.nick) : { id: user_id, isSelf: user_id === self }
    const change = {
      [t === "MESSAGE_REACTION_ADD" ? "added" : "removed"]: [emoji.id ? `:${emoji.name ?? emoji.id}:` : emoji.name]
    }
    return Effect.map(directory.locate(data), (target) => ({
      _tag: "Reaction",
      id,
      eventId: position,
      target,
      sender,
      ...change
    }))
  })

  const removed = reading(Gone, ({ id, guild_id: spaceId }, _, { position }) =>
    Effect.succeed({ _tag: "BotRemoved", eventId: `${position}/${id}`, target: { kind: "channel", id, spaceId } })
  )

  const interacted = reading(Interaction, (interaction, self) =>
    Effect.gen(function* () {
      const { id, type, data, member, user = member?.user, message } = interaction
      if (user === undefined) return undefined
      const from = { target: yield* directory.locate(interaction), sender: actor(user, self, member?.nick) }
      if (type === InteractionType.press && message && data.custom_id !== undefined) {
        const command = yield* buttonCommand(store, data.custom_id.replace(/^\d+:/, ""))
        return { id: message.id, eventId: id, ...from, ...pressOf(command) }
      }
      const text = yield* commands.textOf(interaction)
      return text === undefined ? undefined : { id, ...from, timestamp: timeOf(id), body: { text }, mentioned: true }
    })
  )

  const byName = new Map<string, Normalize>([
    ["MESSAGE_CREATE", reading(Message, messageOf)],
    ["MESSAGE_UPDATE", updated],
    ["MESSAGE_DELETE", deleted],
    ["MESSAGE_REACTION_ADD", reacted],
    ["MESSAGE_REACTION_REMOVE", reacted],
    ["CHANNEL_DELETE", removed],
    ["INTERACTION_CREATE", interacted]
  ])

  return (event, self) => byName.get(event.t)?.(event, self) ?? nothing
}
