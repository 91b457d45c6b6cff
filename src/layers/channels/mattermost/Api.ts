/** Mattermost's REST API, and the parts of its objects that the adapter reads. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  apiPath,
  type ChannelError,
  type HttpService,
  type JsonApi,
  jsonApi,
  Optional,
  orIfMissing,
  readAs
} from "../../../channel-message.js"

const File = Schema.Struct({ id: Schema.String, name: Schema.String, size: Schema.Number, mime_type: Schema.String })

export const Post = Schema.Struct({
  id: Schema.String,
  create_at: Schema.Number,
  edit_at: Optional.number,
  user_id: Schema.String,
  channel_id: Schema.String,
  root_id: Schema.String,
  message: Schema.String,
  /** Empty for what a person or a bot wrote. */
  type: Schema.String,
  props: Optional.of(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  metadata: Optional.struct({
    files: Optional.list(File),
    embeds: Optional.list(Schema.Unknown)
  })
})
export type Post = typeof Post.Type

/** Our own keys in a post's `props`. */
export const Prop = { key: "postrider_key", origin: "postrider_origin" } as const

const postList = <A, I>(post: Schema.Schema<A, I>) =>
  Schema.Struct({ order: Schema.Array(Schema.String), posts: Schema.Record({ key: Schema.String, value: post }) })

const readError = readAs(Schema.Struct({ id: Schema.String, message: Schema.String }))

// The statuses of these do not say what they mean.
const refusals: Readonly<Record<string, ApiRefusal>> = {
  "api.post.create_post.can_not_post_to_deleted.error": { kind: "permission" },
  "api.post.update_post.permissions_time_limit.app_error": { kind: "permission" },
  "api.post.patch_post.can_not_update_post_in_deleted.error": { kind: "permission" },
  "api.file.attachments.disabled.app_error": { kind: "invalid_payload" },
  "app.emoji.get_by_name.no_result": { kind: "invalid_payload" },
  "api.post.create_post.root_id.app_error": { kind: "not_found" },
  "api.post.create_post.channel_root_id.app_error": { kind: "not_found" }
}

const badToken = "the token is wrong or revoked. Create one under Integrations > Bot Accounts"

/** A caller for everything below a server's `/api/v4`. */
export const mattermostApi = (http: HttpService, url: string, headers: Readonly<Record<string, string>>): JsonApi =>
  jsonApi(http, {
    platform: "Mattermost",
    baseUrl: `${url}/api/v4`,
    headers,
    refusal: (body, response) => {
      const { status } = response
      // The server opens a list of channels before it finds that there are none, and then writes its error behind that.
      if (body === undefined && /^\[\s*\{"id":"app\.channel\.get_channels\.not_found/.test(response.text()))
        return { kind: "not_found", message: "the bot is in no channel" }
      if (status === 401) return { message: badToken }
      if (status === 429) return { scope: "account" }
      const error = status >= 400 ? readError(body) : undefined
      return error && { message: `${error.message} (${error.id})`, ...refusals[error.id] }
    }
  })

export const Channel = Schema.Struct({ id: Schema.String, type: Schema.String, last_post_at: Schema.Number })
export type Channel = typeof Channel.Type

/** The channels and direct chats that the bot is in. */
export const ownChannels = (api: JsonApi): Effect.Effect<ReadonlyArray<Channel>, ChannelError> =>
  orIfMissing(api(Schema.Array(Channel), { method: "GET", path: "/users/me/channels" }), [])

export const postById = (api: JsonApi, id: string): Effect.Effect<Post, ChannelError> =>
  api(Post, { method: "GET", path: apiPath`/posts/${id}` })

export const pageSize = 100

/** A channel's posts, replies included, newest first. `since` would be shorter, but its answer can have holes. */
export const postsBefore = <A, I>(
  api: JsonApi,
  post: Schema.Schema<A, I>,
  channelId: string,
  before?: string
): Effect.Effect<ReadonlyArray<A>, ChannelError> =>
  Effect.map(
    api(postList(post), {
      method: "GET",
      path: apiPath`/channels/${channelId}/posts`,
      query: { per_page: pageSize, before }
    }),
    ({ order, posts }) => order.map((id) => posts[id]).filter((each) => each !== undefined)
  )
