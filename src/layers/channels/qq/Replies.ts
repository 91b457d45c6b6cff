/** A QQ bot mostly speaks in reply: a send cites a recent message, with a number that no other reply to it has. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type ChannelMessage,
  type ChannelStore,
  type InboundMessage,
  type MessageTarget,
  readAs,
  type UnitContext
} from "../../../channel-message.js"

/** QQ refuses a second send with the same pair, which makes the pair an idempotency key. */
export const Reply = Schema.Struct({ msg_id: Schema.String, msg_seq: Schema.Number })
export type Reply = typeof Reply.Type
const readReply = readAs(Schema.parseJson(Reply))

export interface Replies {
  /** Remembers a chat's newest message to the bot, for sends that answer none to cite. */
  readonly heard: (message: InboundMessage) => Effect.Effect<void, ChannelError>
  /** What a unit cites, if there is anything. It is stored before the first try, and never changes. */
  readonly claim: (
    ctx: UnitContext
  ) => Effect.Effect<{ readonly reply: Reply | undefined; readonly isFirstTry: boolean }, ChannelError>
}

const minuteMs = 60_000
/** Longer than an intent is tried for. */
const keepMs = 48 * 60 * minuteMs
const windowMs = ({ kind }: MessageTarget) => (kind === "direct" ? 60 : 5) * minuteMs

const questionOf = ({ relation }: ChannelMessage) =>
  relation?.kind === "reply" ? (relation.inboundMessageId ?? relation.replyToId) : undefined

export const makeReplies = (store: ChannelStore): Replies => {
  const counting = Effect.unsafeMakeSemaphore(1)
  const next = Effect.fnUntraced(function* (msg_id: string) {
    const msg_seq = Number((yield* store.get(`count/${msg_id}`)) ?? 0) + 1
    yield* store.set(`count/${msg_id}`, String(msg_seq), keepMs)
    return { msg_id, msg_seq }
  }, counting.withPermits(1))

  return {
    heard: ({ id, target, mentioned }) =>
      mentioned || target.kind === "direct" ? store.set(`newest/${target.id}`, id, windowMs(target)) : Effect.void,
    claim: Effect.fnUntraced(function* ({ idempotencyKey, message }) {
      const stored = yield* store.get(`reply/${idempotencyKey}`)
      if (stored !== undefined) return { reply: readReply(stored), isFirstTry: false }
      const cited = questionOf(message) ?? (yield* store.get(`newest/${message.target.id}`))
      const reply = cited === undefined ? undefined : yield* next(cited)
      yield* store.set(`reply/${idempotencyKey}`, JSON.stringify(reply ?? null), keepMs)
      return { reply, isFirstTry: true }
    })
  }
}
