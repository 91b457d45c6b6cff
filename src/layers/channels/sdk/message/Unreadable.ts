import * as Effect from "effect/Effect"
import type { ChannelMessage } from "../../../../schema/Message.js"
import { nothingToRead } from "../../../../schema/Unreadable.js"
import type { MessagePreflightResult, MessageReceiveAdapter } from "../../../../services/Adapter.js"

/** The core's own check for a message with neither words nor files, as a `preflight`. */
export const refuseUnreadable = (message: ChannelMessage): Effect.Effect<MessagePreflightResult> => {
  const notice = nothingToRead(message)
  return Effect.succeed(notice === undefined ? { kind: "continue" } : { kind: "refuse", notice })
}

/** The same, to spread into `receive`. */
export const pressesAndNotices: Pick<MessageReceiveAdapter<unknown>, "preflight"> = { preflight: refuseUnreadable }
