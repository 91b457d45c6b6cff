import * as Schema from "effect/Schema"
import { type Account, type InboundMessage, namedInText, readAs } from "../../../channel-message.js"

const absent = { nullable: true } as const

const readEvent = readAs(
  Schema.Struct({
    message_id: Schema.String,
    broadcaster_user_id: Schema.String,
    broadcaster_user_login: Schema.String,
    source_broadcaster_user_id: Schema.optionalWith(Schema.String, absent),
    chatter_user_id: Schema.String,
    chatter_user_name: Schema.String,
    badges: Schema.optionalWith(Schema.Array(Schema.Struct({ set_id: Schema.String })), absent),
    message: Schema.Struct({
      text: Schema.String,
      fragments: Schema.Array(
        Schema.Struct({
          text: Schema.String,
          mention: Schema.optionalWith(Schema.Struct({ user_id: Schema.String }), absent)
        })
      )
    }),
    reply: Schema.optionalWith(
      Schema.Struct({
        parent_message_id: Schema.String,
        parent_message_body: Schema.String,
        parent_user_id: Schema.String,
        parent_user_name: Schema.String
      }),
      absent
    )
  })
)

/** From a `channel.chat.message` event to a message. */
export const normalize = (raw: unknown, account: Account): InboundMessage | undefined => {
  const event = readEvent(raw)
  if (event === undefined) return undefined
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
    // With the login as its space, `groups` can name a channel either way.
    target: { kind: "group", id: channel, spaceId: login, label: login },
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
