/** Calls to the Bot Connector. Each conversation lives at the regional address that its activities came from. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  apiPath,
  ChannelError,
  type ChannelHost,
  type JsonApiOptions,
  jsonApi,
  type MessageTarget,
  Optional,
  readAs
} from "../../../channel-message.js"

export interface Connector {
  /** Stores where a conversation lives. Our token goes there, so `serviceUrl` must come from a verified activity. */
  readonly remember: (conversationId: string, serviceUrl: string) => Effect.Effect<void, ChannelError>
  /** Gives the one-to-one conversation with a user, who must have the app installed. */
  readonly chatWith: (userId: string) => Effect.Effect<string, ChannelError>
  /** Returns the activity's id, if Teams gives one. */
  readonly post: (target: MessageTarget, activity: object) => Effect.Effect<string | undefined, ChannelError>
  readonly replace: (target: MessageTarget, id: string, activity: object) => Effect.Effect<void, ChannelError>
  readonly react: (
    target: MessageTarget,
    id: string,
    name: string,
    remove: boolean
  ) => Effect.Effect<void, ChannelError>
  readonly remove: (target: MessageTarget, id: string) => Effect.Effect<void, ChannelError>
}

const Resource = Schema.UndefinedOr(Schema.Struct({ id: Optional.text }))
const Conversation = Schema.Struct({ id: Schema.NonEmptyString })
const readFailure = readAs(
  Schema.Struct({
    error: Schema.Struct({ code: Optional.text, message: Optional.text })
  })
)

const refusal: JsonApiOptions["refusal"] = (body, { status }) => {
  if (status < 400) return undefined
  const error = readFailure(body)?.error
  const said = error && [error.code, error.message].filter(Boolean).join(": ")
  if (status === 401)
    return { message: `${said ?? "refused"} (check that \`appId\` and \`tenantId\` are the Azure Bot's)` }
  if (status === 403 && /cancell?ed by user/i.test(said ?? "")) return { message: said, kind: "cancelled" }
  // 412 is another write to the same conversation getting in first.
  return { message: said, kind: status === 412 ? "transient" : undefined }
}

/** An address without the slashes at its end. */
export const bare = (url: string): string => url.replace(/(?<!\/)\/+$/, "")

const monthMs = 30 * 86_400_000

export const makeConnector = (
  { http, store }: ChannelHost,
  token: AccessToken,
  bot: { readonly id: string; readonly apiRoot: string; readonly tenantId: string | undefined }
): Connector => {
  const api = jsonApi(http, { platform: "Teams", baseUrl: "", token, refusal })
  const keyOf = (conversationId: string) => `conversation/${conversationId}`

  const call = Effect.fnUntraced(function* (
    method: "POST" | "PUT" | "DELETE",
    target: MessageTarget,
    id: string | undefined,
    activity?: object,
    below = ""
  ) {
    const [serviceUrl = bot.apiRoot] = (yield* store.get(keyOf(target.id)))?.split(" ") ?? []
    const conversation = target.threadId === undefined ? target.id : `${target.id};messageid=${target.threadId}`
    const path = serviceUrl + apiPath`/v3/conversations/${conversation}/activities` + (id ? apiPath`/${id}` : "")
    const json = activity && { ...activity, id, from: { id: bot.id }, conversation: { id: conversation } }
    return (yield* api(Resource, { method, path: path + below, json }))?.id
  })

  return {
    remember: Effect.fnUntraced(function* (conversationId, serviceUrl) {
      // The month is part of the value so that a conversation in use is renewed, but not by every message.
      const value = `${bare(serviceUrl)} ${Math.floor((yield* Clock.currentTimeMillis) / monthMs)}`
      const key = keyOf(conversationId)
      if ((yield* store.get(key)) !== value) yield* store.set(key, value, 13 * monthMs)
    }),
    chatWith: (userId) => {
      const { id, apiRoot, tenantId } = bot
      if (tenantId === undefined) {
        const message = "A multi-tenant Teams bot cannot tell a user's tenant, so it needs the id of their chat"
        return new ChannelError({ kind: "not_found", message })
      }
      const json = { bot: { id }, members: [{ id: userId }], isGroup: false, channelData: { tenant: { id: tenantId } } }
      return Effect.map(api(Conversation, { path: `${apiRoot}/v3/conversations`, json }), (chat) => chat.id)
    },
    post: (target, activity) => call("POST", target, undefined, activity),
    replace: (target, id, activity) => call("PUT", target, id, activity),
    react: (target, id, name, remove) =>
      call(remove ? "DELETE" : "PUT", target, id, undefined, apiPath`/reactions/${name}`),
    remove: (target, id) => call("DELETE", target, id)
  }
}
