/** QQ's bot API, and what its codes mean. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  type ApiRefusal,
  apiPath,
  BaseUrl,
  cachedToken,
  type HttpService,
  type JsonApi,
  jsonApi,
  type MessageTarget,
  Optional,
  PlatformId,
  readAs,
  Secret,
  withDefault
} from "../../../channel-message.js"

export const QqSettings = Schema.Struct({
  appId: PlatformId,
  appSecret: Secret,
  /** Take events at `/webhooks/<channel>`, and open no socket. */
  webhook: withDefault(Schema.Boolean, false),
  /** Off by default, because QQ lets only some bots make their own buttons. */
  buttons: withDefault(Schema.Boolean, false),
  apiRoot: withDefault(BaseUrl, "https://api.bot.qq.com"),
  tokenRoot: withDefault(BaseUrl, "https://api.bot.qq.com")
})
export type QqSettings = typeof QqSettings.Type

/** A repeated `msg_seq`, and two ways of saying "held for review". Each means that QQ has the message. */
const alreadyTaken = [40054005, 304023, 304024]

const meanings: ReadonlyArray<readonly [codes: ReadonlyArray<number>, meaning: ApiRefusal]> = [
  [[11242, 11252, 304082, 304083, 40034004, 40054006], { kind: "transient" }],
  [[22009, 50002, 40034100], { kind: "rate_limit" }],
  [[11241, 11243, 11244], { kind: "auth" }],
  [[10004, 100007, 100016], { kind: "auth", message: "Check `appId` and `appSecret`" }],
  [[11298], { kind: "permission", message: "Add this machine's address to the bot's IP allowlist" }],
  [[11253, 11254, 40034101, 40054002, 40054003, 40054004, 40054013, 40054016, 40064004], { kind: "permission" }],
  [
    [40034102, 40034105],
    { kind: "permission", message: "This bot may only reply, and the time or the replies have run out" }
  ],
  [[304026, 306009], { kind: "not_found" }],
  [[304003, 304036, 40007, 50056, 40034011, 40034127, 40054007, 40054010], { kind: "invalid_payload" }],
  // The message that is being answered takes no more replies. 40034031 is not in QQ's table, but groups give it.
  [[304027, 304103, 40034005, 40034024, 40034031, 40034128], { kind: "conflict" }],
  [[50001, 50055002], { kind: "unknown" }]
]

const readStatus = readAs(Schema.Struct({ code: Optional.number, err_code: Optional.number, message: Optional.text }))

// QQ sends some plain refusals with a 500, so a code that is listed counts for more than the status.
const refusal = (body: unknown, { status }: { readonly status: number }): ApiRefusal | "accepted" | undefined => {
  const { code, err_code, message = "refused" } = readStatus(body) ?? {}
  const given = [err_code, code].flatMap((each) => each || [])
  const isAmong = (codes: ReadonlyArray<number>) => given.some((each) => codes.includes(each))
  if (given.length === 0) return undefined
  if (isAmong(alreadyTaken)) return "accepted"
  const meaning = meanings.find(([codes]) => isAmong(codes))?.[1]
  return {
    kind: status === 200 ? "invalid_payload" : undefined,
    ...meaning,
    message: [`${message} (${given[0]})`, meaning?.message].filter(Boolean).join(". ")
  }
}

/** Where a chat's endpoints are. */
export const chatPath = ({ kind, id }: MessageTarget): string =>
  apiPath`/v2/${kind === "direct" ? "users" : "groups"}/${id}`

const Issued = Schema.Struct({
  access_token: Schema.String,
  expires_in: Schema.Union(Schema.Number, Schema.NumberFromString)
})

export const makeApi = (
  http: HttpService,
  { appId, appSecret, apiRoot, tokenRoot }: QqSettings
): Effect.Effect<{ readonly token: AccessToken; readonly call: JsonApi }> => {
  const open = jsonApi(http, { platform: "QQ", baseUrl: tokenRoot, refusal })
  const json = { appId, clientSecret: Redacted.value(appSecret) }
  const issue = Effect.map(
    Effect.suspend(() => open(Issued, { path: "/app/getAppAccessToken", json })),
    ({ access_token, expires_in }) => ({ value: `QQBot ${access_token}`, expiresInMs: expires_in * 1000 })
  )
  const tokenHeaders = (authorization: string) => ({ authorization })
  return Effect.map(cachedToken(issue), (token) => ({
    token,
    call: jsonApi(http, { platform: "QQ", baseUrl: apiRoot, token, tokenHeaders, refusal })
  }))
}
