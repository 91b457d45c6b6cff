/** `SYNO.Chat.External`, which reports every failure inside a 200. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  ChannelError,
  type ChannelHost,
  jsonApi,
  type MessageButton,
  type MessageSendAdapter,
  Optional,
  PlatformId,
  readAs
} from "../../../channel-message.js"
import { type SynologyChatSettings, webhooksOf } from "./Settings.js"

type Method = "chatbot" | "incoming" | "user_list"

const readFailure = readAs(
  Schema.Struct({
    success: Schema.Literal(false),
    error: Optional.struct({ code: Schema.Number, errors: Optional.anything })
  })
)
const Accepted = Schema.Struct({ success: Schema.Literal(true), data: Optional.anything })
const readPosts = readAs(
  Schema.Struct({ succ: Schema.Struct({ user_id_post_map: Schema.Record({ key: Schema.String, value: PlatformId }) }) })
)

const refusalFor = (method: Method, body: unknown): ApiRefusal | undefined => {
  const failure = readFailure(body)
  if (failure === undefined) return undefined
  const { code = 100, errors } = failure.error ?? {}
  const message = `error ${code}${Predicate.isString(errors) ? `, ${errors}` : ""}`
  switch (code) {
    case 100:
      return { kind: "unknown", message }
    case 102:
      return { kind: "transient", scope: "account", message: `${message}; is the Chat Server package running?` }
    case 105:
    case 404:
      // One channel's dead webhook must not hold up the account.
      return method === "incoming"
        ? { kind: "permission", message: `${message}; check this channel's \`incoming\` token` }
        : { kind: "auth", message: `${message}; check \`token\`, and that the bot is enabled` }
    case 411:
      return { kind: "rate_limit", scope: "account", retryAfterMs: 1500, message }
    default:
      return { kind: "invalid_payload", message }
  }
}

const colours = { primary: "green", danger: "red" }

const attachmentsOf = (buttons: ReadonlyArray<MessageButton> | undefined) =>
  buttons && [
    {
      callback_id: "postrider",
      text: "",
      actions: buttons.map(({ label, command, style }, index) => ({
        type: "button",
        name: String(index),
        text: label,
        value: command,
        style: style ? colours[style] : "grey"
      }))
    }
  ]

const hasFailures = (data: unknown): boolean =>
  Predicate.hasProperty(data, "fail") && !!data.fail && Object.keys(data.fail).length > 0

export interface Outbound extends MessageSendAdapter {
  /** The bot's list of its users, as Chat gives it. */
  readonly userList: Effect.Effect<unknown, ChannelError>
}

export const makeOutbound = ({ http, linkTo }: ChannelHost, settings: SynologyChatSettings): Outbound => {
  const call = (method: Method, token: Redacted.Redacted, payload?: object) =>
    jsonApi(http, { platform: "Synology Chat", baseUrl: settings.url, refusal: (body) => refusalFor(method, body) })(
      Accepted,
      {
        method: payload ? "POST" : "GET",
        path: "/webapi/entry.cgi",
        query: { api: "SYNO.Chat.External", method, version: 2, token: JSON.stringify(Redacted.value(token)) },
        body: payload && new URLSearchParams({ payload: JSON.stringify(payload) }),
        ca: settings.ca
      }
    )
  const notFound = (message: string) => new ChannelError({ kind: "not_found", message })

  return {
    userList: Effect.map(call("user_list", settings.token), ({ data }) => data),
    send: Effect.fnUntraced(function* (ctx, { payload: { text, buttons, attachments } }) {
      const { target } = ctx.message
      const file = attachments?.[0]
      const content =
        file && settings.webhookUrl ? { file_url: yield* linkTo(ctx, file, settings.webhookUrl) } : { text }
      if (target.kind !== "direct") {
        const incoming = webhooksOf(settings, target.id)?.incoming
        if (incoming) return yield* Effect.as(call("incoming", incoming, content), {})
        return yield* new ChannelError({
          kind: "permission",
          message: `Channel ${target.id} is not under \`webhooks\``
        })
      }
      if (!/^\d+$/.test(target.id)) return yield* notFound("A Synology Chat user is addressed by number, not by name")
      const payload = { ...content, user_ids: [Number(target.id)], attachments: attachmentsOf(buttons) }
      const { data } = yield* call("chatbot", settings.token, payload)
      const platformMessageId = readPosts(data)?.succ.user_id_post_map[target.id]
      if (platformMessageId !== undefined || !hasFailures(data)) return { platformMessageId }
      return yield* notFound(
        `Synology Chat could not post to user ${target.id}. Is that their number in the bot's own chat?`
      )
    })
  }
}
