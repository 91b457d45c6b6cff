/** From each of Slack's events to ours. */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import {
  type ChannelError,
  type InboundEvent,
  type InboundMessage,
  type MessageTarget,
  pressOf,
  readOrFail,
  roomOrThread,
  withoutAddress
} from "../../../channel-message.js"
import { emojiOfName } from "../sdk/message/EmojiNames.js"
import { isSlackError } from "./Api.js"
import { ChannelInfo } from "./Directory.js"
import { typed } from "./Markup.js"
import { openDirectChat } from "./Outbound.js"
import * as Payloads from "./Payloads.js"
import { authorOf, readContent, type Sources } from "./Reading.js"

type Translated = Effect.Effect<InboundEvent | undefined, ChannelError>

export type Normalize = (heard: Payloads.Heard, self: string) => Translated

export interface NormalizeOptions extends Sources {
  readonly replyInThread: boolean
  /** Told of each new message, with the workspace of its sender. */
  readonly onMessage: (message: InboundMessage, team: string | undefined) => Effect.Effect<void, ChannelError>
  readonly onStop: (target: MessageTarget) => Effect.Effect<void>
}

/** The other subtypes are the system's notes. */
const writtenSubtypes = [undefined, "file_share", "thread_broadcast", "bot_message", "me_message"]

const nothing = Effect.succeed(undefined)

const placeOf = (id: string, threadId?: string, startsThread?: string) =>
  roomOrThread({ id, isDirect: id.startsWith("D") }, threadId, startsThread)

/** The first message of a thread names itself as its thread. */
const threadOf = ({ ts, thread_ts }: Pick<Payloads.Message, "ts" | "thread_ts">) =>
  thread_ts === ts ? undefined : thread_ts

const reading = <A, I>(schema: Schema.Schema<A, I>, translate: (event: A, self: string) => Translated): Normalize => {
  const read = readOrFail(schema, "The event")
  return (heard, self) => Effect.flatMap(read(heard), (event) => translate(event, self))
}

