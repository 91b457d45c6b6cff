import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { escapeText } from "entities/escape"
import {
  apiPath,
  type ChannelError,
  firstCharacters,
  type JsonApi,
  type MessageAttachment,
  type MessageSendAdapter,
  messageIdOf,
  type Reconciliation,
  type RenderedMessageUnit,
  readAs,
  type SentPart,
  type UnitContext
} from "../../../channel-message.js"
import { numbered } from "./Buttons.js"
import { buttonsField, keyField, originField, type RoomEvent } from "./Events.js"
import { readBack } from "./History.js"
import { type Poster, type PostTo, redact } from "./Post.js"
import type { ChangeReactions, ShowButtons } from "./Reactions.js"

/** How far the homeserver's clock may be behind ours. */
const clockSkewMs = 3_600_000

/** A part's `raw` holds the reactions that stand for its buttons. */
const readEmoji = readAs(Schema.Array(Schema.String))
const emojiOf = ({ payload }: RenderedMessageUnit) => numbered(payload.buttons).map(({ emoji }) => emoji)

/** The text, and under it what each button's number means. */
const written = ({ payload: { text, plain, unformatted, buttons } }: RenderedMessageUnit) => {
  const legend = numbered(buttons).map(({ emoji, label }) => `${emoji} ${label}`)
  const withLegend = (words: string, lines: ReadonlyArray<string>, lineBreak: string) =>
    lines.length === 0 ? words : [words, "", ...lines].join(lineBreak)
  if (plain === undefined || unformatted) return { body: withLegend(text, legend, "\n") }
  const formatted_body = withLegend(text, legend.map(escapeText), "<br>")
  return { body: withLegend(plain, legend, "\n"), format: "org.matrix.custom.html", formatted_body }
}

const relation = ({ message: { target }, replyToId }: UnitContext) => {
  const { threadId } = target
  if (threadId === undefined) return replyToId === undefined ? undefined : { "m.in_reply_to": { event_id: replyToId } }
  const inReplyTo = { event_id: replyToId ?? threadId }
  return { rel_type: "m.thread", event_id: threadId, is_falling_back: !replyToId, "m.in_reply_to": inReplyTo }
}

const placed = (
  { message: { target }, replyToId }: UnitContext,
  unit: RenderedMessageUnit,
  eventId: string
): SentPart => ({
  platformMessageId: eventId,
  threadId: target.threadId,
  replyToId,
  url: apiPath`https://matrix.to/#/${target.id}/${eventId}`,
  raw: unit.payload.buttons && emojiOf(unit)
})

export interface SenderOptions {
  readonly api: JsonApi
  readonly postTo: PostTo
  readonly changeReactions: ChangeReactions
  readonly showButtons: ShowButtons
  readonly self: Effect.Effect<string, ChannelError>
  readonly mayPingRoom: boolean
  readonly linkPreviews: boolean
  /** A transaction id counts for one device only, so it covers no try from before this access token. */
  readonly tokenSince: number
}

/** Sends under the unit's key as the transaction id, and puts that key in the event too, to find it by. */
export const makeSender = ({
  api,
  postTo,
  changeReactions,
  showButtons,
  self,
  mayPingRoom,
  linkPreviews,
  tokenSince
}: SenderOptions): MessageSendAdapter => {
  // An empty list of previews asks clients not to have the homeserver fetch any (MSC4095).
  const previews = linkPreviews ? {} : { "com.beeper.linkpreviews": [] }

  const textContent = (ctx: UnitContext, unit: RenderedMessageUnit) => ({
    // The default push rules keep quiet about a notice.
    msgtype: ctx.message.silent ? "m.notice" : "m.text",
    ...written(unit),
    ...previews,
    // With this field present, `@room` and names in the text notify nobody by themselves.
    "m.mentions": mayPingRoom && /(^|\W)@room\b/.test(unit.payload.text) ? { room: true } : {},
    [keyField]: ctx.idempotencyKey,
    [originField]: ctx.encodedOrigin,
    [buttonsField]: unit.payload.buttons && numbered(unit.payload.buttons).map(({ command }) => command)
  })

  const fileContent = Effect.fnUntraced(function* (
    { upload }: Poster,
    ctx: UnitContext,
    unit: RenderedMessageUnit,
    file: MessageAttachment
  ) {
    const { kind, name: filename = kind, mimeType: mimetype = "application/octet-stream" } = file
    const bytes = yield* ctx.bytes(file)
    return {
      ...textContent(ctx, unit),
      ...(unit.payload.text === "" ? { body: filename } : {}),
      ...(kind === "voice" ? { msgtype: "m.audio", "org.matrix.msc3245.voice": {} } : { msgtype: `m.${kind}` }),
      ...(yield* upload(bytes, filename, mimetype)),
      filename,
      info: { mimetype, size: bytes.length }
    }
  })

  return {
    isKeyed: (ctx) => ctx.firstAttemptAt >= tokenSince,

    send: Effect.fnUntraced(function* (ctx, unit) {
      const poster = yield* postTo(ctx.message.target.id)
      const file = unit.payload.attachments?.[0]
      const content = file ? yield* fileContent(poster, ctx, unit, file) : textContent(ctx, unit)
      const id = yield* poster.post("m.room.message", ctx.idempotencyKey, { ...content, "m.relates_to": relation(ctx) })
      yield* showButtons(ctx.message.target.id, id, emojiOf(unit), [])
      return placed(ctx, unit, id)
    }),

    edit: Effect.fnUntraced(function* (ctx, part, unit) {
      const id = yield* messageIdOf(part)
      const content = textContent(ctx, unit)
      const { post } = yield* postTo(ctx.message.target.id)
      // The homeserver ignores new words under an old transaction id, so every edit has one of its own.
      yield* post("m.room.message", randomUUID(), {
        msgtype: content.msgtype,
        // For clients that cannot show edits. It is cut short, since the whole event must fit in 64 KiB.
        body: `* ${firstCharacters(content.body, 500)}`,
        "m.mentions": {},
        ...previews,
        "m.new_content": content,
        "m.relates_to": { rel_type: "m.replace", event_id: id }
      })
      yield* showButtons(ctx.message.target.id, id, emojiOf(unit), readEmoji(part.raw) ?? [])
      return { ...part, raw: unit.payload.buttons && emojiOf(unit) }
    }),

    delete: (ctx, part) => Effect.flatMap(messageIdOf(part), (id) => redact(api, ctx.message.target.id, id)),

    react: ({ target, messageId, emoji, remove }) =>
      changeReactions(target.id, messageId, remove ? { remove: [emoji] } : { add: [emoji] }),

    reconcileUnknownSend: Effect.fnUntraced(function* (ctx, unit) {
      const sender = yield* self
      // A redacted event has lost its content, but still shows its transaction id to the device that sent it.
      const isUnit = ({ content, unsigned, ...event }: RoomEvent) =>
        event.sender === sender && [content[keyField], unsigned?.transaction_id].includes(ctx.idempotencyKey)
      const { events, complete } = yield* readBack(api, {
        roomId: ctx.message.target.id,
        filter: { types: ["m.room.message", "m.room.encrypted"], senders: [sender] },
        isFarEnough: (event) => isUnit(event) || event.origin_server_ts < ctx.firstAttemptAt - clockSkewMs
      })
      const found = events.find(isUnit)
      const absent: Reconciliation = { status: complete ? "not_sent" : "unresolved" }
      return found ? { status: "sent", part: placed(ctx, unit, found.event_id) } : absent
    })
  }
}
