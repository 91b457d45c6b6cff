/** Sends, edits, and the streaming card. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  ChannelError,
  type ChannelStore,
  type JsonApi,
  type MessageAttachment,
  type MessageSendAdapter,
  messageIdOf,
  type NativeStream,
  postsNothing,
  readAs,
  replyIfPossible,
  type SentPart,
  type UnitContext
} from "../../../channel-message.js"
import { cardOf, textElement, withFewTables } from "./Card.js"

/** How long Feishu remembers a `uuid`. */
export const keyWindowMs = 3_600_000
const maxImageBytes = 10 * 1024 * 1024

const data = <A, I>(schema: Schema.Schema<A, I>) => Schema.Struct({ data: schema })
const Sent = data(Schema.Struct({ message_id: Schema.String }))
const Created = data(Schema.Struct({ card_id: Schema.String }))
const Image = data(Schema.Struct({ image_key: Schema.String }))
const File = data(Schema.Struct({ file_key: Schema.String }))
const Done = Schema.Struct({ code: Schema.Literal(0) })

/** A streaming card, as its receipt remembers it. */
const Stream = Schema.Struct({ cardId: Schema.String, createdAt: Schema.Number })
type Stream = typeof Stream.Type
const readStream = readAs(Stream)
const readStoredStream = readAs(Schema.parseJson(Stream))

const post = (call: JsonApi, ctx: UnitContext, msg_type: string, content: string) => {
  const { id: receive_id, threadId } = ctx.message.target
  const message = { msg_type, content, uuid: ctx.idempotencyKey.slice(0, 50) }
  const send = (replyToId?: string): Effect.Effect<SentPart, ChannelError> => {
    // The only way into a thread is to answer one of its messages.
    const parent = replyToId ?? threadId
    const receive_id_type = receive_id.startsWith("ou_") ? "open_id" : "chat_id"
    const request = parent
      ? {
          path: apiPath`/im/v1/messages/${parent}/reply`,
          json: { ...message, reply_in_thread: threadId !== undefined }
        }
      : { path: "/im/v1/messages", query: { receive_id_type }, json: { ...message, receive_id } }
    return Effect.map(call(Sent, request), ({ data }) => ({ platformMessageId: data.message_id, threadId, replyToId }))
  }
  // An answer is still due when its question has been recalled.
  return replyIfPossible(ctx.replyToId, send, "not_found")
}

const upload = Effect.fnUntraced(function* (call: JsonApi, ctx: UnitContext, file: MessageAttachment) {
  const { name = "file" } = file
  const bytes = yield* ctx.bytes(file)
  const type = file.kind === "image" && bytes.length <= maxImageBytes ? "image" : "file"
  const fields = type === "image" ? { image_type: "message" } : { file_type: "stream", file_name: name }
  const body = new FormData()
  for (const [field, value] of Object.entries(fields)) body.set(field, value)
  body.set(type, new Blob([bytes], { type: file.mimeType }), name)
  const request = { path: `/im/v1/${type}s`, body, timeoutMs: 120_000 }
  const { data: key } = type === "image" ? yield* call(Image, request) : yield* call(File, request)
  return { type, content: JSON.stringify(key) }
}, postsNothing)

/**
 * Each write to a card needs a higher `sequence` than the last, and its creation counts as 1. The card's age in
 * milliseconds is such a number, even after a crash, on a clock that never gives the same time twice.
 */
const makeCardWriter = (call: JsonApi) => {
  let tick = 0
  return Effect.fnUntraced(function* (
    { cardId, createdAt }: Stream,
    method: "PUT" | "PATCH",
    path: string,
    fields: object
  ) {
    tick = Math.max(tick + 1, yield* Clock.currentTimeMillis)
    const json = { ...fields, sequence: Math.floor(tick - createdAt) + 2 }
    yield* call(Done, { method, path: apiPath`/cardkit/v1/cards/${cardId}` + path, json })
  })
}

const pathOf = (part: SentPart) => Effect.map(messageIdOf(part), (id) => apiPath`/im/v1/messages/${id}`)

export const makeOutbound = (
  call: JsonApi,
  store: ChannelStore
): { readonly send: MessageSendAdapter; readonly stream: NativeStream } => {
  const write = makeCardWriter(call)

  // A streamed card is replaced whole, which also works after Feishu has ended the stream by itself.
  const edit: NativeStream["finalize"] = Effect.fnUntraced(function* (ctx, part, { payload }) {
    const card = cardOf(payload, ctx.message.target)
    const stream = readStream(part.raw)
    if (stream === undefined) {
      yield* call(Done, { method: "PATCH", path: yield* pathOf(part), json: { content: card } })
      return part
    }
    yield* write(stream, "PATCH", "/settings", { settings: '{"config":{"streaming_mode":false}}' })
    yield* write(stream, "PUT", "", { card: { type: "card_json", data: card } })
    return part
  })

  // A repeat of the `uuid` names the first message, so it has to go on with the first card.
  const createCard = Effect.fnUntraced(function* (ctx: UnitContext, card: string) {
    const key = `card/${ctx.idempotencyKey}`
    const earlier = readStoredStream(yield* store.get(key))
    if (earlier) return earlier
    const createdAt = yield* Clock.currentTimeMillis
    const created = yield* call(Created, { path: "/cardkit/v1/cards", json: { type: "card_json", data: card } })
    const stream: Stream = { cardId: created.data.card_id, createdAt }
    yield* store.set(key, JSON.stringify(stream), keyWindowMs)
    return stream
  }, postsNothing)

  return {
    send: {
      send: (ctx, { payload }) => {
        const file = payload.attachments?.[0]
        return file
          ? Effect.flatMap(upload(call, ctx, file), ({ type, content }) => post(call, ctx, type, content))
          : post(call, ctx, "interactive", cardOf(payload, ctx.message.target))
      },
      edit,
      delete: (_, part) => Effect.flatMap(pathOf(part), (path) => call(Done, { method: "DELETE", path }))
    },
    stream: {
      begin: Effect.fnUntraced(function* (ctx, { payload }) {
        const raw = yield* createCard(ctx, cardOf(payload, ctx.message.target, true))
        const content = JSON.stringify({ type: "card", data: { card_id: raw.cardId } })
        return { ...(yield* post(call, ctx, "interactive", content)), raw }
      }),
      update: Effect.fnUntraced(function* (_, part, { payload }) {
        const stream = readStream(part.raw)
        if (stream === undefined) return yield* new ChannelError({ kind: "not_found", message: "That is no stream" })
        const path = `/elements/${textElement}/content`
        yield* write(stream, "PUT", path, { content: withFewTables(payload.text) })
        return part
      }),
      finalize: edit
    }
  }
}
