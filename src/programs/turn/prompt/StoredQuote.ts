/** On some platforms a reply has only the id of what it answers, and no call fetches that. The store may still have it. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, inboxId } from "../../../schema/Inbox.js"
import { postedIds } from "../../../schema/Intent.js"
import { textWithForwards } from "../../../schema/inbound/Forward.js"
import { conversationKey } from "../../../schema/Keys.js"
import type { ChannelMessage, MessageQuote } from "../../../schema/Message.js"
import { versionsOf } from "../../../services/internal/receive/Edits.js"
import { wasDeleted } from "../../../services/internal/receive/HeardEvents.js"
import type { StateService } from "../../../services/State.js"

/** The id may also occur in the few intents that answer the message, or that edit it. */
const mostMatches = 20

const quoteIn = ({ kind, status, message }: InboxRecord): MessageQuote | undefined => {
  if (kind === "unscreened" || status === "refused") return undefined
  const { sender, attachments } = message
  return { text: textWithForwards(message), senderName: sender?.name ?? sender?.id, attachments }
}

/** The message `id` of the chat that `reply` is in, if it was admitted or the gateway sent it. */
export const storedQuote: (
  state: StateService,
  reply: ChannelMessage,
  id: string,
  sessionKey: string
) => Effect.Effect<MessageQuote | undefined, StoreError> = Effect.fnUntraced(function* (state, reply, id, sessionKey) {
  if (yield* wasDeleted(state, { ...reply, id })) return undefined
  const heard = yield* state.inbox.get(inboxId({ ...reply, id, eventId: undefined }))
  if (heard) return quoteIn(heard)
  const lane = conversationKey(reply.channel, reply.target)
  const { items } = yield* state.outbox.list({ channel: reply.channel, lane, search: id, limit: mostMatches })
  const text = items.find((intent) => postedIds(intent).includes(id))?.message.body?.text
  if (text) return { text, senderName: "you" }
  // A message that came with an `eventId` is stored under that, so it has to be searched for in the session.
  const [latest] = yield* versionsOf(state, { ...reply, id }, sessionKey)
  return latest && quoteIn(latest)
})
