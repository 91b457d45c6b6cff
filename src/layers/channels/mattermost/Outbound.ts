import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  ChannelError,
  type JsonApi,
  type MessageAttachment,
  type MessageSendAdapter,
  messageIdOf,
  postsNothing,
  type Reconciliation,
  type SentPart,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import { nameOfEmoji } from "../sdk/message/EmojiNames.js"
import { Post, Prop, pageSize, postById, postsBefore } from "./Api.js"
import type { Buttons } from "./Buttons.js"

const Made = Schema.Struct({ id: Schema.String })
const Uploaded = Schema.Struct({ file_infos: Schema.Tuple(Made) })

/** How far the server's clock may be behind ours. */
const clockSkewMs = 3_600_000
const maxPages = 50

/** Gives the id of the direct chat with a user. The server makes one if there is none. */
export const openDirectChat =
  (api: JsonApi, self: Effect.Effect<string, ChannelError>) =>
  (userId: string): Effect.Effect<string, ChannelError> =>
    self.pipe(
      Effect.flatMap((botId) => api(Made, { path: "/channels/direct", json: [botId, userId] })),
      Effect.map(({ id }) => id)
    )

/** A part's `raw` while its post has buttons. */
const withButtons = "buttons"

/** Puts the unit's key in the post's `props`, to find it by. */
export const makeSender = (
  api: JsonApi,
  url: string,
  self: Effect.Effect<string, ChannelError>,
  { linkPreviews, buttons }: { readonly linkPreviews: boolean; readonly buttons: Buttons | undefined }
): MessageSendAdapter => {
  const placed = (ctx: UnitContext, id: string, payload: UnitPayload): SentPart => ({
    raw: payload.buttons?.length ? withButtons : undefined,
    platformMessageId: id,
    threadId: ctx.message.target.threadId,
    url: url + apiPath`/_redirect/pl/${id}`
  })

  const upload = Effect.fnUntraced(function* (ctx: UnitContext, file: MessageAttachment) {
    const { file_infos } = yield* api(Uploaded, {
      path: "/files",
      query: { channel_id: ctx.message.target.id, filename: file.name ?? file.kind },
      headers: { "content-type": "application/octet-stream" },
      body: yield* ctx.bytes(file),
      timeoutMs: 120_000
    })
    return file_infos[0].id
  })

  return {
    send: Effect.fnUntraced(function* (ctx, { payload }) {
      const { target } = ctx.message
      const json = {
        channel_id: target.id,
        root_id: target.threadId,
        message: payload.text,
        file_ids: yield* postsNothing(Effect.forEach(payload.attachments ?? [], (file) => upload(ctx, file))),
        props: {
          [Prop.key]: ctx.idempotencyKey,
          [Prop.origin]: ctx.encodedOrigin,
          attachments: payload.buttons && buttons?.attachmentsFor(target, payload.buttons),
          // The server fetches no link of such a post. An edit keeps `props`, so it holds for edits too.
          unsafe_links: linkPreviews ? undefined : "true"
        },
        // This stops a slow first try from landing beside a second. It is not declared as a key, because the server
        // forgets it on a restart, which is just when responses get lost.
        pending_post_id: ctx.idempotencyKey
      }
      return placed(ctx, (yield* api(Made, { path: "/posts", json })).id, payload)
    }),

    edit: Effect.fnUntraced(function* (ctx, part, { payload }) {
      const id = yield* messageIdOf(part)
      const attachments = buttons?.attachmentsFor(ctx.message.target, payload.buttons ?? []) ?? []
      // A patch replaces all of `props` or none, so a change of buttons has to read the others first.
      const changesButtons = attachments.length > 0 || part.raw === withButtons
      const props = changesButtons ? { ...(yield* postsNothing(postById(api, id))).props, attachments } : undefined
      yield* api(Made, { method: "PUT", path: apiPath`/posts/${id}/patch`, json: { message: payload.text, props } })
      return { ...part, raw: attachments.length > 0 ? withButtons : part.raw }
    }),

    react: Effect.fnUntraced(function* ({ messageId: post_id, emoji, remove }) {
      const [user_id, emoji_name] = [yield* self, nameOfEmoji(emoji)]
      if (!/^[\w+-]{1,64}$/.test(emoji_name))
        return yield* new ChannelError({ kind: "invalid_payload", message: `Mattermost has no reaction ${emoji}` })
      yield* remove
        ? api(Schema.Unknown, {
            method: "DELETE",
            path: apiPath`/users/${user_id}/posts/${post_id}/reactions/${emoji_name}`
          })
        : api(Schema.Unknown, { path: "/reactions", json: { user_id, post_id, emoji_name } })
    }),

    delete: Effect.fnUntraced(function* (_, part) {
      yield* api(Schema.Unknown, { method: "DELETE", path: apiPath`/posts/${yield* messageIdOf(part)}` })
    }),

    reconcileUnknownSend: Effect.fnUntraced(function* (ctx, { payload }) {
      const [author, key] = [yield* self, ctx.idempotencyKey]
      let before: string | undefined
      for (let page = 0; page < maxPages; page++) {
        const posts = yield* postsBefore(api, Post, ctx.message.target.id, before)
        const found = posts.find(({ user_id, props }) => user_id === author && props?.[Prop.key] === key)
        if (found) return { status: "sent", part: placed(ctx, found.id, payload) }
        const oldest = posts.length < pageSize ? undefined : posts.at(-1)
        if (oldest === undefined || oldest.create_at < ctx.firstAttemptAt - clockSkewMs) return { status: "not_sent" }
        before = oldest.id
      }
      return { status: "unresolved" } satisfies Reconciliation
    })
  }
}
