/** The Messaging API, and what its refusals mean. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  BaseUrl,
  ChannelError,
  download,
  type HttpService,
  type JsonApi,
  type JsonApiOptions,
  jsonApi,
  Optional,
  orIfMissing,
  postsNothing,
  readAs,
  Secret,
  type SetupFinding,
  withDefault
} from "../../../channel-message.js"

export const LineSettings = Schema.Struct({
  /** The channel access token. */
  token: Secret,
  channelSecret: Secret,
  /** Answer with the free reply token while it lasts. With this off, every message is a push with a retry key. */
  replyTokens: withDefault(Schema.Boolean, true),
  /** The public address of `/webhooks/<channel>`, below which files are served. LINE's console has the default. */
  webhookUrl: Schema.optional(BaseUrl),
  apiRoot: withDefault(BaseUrl, "https://api.line.me"),
  dataRoot: withDefault(BaseUrl, "https://api-data.line.me")
})
export type LineSettings = typeof LineSettings.Type

const Detail = Schema.Struct({ message: Optional.text, property: Optional.text })
const readError = readAs(Schema.Struct({ message: Schema.String, details: Optional.list(Detail) }))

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

const Endpoint = Schema.Struct({ endpoint: BaseUrl, active: Schema.Boolean })
const Preparation = Schema.Struct({ status: Schema.String })
/** Together these stay within the time that the core gives one call. */
const [preparationChecks, checkEvery] = [30, "2 seconds"] as const

const noWebhook: SetupFinding = {
  result: "failed",
  detail: "LINE has no webhook URL for this channel, so no message arrives.",
  mend: "In the LINE Developers Console, set it to the public address of /webhooks/<channel>."
}
const webhookIsOff: SetupFinding = {
  result: "failed",
  detail: "The channel's webhook is switched off, so no message arrives.",
  mend: 'In the LINE Developers Console, turn on "Use webhook".'
}

export interface LineApi {
  readonly call: JsonApi
  /** Where LINE's servers and its users' phones reach this channel. */
  readonly webhookUrl: Effect.Effect<string, ChannelError>
  readonly checkSetup: Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError>
  /** The file of a person's message. */
  readonly content: (messageId: string, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
}

export const makeApi = (http: HttpService, settings: LineSettings): LineApi => {
  const headers = { authorization: `Bearer ${Redacted.value(settings.token)}` }
  const call = jsonApi(http, { platform: "LINE", baseUrl: settings.apiRoot, headers, refusal })
  const data = jsonApi(http, { platform: "LINE", baseUrl: settings.dataRoot, headers, refusal })

  const registered = postsNothing(call(Endpoint, { method: "GET", path: "/v2/bot/channel/webhook/endpoint" }))
  const checkSetup = orIfMissing(
    Effect.map(registered, ({ active }) => (active ? [] : [webhookIsOff])),
    [noWebhook]
  )
  const registeredUrl = registered.pipe(
    Effect.map(({ endpoint }) => endpoint),
    Effect.catchIf(
      ({ kind }) => kind === "not_found",
      () => new ChannelError({ kind: "invalid_payload", message: "LINE fetches files, and has no webhook URL to use" })
    )
  )

  /** While LINE prepares a long video or recording, it answers 202 and gives no file. */
  const content: LineApi["content"] = Effect.fnUntraced(function* (messageId, maxBytes) {
    const path = apiPath`/v2/bot/message/${messageId}/content`
    const fetch = download(http, { url: settings.dataRoot + path, headers, maxBytes })
    const first = yield* Effect.either(fetch)
    if (first._tag === "Right" || first.left.kind !== "conflict") return yield* first
    for (let checks = 0; checks < preparationChecks; checks++) {
      const { status } = yield* data(Preparation, { method: "GET", path: `${path}/transcoding` })
      if (status === "succeeded") return yield* fetch
      if (status === "failed") return yield* new ChannelError({ kind: "not_found", message: "LINE lost the file" })
      yield* Effect.sleep(checkEvery)
    }
    return yield* new ChannelError({ kind: "transient", message: "LINE is still preparing the file" })
  })

  return {
    call,
    webhookUrl: settings.webhookUrl ? Effect.succeed(settings.webhookUrl) : registeredUrl,
    checkSetup,
    content
  }
}
