import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ChannelError, type MessageSendAdapter, Optional, replyIfPossible } from "../../../channel-message.js"
import { chatWindowMs, type Helix } from "./Helix.js"

const DropReason = Schema.Struct({ code: Schema.String, message: Optional.text })
const Outcome = Schema.Struct({
  data: Schema.NonEmptyArray(
    Schema.Struct({
      message_id: Schema.String,
      is_sent: Schema.Boolean,
      drop_reason: Optional.of(DropReason)
    })
  )
})

// Twitch does not list its drop codes. These are the ids of its chat notices, which the codes are seen to follow.
const passesWithTime = ["msg_ratelimit", "msg_slowmode", "msg_duplicate"]

/** Any other drop is the channel's decision: a ban, a chat mode or AutoMod. Trying again would be spam. */
const dropped = ({ code, message }: typeof DropReason.Type): ChannelError => {
  const said = `Twitch dropped the message (${code})${message ? `: ${message}` : ""}`
  if (passesWithTime.includes(code))
    return new ChannelError({ kind: "rate_limit", retryAfterMs: chatWindowMs, message: said })
  return new ChannelError({ kind: "permission", message: said })
}

/** Sends one line of chat. A 200 is no success unless it says `is_sent`. */
export const makeSend = (helix: Helix): MessageSendAdapter["send"] =>
  Effect.fnUntraced(function* ({ message: { target }, replyToId }, { payload }) {
    const broadcaster_id = yield* helix.channelId(target.id)
    const sender_id = yield* helix.selfId
    return yield* replyIfPossible(
      replyToId,
      Effect.fnUntraced(function* (parent) {
        const json = { broadcaster_id, sender_id, message: payload.text, reply_parent_message_id: parent }
        const [outcome] = (yield* helix.api(Outcome, { path: "/chat/messages", json })).data
        if (!outcome.is_sent) return yield* dropped(outcome.drop_reason ?? { code: "no reason given" })
        return { platformMessageId: outcome.message_id, replyToId: parent }
      })
    )
  })
