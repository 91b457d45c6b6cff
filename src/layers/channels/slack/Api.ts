import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  type ChannelError,
  type DeliveryFailureKind,
  type HttpService,
  jsonApi,
  Optional,
  readAs
} from "../../../channel-message.js"

const readError = readAs(Schema.Struct({ ok: Schema.Literal(false), error: Schema.String, needed: Optional.text }))

// An error proves that nothing was done, except the first row's: Slack's pages warn that after those "some aspect of
// the operation" may have succeeded. One that is not listed is taken to be about the content.
const errorsByKind: ReadonlyArray<readonly [DeliveryFailureKind, RegExp]> = [
  ["unknown", /^(internal_error|fatal_error|service_unavailable|unknown_error)$/],
  ["rate_limit", /^(rate_?limited|message_limit_exceeded)$/],
  ["auth", /^(invalid_auth|not_authed|token_(revoked|expired)|account_inactive|not_allowed_token_type|accesslimited)$/],
  ["transient", /^(request_timeout|team_added_to_org|org_login_required)$/],
  ["not_found", /_not_found$|^file_deleted$/],
  ["permission", /^(missing_scope|not_in_channel|is_archived|is_inactive|no_permission|edit_window_closed)$/],
  ["permission", /^(restricted_action|cant_|cannot_)|_(denied|disabled|blocked|restricted)$/],
  ["permission", /(^|_)not_(allowed|granted|supported|authorized)$|^(block_mismatch|storage_limit_reached)$/],
  ["conflict", /streaming_state|^stopped_by_user$/]
]

const advice: Readonly<Record<string, string>> = {
  invalid_auth: "Check `botToken` (xoxb-…) and `appToken` (xapp-…)",
  not_allowed_token_type: "`botToken` must start with xoxb-, and `appToken` with xapp-",
  token_revoked: "Install the app again, and copy its new token",
  not_in_channel: "Invite the bot to the channel",
  messages_tab_disabled: "Turn on the Messages tab under App Home"
}

/** Calls a Web API method. Arguments go as a form, which every method takes; objects in it go as JSON. */
export type SlackApi = <A, I>(
  method: string,
  args: Readonly<Record<string, unknown>>,
  result: Schema.Schema<A, I>,
  timeoutMs?: number
) => Effect.Effect<A, ChannelError>

/** The answer of a method that has nothing more to tell. */
export const Done = Schema.Struct({ ok: Schema.Literal(true) })

/** Whether a call failed with one of these errors of Slack's. */
export const isSlackError =
  (...codes: ReadonlyArray<string>) =>
  (error: ChannelError): boolean =>
    codes.some((code) => error.message.includes(`: ${code}`))

/** A token that stays the same. */
export const fixedToken = (value: Redacted.Redacted): AccessToken => ({
  get: Effect.succeed(Redacted.value(value)),
  use: (call) => call(Redacted.value(value))
})

/** The methods of OAuth take no token. */
export const slackApi = (http: HttpService, apiRoot: string, token?: AccessToken): SlackApi => {
  const api = jsonApi(http, {
    platform: "Slack",
    baseUrl: apiRoot,
    token,
    refusal: (body, { status }) => {
      const failure = status < 500 ? readError(body) : undefined
      if (failure === undefined) return undefined
      const { error, needed } = failure
      const mend = needed ? `Give the app the scope ${needed}, and install it again` : advice[error]
      return {
        kind: errorsByKind.find(([, codes]) => codes.test(error))?.[0] ?? "invalid_payload",
        message: mend ? `${error}. ${mend}` : error
      }
    }
  })
  return (method, args, result, timeoutMs) => {
    const body = new URLSearchParams()
    for (const [name, value] of Object.entries(args)) {
      if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value))
    }
    return api(result, { path: `/${method}`, body, timeoutMs })
  }
}
