/** Feishu's open API, and what its codes mean. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  type ApiRefusal,
  BaseUrl,
  cachedToken,
  type HttpResponse,
  type HttpService,
  type JsonApi,
  jsonApi,
  Optional,
  readAs,
  Secret,
  withDefault
} from "../../../channel-message.js"

export const FeishuSettings = Schema.Struct({
  appId: Schema.NonEmptyString,
  appSecret: Secret,
  /** `https://open.larksuite.com` for Lark. */
  apiRoot: withDefault(BaseUrl, "https://open.feishu.cn"),
  /** Replaces the socket. The key both encrypts and signs events. */
  webhook: Schema.optional(Schema.Struct({ encryptKey: Secret }))
})
export type FeishuSettings = typeof FeishuSettings.Type

const meanings: ReadonlyArray<readonly [codes: ReadonlyArray<number>, meaning: ApiRefusal]> = [
  [[99991400], { kind: "rate_limit", scope: "account" }],
  [[230020], { kind: "rate_limit" }],
  [[99991661, 99991663, 99991664, 99991671], { kind: "auth" }],
  [[514, 10003, 10014], { kind: "auth", message: "Check `appId` and `appSecret`, and for Lark, `apiRoot`" }],
  [[11205, 230006], { kind: "permission", message: "Turn on the app's bot, and publish a version" }],
  [[403, 99991672, 230002, 230013, 230027, 230035, 230053], { kind: "permission" }],
  [[230011, 230110, 231003, 232009], { kind: "not_found" }],
  [[230009, 230031, 200850, 300309, 300317], { kind: "conflict" }],
  [[1000040350], { kind: "transient", message: "The app has too many sockets open" }],
  // Internal errors, and "the message is being sent", which a repeat of its `uuid` can meet.
  [[1, 2200, 230049, 1000040343], { kind: "unknown" }]
]

const readStatus = readAs(Schema.Struct({ code: Schema.Number, msg: Optional.text }))

const refusal = (body: unknown, { status, headers }: HttpResponse): ApiRefusal | undefined => {
  const { code, msg } = readStatus(body) ?? {}
  if (!code || status >= 500) return undefined
  const meaning = meanings.find(([codes]) => codes.includes(code))?.[1]
  return {
    kind: status === 200 ? "invalid_payload" : undefined,
    ...meaning,
    message: [`${msg} (${code})`, meaning?.message].filter(Boolean).join(". "),
    retryAfterMs: Number(headers["x-ogw-ratelimit-reset"]) * 1000 || undefined
  }
}

export interface FeishuApi {
  readonly token: AccessToken
  /** Paths start after `/open-apis`. */
  readonly call: JsonApi
  /** With no token, and from the root. */
  readonly open: JsonApi
}

const Issued = Schema.Struct({ tenant_access_token: Schema.String, expire: Schema.Number })

export const makeApi = (http: HttpService, { appId, appSecret, apiRoot }: FeishuSettings): Effect.Effect<FeishuApi> => {
  const open = jsonApi(http, { platform: "Feishu", baseUrl: apiRoot, refusal })
  const json = { app_id: appId, app_secret: Redacted.value(appSecret) }
  const issue = Effect.map(
    Effect.suspend(() => open(Issued, { path: "/open-apis/auth/v3/tenant_access_token/internal", json })),
    ({ tenant_access_token: value, expire }) => ({ value, expiresInMs: expire * 1000 })
  )
  return Effect.map(cachedToken(issue), (token) => ({
    token,
    open,
    call: jsonApi(http, { platform: "Feishu", baseUrl: `${apiRoot}/open-apis`, token, refusal })
  }))
}
