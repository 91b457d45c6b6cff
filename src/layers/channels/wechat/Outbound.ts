/** Every send cites the context token of the person's newest message. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelHost,
  type MessageLiveAdapter,
  type MessageSendAdapter,
  Optional,
  PlatformId
} from "../../../channel-message.js"
import { contextKey } from "./Inbound.js"
import type { Session } from "./Login.js"
import type { Media } from "./Media.js"

const Sent = Schema.Struct({ message_id: Optional.of(PlatformId) })
const Ticket = Schema.Struct({ typing_ticket: Schema.String })
const hourMs = 3_600_000

export const makeSend = (session: Session, media: Media, { secrets, store }: ChannelHost): MessageSendAdapter => {
  /**
   * One code stands for "slow down", "this context is used up" and some bad requests. The message waits for the
   * person to write again. If it is refused even then, it uses up its attempts, and cannot hold the chat any longer.
   */
  const throttled = Effect.fnUntraced(function* (key: string, context: string, error: ChannelError) {
    const [name, current] = [`refused/${key}`, hash("sha256", context)]
    const first = yield* store.get(name)
    if (first === undefined) yield* store.set(name, current, 48 * hourMs)
    return yield* (first ?? current) === current
      ? error
      : new ChannelError({ kind: "transient", message: error.message })
  })

  return {
    send: Effect.fnUntraced(function* (ctx, { payload }) {
      const userId = ctx.message.target.id
      const context_token = yield* secrets.get(contextKey(userId))
      if (context_token === undefined) {
        const message = `A WeChat bot cannot start a conversation: ${userId} has to write to it first`
        return yield* new ChannelError({ kind: "permission", message })
      }
      const file = payload.attachments?.[0]
      const item = file
        ? yield* media.upload(userId, file, yield* ctx.bytes(file))
        : { type: 1, text_item: { text: payload.text } }
      const msg = {
        from_user_id: "",
        to_user_id: userId,
        client_id: ctx.idempotencyKey.slice(0, 32),
        // A bot's message, and a finished one.
        message_type: 2,
        message_state: 2,
        context_token,
        item_list: [item]
      }
      const { message_id } = yield* Effect.catchIf(
        session.call(Sent, "sendmessage", { msg }),
        ({ kind }) => kind === "rate_limit",
        (error) => throttled(ctx.idempotencyKey, context_token, error)
      )
      if (message_id !== undefined) return { platformMessageId: message_id }
      const message = "WeChat answered with no message id, which it also does when it drops a message"
      return yield* new ChannelError({ kind: "unknown", message })
    })
  }
}

export const makeLive = (session: Session, { secrets }: ChannelHost): MessageLiveAdapter => ({
  typing: {
    lastsMs: 5000,
    show: Effect.fnUntraced(function* ({ id: ilink_user_id }) {
      const key = `typing/${ilink_user_id}`
      let typing_ticket = yield* secrets.get(key)
      if (typing_ticket === undefined) {
        const context_token = yield* secrets.get(contextKey(ilink_user_id))
        typing_ticket = (yield* session.call(Ticket, "getconfig", { ilink_user_id, context_token })).typing_ticket
        yield* secrets.set(key, typing_ticket, hourMs)
      }
      yield* session.call(Schema.Unknown, "sendtyping", { ilink_user_id, typing_ticket, status: 1 })
    })
  }
})
