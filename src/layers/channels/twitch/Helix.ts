/** Twitch's HTTP side: the user token, and Helix. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type Account,
  type ApiRefusal,
  ChannelError,
  type ChannelHost,
  cachedToken,
  type HttpResponse,
  type JsonApi,
  jsonApi,
  Optional,
  postsNothing,
  remembered
} from "../../../channel-message.js"
import type { TwitchSettings } from "./Settings.js"

const Grant = Schema.Struct({
  access_token: Schema.String,
  refresh_token: Schema.String,
  expires_in: Optional.number
})
const Validation = Schema.Struct({
  user_id: Schema.String,
  login: Schema.String,
  scopes: Optional.list(Schema.String)
})
const Users = Schema.Struct({ data: Schema.Array(Schema.Struct({ id: Schema.String })) })

const neededScopes = ["user:read:chat", "user:write:chat"]

/** Chat counts messages over this long. */
export const chatWindowMs = 30_000

/** A 429 is Helix's own if its bucket is empty. Otherwise it is one chat's, whose window the headers do not give. */
const rateLimit = ({ status, headers }: HttpResponse): ApiRefusal | undefined => {
  if (status !== 429) return undefined
  if (headers["ratelimit-remaining"] !== "0") return { retryAfterMs: chatWindowMs }
  const waitMs = Number(headers["ratelimit-reset"]) * 1000 - Date.parse(headers.date ?? "")
  return { scope: "account", retryAfterMs: Number.isNaN(waitMs) ? chatWindowMs : Math.max(1000, waitMs) }
}

export interface Helix {
  readonly api: JsonApi
  /** Asks whom the token belongs to, and checks its scopes. */
  readonly validate: Effect.Effect<Account, ChannelError>
  /** The bot's user id, asked for once. */
  readonly selfId: Effect.Effect<string, ChannelError>
  /** The id of a channel that is given by its login or its id. */
  readonly channelId: (channel: string) => Effect.Effect<string, ChannelError>
}

export const makeHelix = (settings: TwitchSettings, { http, secrets }: ChannelHost): Effect.Effect<Helix> =>
  Effect.gen(function* () {
    const configured = Redacted.value(settings.refreshToken)
    // Twitch may replace a refresh token. Its successor is kept under its name, so a newly configured one wins.
    const successor = `refresh:${createHash("sha256").update(configured).digest("hex").slice(0, 16)}`
    const oauth = { platform: "Twitch", baseUrl: settings.authRoot }
    const grant = jsonApi(http, {
      ...oauth,
      refusal: (_, { status }) => {
        if (status === 400) return { message: "it refuses `refreshToken` or `clientId`; authorize the bot again" }
        return status === 403 ? { message: "it refuses `clientSecret`" } : undefined
      }
    })

    const token = yield* cachedToken(
      Effect.gen(function* () {
        const body = new URLSearchParams({
          grant_type: "refresh_token",
          refresh_token: (yield* secrets.get(successor)) ?? configured,
          client_id: settings.clientId,
          client_secret: Redacted.value(settings.clientSecret)
        })
        const { access_token, refresh_token, expires_in } = yield* grant(Grant, { path: "/token", body })
        yield* secrets.set(successor, refresh_token, Number.POSITIVE_INFINITY)
        return { value: access_token, expiresInMs: expires_in ? expires_in * 1000 : undefined }
      })
    )

    const api = jsonApi(http, {
      platform: "Twitch",
      baseUrl: settings.apiRoot,
      headers: { "client-id": settings.clientId },
      token,
      refusal: (_, response) => rateLimit(response)
    })
    const introspect = jsonApi(http, {
      ...oauth,
      token,
      tokenHeaders: (value) => ({ authorization: `OAuth ${value}` })
    })

    const validate = Effect.gen(function* () {
      const { user_id, login, scopes } = yield* postsNothing(
        introspect(Validation, { method: "GET", path: "/validate" })
      )
      const missing = neededScopes.filter((scope) => !scopes?.includes(scope))
      if (missing.length > 0) {
        const message = `The Twitch token lacks ${missing.join(" and ")}; authorize the bot again with both chat scopes`
        return yield* new ChannelError({ kind: "auth", message })
      }
      return { id: user_id, name: login }
    })
    const self = remembered(validate)

    return {
      api,
      validate: self.fresh,
      selfId: Effect.map(self.known, ({ id }) => id),
      channelId: Effect.fnUntraced(function* (channel) {
        if (/^\d+$/.test(channel)) return channel
        const { data } = yield* postsNothing(api(Users, { method: "GET", path: "/users", query: { login: channel } }))
        return (
          data[0]?.id ?? (yield* new ChannelError({ kind: "not_found", message: `Twitch has no channel ${channel}` }))
        )
      })
    }
  })
