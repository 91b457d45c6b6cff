/** Slack's own streams, which exist only in threads, take only additions, and close by themselves after minutes. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  backfillLimits,
  type ChannelError,
  type ChannelStore,
  firstCharacters,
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

/** An open stream's part holds the text that it shows, and the title of its task card while that is in progress. */
const Shown = Schema.Struct({ shown: Schema.String, task: Schema.optional(Schema.String) })
type Shown = typeof Shown.Type
const readShown = readAs(Shown)

// Anyone in a channel can press Stop, so it is the event of that press, which names them, that cancels the turn.
const hasClosed = isSlackError("message_not_in_streaming_state", "stopped_by_user")
const ownerKey = (ctx: UnitContext, ts: string) => `stream:${ctx.message.target.id}/${ts}`

/** The text without what more of it would change: the end of an open code block, and markup that is still unclosed. */
const settled = ({ payload: { text } }: RenderedMessageUnit): string => {
  const lastLine = text.lastIndexOf("\n") + 1
  if (/^`{3,}$/.test(text.slice(lastLine))) return text.slice(0, lastLine).trimEnd()
  const unclosed = text.indexOf("\\", lastLine)
  return unclosed < 0 ? text : text.slice(0, unclosed)
}

const shownBy = (unit: RenderedMessageUnit): Shown =>
  unit.payload.isStatus ? { shown: "", task: unit.payload.plain ?? unit.payload.text } : { shown: settled(unit) }

const card = (title: string, status: "in_progress" | "complete") => ({
  type: "task_update",
  id: "work",
  title: firstCharacters(title, 128),
  status
})

/** What to add to a stream. One that has had a card takes only chunks, so text always goes as a chunk too. */
const chunksBetween = (before: Shown, after: Shown) => {
  const text = after.shown.slice(before.shown.length)
  const chunks = [
    ...(after.task && after.task !== before.task ? [card(after.task, "in_progress")] : []),
    ...(before.task && !after.task ? [card(before.task, "complete")] : []),
    ...(text ? [{ type: "markdown_text", text }] : [])
  ]
  return chunks.length > 0 ? chunks : undefined
}

const nothing: Shown = { shown: "" }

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
    const word = firstWord(shownBy(unit).shown)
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
    const chunks = chunksBetween(readShown(part.raw) ?? nothing, nothing)
    const args = { channel: ctx.message.target.id, ts: yield* messageIdOf(part), chunks }
    yield* Effect.catchIf(api("chat.stopStream", args, Done), hasClosed, () => Effect.void)
  })

  // What was appended is not known for sure, so the end of a stream always writes the whole text.
  const finalize: NativeStream["finalize"] = (ctx, part, unit) =>
    Effect.zipRight(stop(ctx, part), sender.edit(ctx, { ...part, raw: undefined }, unit))

  return {
    showsStatus: true,

    supports: ({ target }) =>
      target.threadId !== undefined && (target.kind === "direct" || recipientIn(target) !== undefined),

    begin: Effect.fnUntraced(function* (ctx, unit) {
      const { target } = ctx.message
      const raw = shownBy(unit)
      const args = { channel: target.id, thread_ts: target.threadId, chunks: chunksBetween(nothing, raw) }
      const { ts } = yield* api("chat.startStream", { ...args, ...recipientIn(target) }, Started)
      yield* Effect.ignore(store.set(ownerKey(ctx, ts), ctx.idempotencyKey, backfillLimits.ageMs))
      return { platformMessageId: ts, threadId: target.threadId, raw }
    }),

    // A stream that has closed, or whose text has changed further back, goes on as an edited message.
    update: Effect.fnUntraced(function* (ctx, part, unit) {
      const [before, after] = [readShown(part.raw), shownBy(unit)]
      if (before === undefined) return yield* sender.edit(ctx, part, unit)
      if (before.shown !== after.shown && before.shown.startsWith(after.shown)) return part
      if (!after.shown.startsWith(before.shown)) return yield* finalize(ctx, part, unit)
      const chunks = chunksBetween(before, after)
      if (chunks === undefined) return part
      const args = { channel: ctx.message.target.id, ts: yield* messageIdOf(part), chunks }
      return yield* api("chat.appendStream", args, Done).pipe(
        Effect.as({ ...part, raw: after }),
        Effect.catchIf(hasClosed, () => sender.edit(ctx, { ...part, raw: undefined }, unit))
      )
    }),

    finalize,
    cancel: (ctx, part) => Effect.zipRight(stop(ctx, part), sender.delete(ctx, part))
  }
}
