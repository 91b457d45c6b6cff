/** Slack's own streams, which exist only in threads, take only additions, and close by themselves after minutes. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  backfillLimits,
  type ChannelError,
  type ChannelStore,
  type MessageReceiptPart,
  type MessageSendAdapter,
  type MessageTarget,
  messageIdOf,
  type NativeStream,
  type RenderedMessageUnit,
  readAs,
  type UnitContext
} from "../../../channel-message.js"
import { Done, isSlackError, type SlackApi } from "./Api.js"
import type { Message } from "./Payloads.js"

/** In a channel, Slack streams to one person. */
export interface Recipient {
  readonly recipient_user_id: string
  readonly recipient_team_id: string
}

const Started = Schema.Struct({ ts: Schema.String })

/** An open stream's part holds the text that it shows. */
const readPlace = readAs(Schema.Struct({ shown: Schema.String }))
const hasClosed = isSlackError("message_not_in_streaming_state")
const ownerKey = (ctx: UnitContext, ts: string) => `stream:${ctx.message.target.id}/${ts}`

/** The text without what more of it would change: the end of an open code block, and markup that is still unclosed. */
const settled = ({ payload: { text } }: RenderedMessageUnit): string => {
  const lastLine = text.lastIndexOf("\n") + 1
  if (/^`{3,}$/.test(text.slice(lastLine))) return text.slice(0, lastLine).trimEnd()
  const unclosed = text.indexOf("\\", lastLine)
  return unclosed < 0 ? text : text.slice(0, unclosed)
}

const firstWord = (text: string) => /[\p{L}\p{N}]+/u.exec(text)?.[0] ?? ""

/**
 * The stream that a start of unknown outcome made. Only an ended stream has metadata, so it is the bot's untagged
 * message that starts with the same word, and that no other start has claimed.
 */
export const findStream = (
  store: ChannelStore,
  ctx: UnitContext,
  unit: RenderedMessageUnit,
  own: ReadonlyArray<Message>
): Effect.Effect<Message | undefined, ChannelError> =>
  Effect.gen(function* () {
    const word = firstWord(settled(unit))
    for (const message of ctx.message.target.threadId === undefined ? [] : own.toReversed()) {
      if (message.metadata || message.files?.length) continue
      const owner = yield* store.get(ownerKey(ctx, message.ts))
      if (owner === undefined ? message.text?.includes(word) : owner === ctx.idempotencyKey) return message
    }
    return undefined
  })

export const makeStream = (
  api: SlackApi,
  store: ChannelStore,
  sender: Required<Pick<MessageSendAdapter, "edit" | "delete">>,
  recipientIn: (target: MessageTarget) => Recipient | undefined
): NativeStream => {
  const stop = Effect.fnUntraced(function* (ctx: UnitContext, part: MessageReceiptPart) {
    const args = { channel: ctx.message.target.id, ts: yield* messageIdOf(part) }
    yield* Effect.catchIf(api("chat.stopStream", args, Done), hasClosed, () => Effect.void)
  })

  // What was appended is not known for sure, so the end of a stream always writes the whole text.
  const finalize: NativeStream["finalize"] = (ctx, part, unit) =>
    Effect.zipRight(stop(ctx, part), sender.edit(ctx, { ...part, raw: undefined }, unit))

  return {
    supports: ({ target }) =>
      target.threadId !== undefined && (target.kind === "direct" || recipientIn(target) !== undefined),

    begin: Effect.fnUntraced(function* (ctx, unit) {
      const { target } = ctx.message
      const shown = settled(unit)
      const args = { channel: target.id, thread_ts: target.threadId, markdown_text: shown || undefined }
      const { ts } = yield* api("chat.startStream", { ...args, ...recipientIn(target) }, Started)
      yield* Effect.ignore(store.set(ownerKey(ctx, ts), ctx.idempotencyKey, backfillLimits.ageMs))
      return { platformMessageId: ts, threadId: target.threadId, raw: { shown } }
    }),

    // A stream that has closed, or whose text has changed further back, goes on as an edited message.
    update: Effect.fnUntraced(function* (ctx, part, unit) {
      const shown = readPlace(part.raw)?.shown
      if (shown === undefined) return yield* sender.edit(ctx, part, unit)
      const text = settled(unit)
      if (shown.startsWith(text)) return part
      if (!text.startsWith(shown)) return yield* finalize(ctx, part, unit)
      const args = {
        channel: ctx.message.target.id,
        ts: yield* messageIdOf(part),
        markdown_text: text.slice(shown.length)
      }
      return yield* api("chat.appendStream", args, Done).pipe(
        Effect.as({ ...part, raw: { shown: text } }),
        Effect.catchIf(hasClosed, () => sender.edit(ctx, { ...part, raw: undefined }, unit))
      )
    }),

    finalize,
    cancel: (ctx, part) => Effect.zipRight(stop(ctx, part), sender.delete(ctx, part))
  }
}
