import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type Account,
  type ChannelError,
  conforms,
  type InboundEvent,
  type InboundMessage,
  type MessageTarget,
  namedInText,
  Optional,
  readOrFail
} from "../../../channel-message.js"

const inChannel = {
  message_id: Schema.String,
  broadcaster_user_id: Schema.String,
  broadcaster_user_login: Schema.String
}

const isDeletion = conforms(Schema.Struct({ ...inChannel, target_user_id: Schema.String }))

const isRevokedSubscription = conforms(
  Schema.Struct({
    id: Schema.String,
    status: Schema.String,
    condition: Schema.Struct({ broadcaster_user_id: Schema.String })
  })
)

const ChatMessage = Schema.Struct({
  ...inChannel,
  source_broadcaster_user_id: Optional.text,
  chatter_user_id: Schema.String,
  chatter_user_name: Schema.String,
  badges: Optional.list(Schema.Struct({ set_id: Schema.String })),
  message: Schema.Struct({
    text: Schema.String,
    fragments: Schema.Array(
      Schema.Struct({
        text: Schema.String,
        mention: Optional.struct({ user_id: Schema.String })
      })
    )
  }),
  reply: Optional.struct({
    parent_message_id: Schema.String,
    parent_message_body: Schema.String,
    parent_user_id: Schema.String,
    parent_user_name: Schema.String
  })
})
const readMessage = readOrFail(ChatMessage)

/** With the login as its space, `groups` can name a channel either way. */
const targetOf = (id: string, login?: string): MessageTarget => ({ kind: "group", id, spaceId: login, label: login })

const messageOf = (event: typeof ChatMessage.Type, account: Account): InboundMessage | undefined => {
  const {
    broadcaster_user_id: channel,
    broadcaster_user_login: login,
    chatter_user_id: chatter,
    message,
    reply
  } = event
  // A shared chat shows other channels' messages too. Those channels may not be listed, and if they are we hear them there.
  if ((event.source_broadcaster_user_id ?? channel) !== channel) return undefined
  // A display name may be in another script than the login.
  const mention = message.fragments.find((fragment) => fragment.mention?.user_id === account.id)
  const { text, isNamed } = namedInText(message.text, mention?.text.replace(/^@/, "") ?? account.name)
  return {
    id: event.message_id,
    target: targetOf(channel, login),
    sender: {
      id: chatter,
      name: event.chatter_user_name,
      isSelf: chatter === account.id,
      isBot: event.badges?.some((badge) => badge.set_id === "bot-badge")
    },
    body: { text },
    relation: reply && {
      kind: "reply",
      replyToId: reply.parent_message_id,
      quote: { text: reply.parent_message_body, senderName: reply.parent_user_name }
    },
    mentioned: isNamed || mention !== undefined || reply?.parent_user_id === account.id
  }
}

/** Reads a notification's event, or a subscription that Twitch has revoked. */
export const normalize = (raw: unknown, account: Account): Effect.Effect<InboundEvent | undefined, ChannelError> => {
  if (isDeletion(raw)) {
    const target = targetOf(raw.broadcaster_user_id, raw.broadcaster_user_login)
    return Effect.succeed({ _tag: "Deletion", id: raw.message_id, target })
  }
  if (isRevokedSubscription(raw)) {
    const target = targetOf(raw.condition.broadcaster_user_id)
    return Effect.succeed(
      raw.status === "chat_user_banned" ? { _tag: "BotRemoved", eventId: raw.id, target } : undefined
    )
  }
  return Effect.map(readMessage(raw), (event) => messageOf(event, account))
}
