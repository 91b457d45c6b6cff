import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type DeliveryFailureKind,
  type HttpService,
  jsonApi,
  readAs
} from "../../../channel-message.js"

const readError = readAs(
  Schema.Struct({ ok: Schema.Literal(false), error: Schema.String, needed: Schema.optional(Schema.String) })
)

// Slack's pages warn that after an internal error "some aspect of the operation" may have succeeded, so those, and
// any error that is not listed here, leave the outcome unknown.
const errorsByKind: ReadonlyArray<readonly [DeliveryFailureKind, RegExp]> = [
  ["rate_limit", /^(rate_?limited|message_limit_exceeded)$/],
  ["auth", /^(invalid_auth|not_authed|token_(revoked|expired)|account_inactive|not_allowed_token_type)$/],
  ["transient", /^(request_timeout|team_added_to_org|org_login_required)$/],
  ["not_found", /_not_found$|^file_deleted$/],
  ["permission", /^(missing_scope|not_in_channel|is_archived|no_permission|edit_window_closed|messages_tab_disabled)$/],
  ["permission", /^(restricted_action|cant_|cannot_)|access_denied$|_not_(allowed|granted|supported)$/],
  ["conflict", /streaming_state|^stopped_by_user$/],
  ["invalid_payload", /^(invalid_|missing_|too_many_|metadata_)|_too_long$|_conflict$|^no_text$/]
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
  result: Schema.Schema<A, I>
) => Effect.Effect<A, ChannelError>

/** The answer of a method that has nothing more to tell. */
export const Done = Schema.Struct({ ok: Schema.Literal(true) })

/** Whether a call failed with this error of Slack's. */
export const isSlackError =
  (code: string) =>
  (error: ChannelError): boolean =>
    error.message.includes(`: ${code}`)

export const slackApi = (http: HttpService, apiRoot: string, token: string): SlackApi => {
  const api = jsonApi(http, {
    platform: "Slack",
    baseUrl: apiRoot,
    headers: { authorization: `Bearer ${token}` },
    refusal: (body, { status }) => {
      const failure = status < 500 ? readError(body) : undefined
      if (failure === undefined) return undefined
      const { error, needed } = failure
      const mend = needed ? `Give the app the scope ${needed}, and install it again` : advice[error]
      return {
        kind: errorsByKind.find(([, codes]) => codes.test(error))?.[0],
        message: mend ? `${error}. ${mend}` : error
      }
    }
  })
  return (method, args, result) => {
    const body = new URLSearchParams()
    for (const [name, value] of Object.entries(args)) {
      if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value))
    }
    return api(result, { path: `/${method}`, body })
  }
}