export const makeNormalize = (options: NormalizeOptions): Normalize => {
  const { api, directory, replyInThread } = options

  const targetOf = (channel: string, message: Payloads.Message) =>
    placeOf(channel, threadOf(message), replyInThread ? message.ts : undefined)

  const actor = (id: string) => Effect.map(directory.user(id), (name) => ({ id, name }))

  const messageIn = Effect.fnUntraced(function* (channel: string, message: Payloads.Message, self: string) {
    const { ts, text = "", bot_id, user = bot_id } = message
    if (user === undefined || !writtenSubtypes.includes(message.subtype)) return undefined
    const target = targetOf(channel, message)
    const sender = { id: user, isBot: bot_id !== undefined || user === "USLACKBOT", isSelf: user === self }
    // With no `eventId`, every copy of a post is one message: a retry, its `app_mention`, and history's.
    const posted: InboundMessage = { id: ts, target, sender, timestamp: Payloads.timeOf(ts) }
    // The core drops the bot's own messages, so nothing is looked up for them.
    if (sender.isSelf) return { ...posted, body: { text } }
    return {
      ...posted,
      sender: { ...sender, name: yield* authorOf(directory, message) },
      ...(yield* readContent(options, message, withoutAddress(text, [`<@${self}>`], target))),
      mentioned: text.includes(`<@${self}>`) || text.includes(`<@${self}|`) || message.parent_user_id === self
    }
  })

  const posted = reading(Payloads.Posted, (event, self) =>
    // An edit that adds a mention also comes as an edit. So does a bot's post as a `message`, which has its origin.
    event.type === "app_mention" && (event.edited || event.bot_id !== undefined)
      ? nothing
      : Effect.tap(
          messageIn(event.channel, event, self),
          (message) => message && options.onMessage(message, event.team)
        )
  )

  const changed = reading(Payloads.Changed, ({ channel, ts, message, previous_message }, self) => {
    // A deleted message that has replies is changed into a note that says so.
    if (message.subtype === "tombstone")
      return Effect.succeed({ _tag: "Deletion", id: message.ts, target: targetOf(channel, message) })
    // A link's preview and a new reply change a message too.
    if (!message.edited || message.user === self || message.text === previous_message?.text) return nothing
    return Effect.map(
      messageIn(channel, message, self),
      (edited) => edited && { ...edited, _tag: "Edit", eventId: `edit/${channel}/${ts}` }
    )
  })

  const deleted = reading(Payloads.Deleted, ({ channel, deleted_ts: id, previous_message }) =>
    Effect.succeed({ _tag: "Deletion", id, target: targetOf(channel, previous_message ?? { ts: id }) })
  )

  const reacted = reading(Payloads.Reacted, ({ type, user, reaction, item: { channel, ts }, event_ts }, self) =>
    channel === undefined || ts === undefined
      ? nothing
      : Effect.map(actor(user), (sender) => ({
          _tag: "Reaction",
          id: ts,
          eventId: `${type}/${user}/${event_ts}`,
          target: placeOf(channel),
          sender: { ...sender, isSelf: user === self },
          [type === "reaction_added" ? "added" : "removed"]: [emojiOfName(reaction)]
        }))
  )

  const left = reading(Payloads.Left, ({ channel, event_ts }) =>
    Effect.succeed({ _tag: "BotRemoved", eventId: `left/${channel}/${event_ts}`, target: placeOf(channel) })
  )

  const moved = reading(Payloads.Moved, ({ old_channel_id, new_channel_id }) =>
    Effect.succeed({ _tag: "ChatMoved", target: placeOf(old_channel_id), to: placeOf(new_channel_id) })
  )

  const pressed = reading(Payloads.Pressed, ({ user, channel, message, actions: [action] }) =>
    Effect.map(actor(user.id), ({ id, name = user.username }) => ({
      id: message.ts,
      eventId: `${id}/${action.action_ts}`,
      target: placeOf(channel.id, threadOf(message)),
      sender: { id, name },
      ...pressOf(action.value)
    }))
  )

  const stopped = reading(Payloads.Stopped, ({ channel, user, thread_ts, event_ts }) => {
    const target = placeOf(channel, thread_ts)
    const press = { id: thread_ts ?? event_ts, eventId: `${user}/${event_ts}`, target, ...pressOf("/cancel") }
    return Effect.zipRight(
      options.onStop(target),
      Effect.map(actor(user), (sender) => ({ ...press, sender }))
    )
  })

  const isMemberOf = (channel: string) =>
    api("conversations.info", { channel }, ChannelInfo).pipe(
      Effect.map((info) => info.channel.is_member !== false),
      Effect.catchIf(isSlackError("channel_not_found"), () => Effect.succeed(false))
    )

  /** `/postrider status` is `/status`. It can be given in any chat, and the bot can answer only in those that it is in. */
  const slashCommand = reading(Payloads.SlashCommand, ({ text = "", user_id, channel_id, trigger_id }) =>
    Effect.gen(function* () {
      const chat = (yield* isMemberOf(channel_id)) ? channel_id : yield* openDirectChat(api)(user_id)
      const words = (yield* typed(directory, text)).trim().replace(/^\//, "")
      const body = { text: `/${words || "help"}` }
      return { id: trigger_id, target: placeOf(chat), sender: yield* actor(user_id), body, mentioned: true }
    })
  )

  const byKind = new Map<unknown, Normalize>([
    ["message", posted],
    ["app_mention", posted],
    ["message_changed", changed],
    ["message_deleted", deleted],
    ["reaction_added", reacted],
    ["reaction_removed", reacted],
    ["channel_left", left],
    ["group_left", left],
    ["channel_id_changed", moved],
    ["block_actions", pressed],
    ["agent_session_stopped", stopped],
    ["slash_command", slashCommand]
  ])

  return (heard, self) => (byKind.get(heard.subtype) ?? byKind.get(heard.type))?.(heard, self) ?? nothing
}
