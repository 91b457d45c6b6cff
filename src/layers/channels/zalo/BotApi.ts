import type * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  type ChannelError,
  type HttpService,
  jsonApi,
  kindOfStatus,
  Optional,
  readAs
} from "../../../channel-message.js"
import type { ZaloSettings } from "./Settings.js"

/** Calls a method of the Bot API, whose failures may come inside a 200. */
export type BotApi = <A, I>(
  method: string,
  json: object,
  result: Schema.Schema<A, I>,
  timeoutMs?: number
) => Effect.Effect<A, ChannelError>

/** An answer with nothing to read. */
export const Done: Schema.Schema<{ readonly ok: true }> = Schema.Struct({ ok: Schema.Literal(true) })

const readFailure = readAs(
  Schema.Struct({
    ok: Schema.Literal(false),
    error_code: Optional.number,
    description: Optional.text
  })
)

const refusalFor = (method: string, body: unknown): ApiRefusal | "accepted" | undefined => {
  const failure = readFailure(body)
  if (failure === undefined) return undefined
  const { error_code: code = 500, description = "" } = failure
  const message = `error ${code} ${description}`.trim()
  // These only say that there is no update, or no webhook.
  if ((method === "getUpdates" && code === 408) || (method === "getWebhookInfo" && code === 404)) return "accepted"
  // In Zalo's table 403 is an internal error and 408 a timeout of its own, so neither proves that nothing was posted.
  if (code === 403 || code === 408) return { kind: "unknown", message }
  if (code === 401) return { kind: "auth", message: `${message}; copy \`token\` from Zalo Bot Creator again` }
  return { kind: kindOfStatus(code), message, scope: code === 429 ? "account" : undefined }
}

export const makeBotApi =
  (http: HttpService, { apiRoot, token }: ZaloSettings): BotApi =>
  (method, json, result, timeoutMs) =>
    jsonApi(http, {
      platform: "Zalo",
      baseUrl: `${apiRoot}/bot${Redacted.value(token)}`,
      refusal: (body) => refusalFor(method, body)
    })(result, { path: `/${method}`, json, timeoutMs })
