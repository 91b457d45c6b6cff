/** LINE, through the Messaging API. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  apiPath,
  BaseUrl,
  type ChannelDefinition,
  defineChannel,
  defineChannelMessageAdapter,
  download,
  hmacSha256,
  type JsonApiOptions,
  jsonApi,
  jsonBody,
  type MessageCapabilities,
  pressesAndNotices,
  readAs,
  Secret,
  safeEqual,
  withDefault
} from "../../../channel-message.js"
import { normalize } from "./Inbound.js"
import { chooseRoute, makeSend } from "./Outbound.js"
import { tokenStore } from "./Tokens.js"

const LineSettings = Schema.Struct({
  /** The channel access token. */
  token: Secret,
  channelSecret: Secret,
  /** Answer with the free reply token while it lasts. With this off, every message is a push with a retry key. */
  replyTokens: withDefault(Schema.Boolean, true),
  apiRoot: withDefault(BaseUrl, "https://api.line.me"),
  dataRoot: withDefault(BaseUrl, "https://api-data.line.me")
})

const capabilities: MessageCapabilities = {
  text: { maxLength: 5000 },
  attachments: { upload: false, remoteUrl: true, imagesOnly: true },
  threads: { reply: true },
  buttons: true,
  delivery: { idempotencyKey: true, idempotencyWindowMs: 86_400_000, silent: true },
  pacing: { account: [{ count: 2000, perMs: 1000 }] }
}

const Bot = Schema.Struct({ userId: Schema.String, displayName: Schema.String })
const Callback = Schema.Struct({ events: Schema.Array(Schema.Unknown) })
const Detail = Schema.Struct({ message: Schema.optional(Schema.String), property: Schema.optional(Schema.String) })
const readError = readAs(Schema.Struct({ message: Schema.String, details: Schema.optional(Schema.Array(Detail)) }))

const refusal: JsonApiOptions["refusal"] = (body, { status, headers }) => {
  if (status < 400) return undefined
  // https://developers.line.biz/en/docs/messaging-api/retrying-api-request/
  if (status === 409 && headers["x-line-accepted-request-id"]) return "accepted"
  if (status === 401) return { message: "the token was refused; set `token` to the channel access token" }
  const { message = "", details = [] } = readError(body) ?? {}
  if (status === 429 && /monthly limit/i.test(message)) {
    return { kind: "permission", message: "this month's quota of push messages is spent; raise the plan, then retry" }
  }
  if (status === 429) return { scope: "account" }
  if (status === 400 && /property, 'to',|^Failed to send messages/.test(message)) return { kind: "not_found" }
  return { message: [message, ...details.map((detail) => `${detail.property}: ${detail.message}`)].join("; ") }
}

/** A LINE Official Account. */
export const line: ChannelDefinition<typeof LineSettings.Encoded> = defineChannel({
  type: "line",
  about: {
    title: "LINE",
    example: { token: "$LINE_TOKEN", channelSecret: "$LINE_CHANNEL_SECRET" },
    testedAgainst: "a strict fake of the Messaging API, checked with LINE's own SDK"
  },
  config: LineSettings,
  make: (settings, { http, store, secrets }) => {
    const headers = { authorization: `Bearer ${Redacted.value(settings.token)}` }
    const api = jsonApi(http, { platform: "LINE", baseUrl: settings.apiRoot, headers, refusal })
    const tokens = tokenStore(secrets)
    const signatureOf = (body: Uint8Array) => hmacSha256(Redacted.value(settings.channelSecret), [body], "base64")
    return Effect.succeed(
      defineChannelMessageAdapter({
        capabilities,
        account: Effect.map(api(Bot, { method: "GET", path: "/v2/bot/info" }), (bot) => ({
          id: bot.userId,
          name: bot.displayName
        })),
        send: makeSend(api, tokens, store),
        render: { prepare: chooseRoute(tokens, settings.replyTokens) },
        receive: {
          ...pressesAndNotices,
          normalize: normalize(tokens, store),
          webhook: {
            verify: (request) =>
              Effect.succeed(safeEqual(request.headers["x-line-signature"], signatureOf(request.body))),
            handle: (request, inlet) =>
              Effect.flatMap(jsonBody(Callback, request), ({ events }) =>
                Effect.as(inlet.deliver(events), acknowledged)
              )
          },
          download: ({ ref = "" }, maxBytes) =>
            download(http, { url: settings.dataRoot + apiPath`/v2/bot/message/${ref}/content`, headers, maxBytes })
        },
        live: {
          typing: {
            lastsMs: 10_000,
            show: ({ kind, id }) =>
              kind === "direct"
                ? api(Schema.Unknown, { path: "/v2/bot/chat/loading/start", json: { chatId: id, loadingSeconds: 10 } })
                : Effect.void
          }
        }
      })
    )
  }
})

export default line
