/** Tells the sender of a message that could not be decrypted. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type ChannelMessage,
  type ChannelStore,
  type MessagePreflightResult,
  readAs
} from "../../../../channel-message.js"
import { Unreadable } from "./Decrypt.js"

const readRaw = readAs(Schema.Struct({ unreadable: Unreadable }))
const hour = 3_600_000

const notices: Readonly<Record<Unreadable, string>> = {
  missing:
    "I cannot read your message, because its key has not reached me. If the key comes, I will answer. Otherwise, please send it again.",
  withheld:
    "I cannot read your message, because your app has withheld its key. It may be set to share keys with verified devices only.",
  damaged: "I cannot read your message, because it could not be decrypted. Please send it again.",
  unsupported: "I cannot read encrypted messages. My operator needs to set that up."
}

/** In a room the message may not have been for the bot at all, so each sender there is told once an hour. */
export const reportUnreadable: (
  store: ChannelStore,
  message: ChannelMessage
) => Effect.Effect<MessagePreflightResult, ChannelError> = Effect.fnUntraced(function* (store, message) {
  const reason = readRaw(message.raw)?.unreadable
  if (reason === undefined) return { kind: "continue" }
  if (message.target.kind !== "direct") {
    const key = `encrypted:${message.target.id}:${message.sender?.id}`
    const toldAbout = yield* store.get(key)
    if (toldAbout === undefined) yield* store.set(key, message.id, hour)
    else if (toldAbout !== message.id) return { kind: "drop" }
  }
  return { kind: "refuse", notice: notices[reason] }
})
