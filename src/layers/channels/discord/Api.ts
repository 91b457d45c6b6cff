import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  type ChannelError,
  type HttpService,
  type JsonApi,
  jsonApi,
  Optional,
  readAs
} from "../../../channel-message.js"

const readError = readAs(
  Schema.Struct({
    code: Optional.number,
    message: Schema.String,
    retry_after: Optional.number,
    global: Optional.flag
  })
)

// The JSON error codes whose status misleads: https://discord.com/developers/docs/topics/opcodes-and-status-codes
const refusals: Readonly<Record<number, ApiRefusal>> = {
  10014: { kind: "invalid_payload" },
  20016: { kind: "rate_limit" },
  20028: { kind: "rate_limit" },
  30046: { kind: "rate_limit" },
  40001: { kind: "auth" },
  50007: { kind: "permission" },
  50014: { kind: "auth" },
  50083: { kind: "permission" },
  50278: { kind: "permission" },
  160002: { kind: "permission" },
  160005: { kind: "permission" },
  200000: { kind: "permission" },
  200001: { kind: "permission" }
}

export const unknownChannel = 10003
export const unknownMessage = 10008

/** Whether a call failed with one of these codes of Discord's. */
export const hasCode =
  (...codes: ReadonlyArray<number>) =>
  ({ message }: ChannelError): boolean =>
    codes.some((code) => message.endsWith(`(${code})`))

const badToken = "the token is wrong. Copy a new one from the Bot page of the Developer Portal"

/** A caller for Discord's REST API. */
export const discordApi = (http: HttpService, apiRoot: string, token: string): JsonApi =>
  jsonApi(http, {
    platform: "Discord",
    baseUrl: `${apiRoot}/v10`,
    headers: {
      authorization: `Bot ${token}`,
      "user-agent": "DiscordBot (https://www.npmjs.com/package/postrider, 0.1)"
    },
    refusal: (body, { status }) => {
      if (status === 401) return { message: badToken }
      const error = status >= 400 ? readError(body) : undefined
      // A 429 that is not Discord's own JSON is Cloudflare's ban of this whole address.
      if (error === undefined) return status === 429 ? { scope: "account" } : undefined
      const { code = 0, message, retry_after, global } = error
      return {
        message: `${message} (${code})`,
        retryAfterMs: retry_after && Math.ceil(retry_after * 1000),
        scope: global ? "account" : undefined,
        ...refusals[code]
      }
    }
  })
