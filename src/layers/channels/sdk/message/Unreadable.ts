import * as Effect from "effect/Effect"
import type { ChannelMessage } from "../../../../schema/Message.js"
import { nothingToRead } from "../../../../schema/Unreadable.js"
import type { MessagePreflightResult, MessageReceiveAdapter } from "../../../../services/Adapter.js"

/** A `preflight` that refuses a message with neither words nor files. No adapter needs it, since the core does the same. */
export const refuseUnreadable = (message: ChannelMessage): Effect.Effect<MessagePreflightResult> => {
  const notice = nothingToRead(message)
  return Effect.succeed(notice === undefined ? { kind: "continue" } : { kind: "refuse", notice })
}

/** The same, to spread into `receive`. The core also tells presses from messages by itself. */
export const pressesAndNotices: Pick<MessageReceiveAdapter<unknown>, "preflight"> = { preflight: refuseUnreadable }
