import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  backfillLimits,
  type ChannelError,
  type ChannelHost,
  type MessageAttachment,
  type MessageSendAdapter,
  messageIdOf,
  postsNothing,
  type Reconciliation,
  readAs,
  refusalOf,
  type SentPart,
  type UnitContext
} from "../../../channel-message.js"
import { nameOfEmoji } from "../sdk/message/EmojiNames.js"
import { Done, isSlackError, type SlackApi } from "./Api.js"
import { contentOf } from "./Content.js"
import { scan } from "./History.js"
import type { Message } from "./Payloads.js"
import { findStream } from "./Stream.js"

const Posted = Schema.Struct({ ts: Schema.String })
const UploadAddress = Schema.Struct({ upload_url: Schema.String, file_id: Schema.String })
const readFile = readAs(Schema.Struct({ fileId: Schema.String }))

/** How far Slack's clock may be behind ours. */
const clockSkewMs = 300_000

const Opened = Schema.Struct({ channel: Schema.Struct({ id: Schema.String }) })

/**
 * Gives the id of the direct chat with a user. An app without the scope `im:write` keeps the user's id, to which Slack
 * posts text, though it takes no file or edit there.
 */
export const openDirectChat =
  (api: SlackApi) =>
  (userId: string): Effect.Effect<string, ChannelError> =>
    api("conversations.open", { users: userId }, Opened).pipe(
      Effect.map(({ channel }) => channel.id),
      Effect.catchIf(isSlackError("missing_scope"), () => Effect.succeed(userId))
    )

/** Slack has no idempotency key, so the unit's key goes in the message's metadata, to find it by. */
export const makeSender = (
  api: SlackApi,
  { http, store }: ChannelHost,
  self: Effect.Effect<string, ChannelError>
): Required<Pick<MessageSendAdapter, "send" | "edit" | "delete" | "react" | "reconcileUnknownSend">> => {
  const fileKey = (ctx: UnitContext) => `file:${ctx.idempotencyKey}`

  /** A file carries no metadata, so its id is stored before it is shared. */
  const upload = Effect.fnUntraced(function* (ctx: UnitContext, file: MessageAttachment) {
    const body = yield* ctx.bytes(file)
    const args = { filename: file.name ?? file.kind, length: body.length }
    const { upload_url: url, file_id } = yield* api("files.getUploadURLExternal", args, UploadAddress)
    const headers = { "content-type": "application/octet-stream" }
    const response = yield* http.request({ method: "POST", url, headers, body, timeoutMs: 120_000 })
    if (response.status !== 200) return yield* refusalOf(response, `Slack refused the upload with ${response.status}`)
    yield* store.set(fileKey(ctx), file_id, 7 * backfillLimits.ageMs)
    return file_id
  })

  return {
    send: Effect.fnUntraced(function* (ctx, unit) {
      const { id: channel_id, threadId } = ctx.message.target
      const file = unit.payload.attachments?.[0]
      if (file === undefined) {
        const quietly = { mrkdwn: false, unfurl_links: false, unfurl_media: false }
        const { ts } = yield* api(
          "chat.postMessage",
          { ...contentOf(ctx, unit), ...quietly, thread_ts: threadId },
          Posted
        )
        return { platformMessageId: ts, threadId } satisfies SentPart
      }
      const fileId = yield* postsNothing(upload(ctx, file))
      // Slack posts the file's message a little later, and does not tell its `ts`.
      yield* api("files.completeUploadExternal", { files: [{ id: fileId }], channel_id, thread_ts: threadId }, Done)
      return { threadId, raw: { fileId } } satisfies SentPart
    }),

    edit: Effect.fnUntraced(function* (ctx, part, unit) {
      yield* api("chat.update", { ...contentOf(ctx, unit), ts: yield* messageIdOf(part) }, Done)
      return part
    }),

    delete: Effect.fnUntraced(function* (ctx, part) {
      const file = readFile(part.raw)?.fileId
      yield* file === undefined
        ? api("chat.delete", { channel: ctx.message.target.id, ts: yield* messageIdOf(part) }, Done)
        : api("files.delete", { file }, Done)
    }),

    react: ({ target, messageId: timestamp, emoji, remove }) =>
      api(
        remove ? "reactions.remove" : "reactions.add",
        { channel: target.id, timestamp, name: nameOfEmoji(emoji) },
        Done
      ).pipe(
        Effect.catchIf(isSlackError("already_reacted", "no_reaction"), () => Effect.void),
        Effect.asVoid
      ),

    reconcileUnknownSend: Effect.fnUntraced(function* (ctx, unit) {
      const [{ target }, key, author] = [ctx.message, ctx.idempotencyKey, yield* self]
      const { messages, complete } = yield* scan(api, target, ctx.firstAttemptAt - clockSkewMs, 10)
      const own = messages.filter(({ user }) => user === author)
      const fileId = unit.payload.attachments && (yield* store.get(fileKey(ctx)))
      const isUnit = ({ metadata, files }: Message) =>
        fileId ? files?.some(({ id }) => id === fileId) : metadata?.event_payload?.key === key
      const found = own.find(isUnit) ?? (unit.kind === "preview" ? yield* findStream(store, ctx, unit, own) : undefined)
      // Slack posts a shared file in its own time, so its absence proves nothing.
      const absent: Reconciliation = { status: complete && !fileId ? "not_sent" : "unresolved" }
      const part = { platformMessageId: found?.ts, threadId: target.threadId, raw: fileId ? { fileId } : undefined }
      return found ? { status: "sent", part } : absent
    })
  }
}
