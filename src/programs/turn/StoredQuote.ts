/** On some platforms a reply has only the id of what it answers, and no call fetches that. The store may still have it. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import { textWithForwards } from "../../schema/Forward.js"
import { inboxId } from "../../schema/Inbox.js"
import { postedIds } from "../../schema/Intent.js"
import { conversationKey } from "../../schema/Keys.js"
import type { ChannelMessage, MessageQuote } from "../../schema/Message.js"
import type { StateService } from "../../services/State.js"

/** The id may also occur in the few intents that answer the message, or that edit it. */
const mostMatches = 20

/** The message `id` of the chat that `reply` is in, if it was admitted or the gateway sent it. */
export const storedQuote: (
  state: StateService,
  reply: ChannelMessage,
  id: string
) => Effect.Effect<MessageQuote | undefined, StoreError> = Effect.fnUntraced(function* (state, reply, id) {
  const heard = yield* state.inbox.get(inboxId({ ...reply, id, eventId: undefined }))
  if (heard) {
    if (heard.kind === "unscreened" || heard.status === "refused") return undefined
    const { sender, attachments } = heard.message
    return { text: textWithForwards(heard.message), senderName: sender?.name ?? sender?.id, attachments }
  }
  const lane = conversationKey(reply.channel, reply.target)
  const { items } = yield* state.outbox.list({ channel: reply.channel, lane, search: id, limit: mostMatches })
  const text = items.find((intent) => postedIds(intent).includes(id))?.message.body?.text
  return text ? { text, senderName: "you" } : undefined
})
