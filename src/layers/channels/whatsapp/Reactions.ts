/** Each party has at most one reaction on a message, and WhatsApp removes it without naming it. So ours is remembered. */
import * as Effect from "effect/Effect"
import type { ChannelError, ChannelStore, MessageSendAdapter, MessageTarget } from "../../../channel-message.js"

export const reactionKey = (party: string, messageId: string): string => `reaction/${party}/${messageId}`

export const makeReact = (
  post: (target: MessageTarget, content: object) => Effect.Effect<unknown, ChannelError>,
  store: ChannelStore
): NonNullable<MessageSendAdapter["react"]> =>
  Effect.fnUntraced(function* ({ target, messageId, emoji, remove }) {
    const key = reactionKey("bot", messageId)
    if (remove && (yield* store.get(key)) !== emoji) return
    if (!remove) yield* store.set(key, emoji)
    yield* post(target, { type: "reaction", reaction: { message_id: messageId, emoji: remove ? "" : emoji } })
  })
