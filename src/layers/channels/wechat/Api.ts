/** The iLink bot API, which reports failures inside a 200. */
import { randomInt } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  type ApiRequest,
  BaseUrl,
  type ChannelError,
  type HttpService,
  jsonApi,
  Optional,
  PlatformId,
  readAs,
  withDefault
} from "../../../channel-message.js"

export const WeChatSettings = Schema.Struct({
  /** The number that the phone shows, if WeChat asks for one during the login. */
  verifyCode: Schema.optional(PlatformId),
  /** Where the login starts. WeChat then names the host to use. */
  apiRoot: withDefault(BaseUrl, "https://ilinkai.weixin.qq.com"),
  mediaRoot: withDefault(BaseUrl, "https://novac2c.cdn.weixin.qq.com/c2c")
})
export type WeChatSettings = typeof WeChatSettings.Type

const stringOrLongInteger = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])\d{16,}(?![\d.eE])/g

/** Ids are 64-bit JSON numbers, which `JSON.parse` would round. */
const quoteLongIntegers = (json: string): string =>
  json.replace(stringOrLongInteger, (token) => (token.startsWith('"') ? token : `"${token}"`))

const readStatus = readAs(Schema.Struct({ ret: Optional.number, errcode: Optional.number, errmsg: Optional.text }))

const meanings: Readonly<Record<number, ApiRefusal>> = {
  [-14]: { kind: "auth", message: "the login has expired" },
  [-2]: {
    kind: "rate_limit",
    retryAfterMs: 15_000,
    message: "too many messages, or the person has to write again first"
  },
  // An internal error says nothing of what was done.
  [-1]: { kind: "unknown" }
}

const refusal = (body: unknown, { status }: { readonly status: number }): ApiRefusal | undefined => {
  const { ret, errcode, errmsg = "refused" } = readStatus(body) ?? {}
  const failure = errcode || ret
  if (!failure || status >= 500) return undefined
  const { kind = "invalid_payload", message = errmsg, retryAfterMs } = meanings[failure] ?? {}
  return { kind, retryAfterMs, message: `${message} (${failure})` }
}

/** The release of Tencent's client whose protocol this speaks, as text and as 0x00MMNNPP. */
export const protocolVersion = "2.4.9"
const clientVersion = String(0x020409)

/** One call to the host `root`, with a bot's token once there is one. */
export type ILink = <A, I>(
  result: Schema.Schema<A, I>,
  at: { readonly root: string; readonly token?: string },
  request: ApiRequest
) => Effect.Effect<A, ChannelError>

export const makeILink = (http: HttpService): ILink => {
  const lossless: HttpService = {
    ...http,
    request: (request) =>
      Effect.map(http.request(request), (response) => ({ ...response, text: () => quoteLongIntegers(response.text()) }))
  }
  return (result, { root, token }, request) => {
    const headers = {
      "ilink-app-id": "bot",
      "ilink-app-clientversion": clientVersion,
      authorizationtype: "ilink_bot_token",
      "x-wechat-uin": btoa(String(randomInt(2 ** 32))),
      ...(token && { authorization: `Bearer ${token}` })
    }
    return jsonApi(lossless, { platform: "WeChat", baseUrl: `${root}/ilink/bot/`, headers, refusal })(result, request)
  }
}
