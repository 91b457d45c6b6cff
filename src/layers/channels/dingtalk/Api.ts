/** DingTalk's OpenAPI, and what its refusals mean. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  type ApiRefusal,
  BaseUrl,
  type ChannelError,
  cachedToken,
  type HttpService,
  type JsonApi,
  jsonApi,
  Optional,
  readAs,
  Secret,
  withDefault
} from "../../../channel-message.js"

export const DingTalkSettings = Schema.Struct({
  /** The app's Client ID, formerly its AppKey. */
  clientId: Schema.NonEmptyString,
  clientSecret: Secret,
  /** Only where the robot's code is not the Client ID. */
  robotCode: Schema.optional(Schema.NonEmptyString),
  apiRoot: withDefault(BaseUrl, "https://api.dingtalk.com"),
  /** The older API, which alone takes uploads. */
  mediaRoot: withDefault(BaseUrl, "https://oapi.dingtalk.com")
})
export type DingTalkSettings = typeof DingTalkSettings.Type

const meanings: ReadonlyArray<readonly [code: RegExp, meaning: ApiRefusal]> = [
  [/QpsLimit|^9000[256]$|^90018$/, { kind: "rate_limit", scope: "account", retryAfterMs: 1000 }],
  [/too\.?fast|^too\.many\./i, { kind: "rate_limit" }],
  [/ApiCountLimit/, { kind: "permission", message: "The organization's monthly allowance of API calls is used up" }],
  [/PermissionDenied/, { kind: "permission", message: "Grant the app the permission qyapi_robot_sendmsg" }],
  [/^invalidClientIdOrSecret$|^authFailed$/, { kind: "auth", message: "Check `clientId` and `clientSecret`" }],
  [/^InvalidAuthentication$|^40014$|^42001$/i, { kind: "auth" }],
  [/robotCode|^robot\./, { kind: "permission", message: "Publish the app's robot, and check `robotCode`" }],
  [/forbidden|notAllow/i, { kind: "permission" }],
  [/notExist|not\.found/, { kind: "not_found" }]
]

const readFailure = readAs(
  Schema.Struct({ code: Optional.text, message: Optional.text, errcode: Optional.number, errmsg: Optional.text })
)

const refusal = (body: unknown, { status }: { readonly status: number }): ApiRefusal | undefined => {
  const { errcode, errmsg, code = errcode ? String(errcode) : undefined, message = errmsg } = readFailure(body) ?? {}
  if (code === undefined || status >= 500) return undefined
  const meaning = meanings.find(([pattern]) => pattern.test(code))?.[1]
  // The older API fails inside a 200, and -1 is its "busy".
  const kind = errcode === undefined ? undefined : errcode === -1 ? "transient" : "invalid_payload"
  return { kind, ...meaning, message: [`${message} (${code})`, meaning?.message].filter(Boolean).join(". ") }
}

export interface DingTalkApi {
  readonly robotCode: string
  readonly token: AccessToken
  readonly call: JsonApi
  /** With no token. */
  readonly open: JsonApi
  readonly media: JsonApi
  /** Asks for a token, which shows that the credentials work. */
  readonly signIn: Effect.Effect<unknown, ChannelError>
}

const Issued = Schema.Struct({ accessToken: Schema.String, expireIn: Schema.Number })

export const makeApi = (http: HttpService, settings: DingTalkSettings): Effect.Effect<DingTalkApi> => {
  // Without `Accept`, some endpoints answer in XML.
  const base = { platform: "DingTalk", baseUrl: settings.apiRoot, headers: { accept: "application/json" }, refusal }
  const open = jsonApi(http, base)
  const json = { appKey: settings.clientId, appSecret: Redacted.value(settings.clientSecret) }
  const signIn = Effect.map(
    Effect.suspend(() => open(Issued, { path: "/v1.0/oauth2/accessToken", json })),
    ({ accessToken, expireIn }) => ({ value: accessToken, expiresInMs: expireIn * 1000 })
  )
  return Effect.map(cachedToken(signIn), (token) => ({
    robotCode: settings.robotCode ?? settings.clientId,
    token,
    open,
    signIn,
    call: jsonApi(http, { ...base, token, tokenHeaders: (value) => ({ "x-acs-dingtalk-access-token": value }) }),
    media: jsonApi(http, { ...base, baseUrl: settings.mediaRoot })
  }))
}
