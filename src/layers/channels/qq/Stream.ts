/** The stream of a direct chat. Each frame holds the whole text, and must begin with all that was sent before. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelStore,
  type JsonApi,
  type MessageReceiptPart,
  type MessageSendAdapter,
  type NativeStream,
  readAs,
  type UnitContext
} from "../../../channel-message.js"
import { chatPath } from "./Api.js"
import { Posted } from "./Outbound.js"
import { type Replies, Reply } from "./Replies.js"

/** The last frame that may have been sent. */
const Place = Schema.Struct({ ...Reply.fields, index: Schema.Number, content_raw: Schema.String })
type Place = typeof Place.Type
const readPlace = readAs(Schema.parseJson(Place))

const State = { generating: 1, done: 10 }
const keepMs = 24 * 3_600_000
/** Opens a stream that has no settled text yet. */
const blank = "\u200b\n"

/**
 * The start of growing Markdown that more text is unlikely to change. An escape in the last block may yet become
 * syntax, the last line's markup may yet be closed or moved, and the last word may yet become a link or a marker.
 */
export const settledStart = (text: string): string => {
  const escaped = text.indexOf("\\", text.lastIndexOf("\n\n"))
  const open = escaped < 0 ? text : text.slice(0, escaped)
  const lastLine = open.lastIndexOf("\n") + 1
  const kept = open.slice(0, lastLine) + open.slice(lastLine).split(/[`|]/, 1).join("")
  let end = kept.length
  while (/[!-~]/.test(kept.charAt(end - 1))) end--
  return kept.slice(0, end).trimEnd()
}

const refused = (message: string) => new ChannelError({ kind: "invalid_payload", message })

export const makeStream = (
  call: JsonApi,
  store: ChannelStore,
  replies: Replies,
  send: MessageSendAdapter
): NativeStream => {
  const frame = (ctx: UnitContext, place: Place, input_state: number, stream_msg_id?: string) =>
    call(Posted, {
      path: `${chatPath(ctx.message.target)}/stream_messages`,
      json: { ...place, input_state, stream_msg_id, input_mode: "replace", content_type: "markdown" }
    })
  const keep = (id: string, place: Place) => store.set(`stream/${id}`, JSON.stringify(place), keepMs)

  /** The place is stored first, so that no crash can make an index be used twice. */
  const advance = Effect.fnUntraced(function* (
    ctx: UnitContext,
    part: MessageReceiptPart,
    state: number,
    text?: string
  ) {
    const { platformMessageId: id = "" } = part
    const last = readPlace(yield* store.get(`stream/${id}`))
    if (last === undefined) return yield* refused("The stream is no longer known")
    const lead = last.content_raw.startsWith(blank) ? blank : ""
    const content_raw = text === undefined ? last.content_raw : lead + text
    const grows = content_raw.startsWith(last.content_raw)
    if (state === State.generating && (!grows || content_raw === last.content_raw)) return part
    if (!grows) return yield* refused("QQ cannot change text that it has already streamed")
    const place = { ...last, index: last.index + 1, content_raw }
    yield* keep(id, place)
    const { id: accepted } = yield* frame(ctx, place, state, id)
    return accepted === undefined ? yield* refused("QQ did not apply the frame") : part
  })

  return {
    supports: ({ target }) => target.kind === "direct",
    begin: Effect.fnUntraced(function* (ctx, { payload }) {
      const { reply } = yield* replies.claim(ctx)
      if (reply === undefined) return yield* refused("A QQ stream has to answer a message")
      const place = { ...reply, index: 0, content_raw: settledStart(payload.text) || blank }
      const { id } = yield* frame(ctx, place, State.generating)
      // The stream is on screen whatever the store says. Without its place, a fresh message replaces it.
      if (id !== undefined) yield* Effect.ignore(keep(id, place))
      return { platformMessageId: id }
    }),
    update: (ctx, part, { payload }) => advance(ctx, part, State.generating, settledStart(payload.text)),
    finalize: (ctx, part, { payload }) =>
      payload.unformatted || payload.buttons
        ? refused("A QQ stream holds Markdown alone")
        : advance(ctx, part, State.done, payload.text),
    // It is ended first, because after two minutes it cannot be recalled.
    cancel: (ctx, part) =>
      Effect.zipRight(Effect.ignore(advance(ctx, part, State.done)), send.delete?.(ctx, part) ?? Effect.void)
  }
}
