/** The bot's signed calls, and the calls that need no signature. */
import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  apiPath,
  ChannelError,
  type HttpResponse,
  type HttpService,
  hmacSha256,
  type JsonApiOptions,
  jsonApi,
  type MessageSendAdapter,
  Optional,
  replyIfPossible
} from "../../../channel-message.js"
import type { NextcloudTalkSettings } from "./Settings.js"

export const talkRoot = "/ocs/v2.php/apps/spreed/api/v1"

const ocsHeaders = { "ocs-apirequest": "true", accept: "application/json" }

/** The headers of a call that is made as the `login`, or as nobody. */
export const readerHeaders = ({ login }: NextcloudTalkSettings): Readonly<Record<string, string>> => {
  if (login === undefined) return ocsHeaders
  const credentials = Buffer.from(`${login.user}:${Redacted.value(login.appPassword)}`).toString("base64")
  return { ...ocsHeaders, authorization: `Basic ${credentials}` }
}

const outage = ({ status, headers }: HttpResponse): ApiRefusal | undefined => {
  if (status === 429)
    return { scope: "account", retryAfterMs: 60_000, message: "too many refused requests came from here" }
  if (status !== 503 || !headers["x-nextcloud-maintenance-mode"]) return undefined
  return { kind: "transient", scope: "account", message: "it is in maintenance mode" }
}

// A wrong secret and a conversation without the bot get the same 401. As `auth`, one room would hold up all the others.
const notTheBot: ApiRefusal = {
  kind: "permission",
  message: "the bot is not enabled in this conversation (occ talk:bot:setup), or `secret` is wrong"
}

/** What the bot does in its own name. Talk gives no id for a message. */
export const makeSend = (http: HttpService, { url, secret, ca }: NextcloudTalkSettings): MessageSendAdapter => {
  const caller = (refusal: JsonApiOptions["refusal"]) =>
    jsonApi(http, {
      platform: "Nextcloud",
      baseUrl: url + talkRoot,
      headers: ocsHeaders,
      refusal: (body, response) =>
        response.status === 401 ? notTheBot : (refusal?.(body, response) ?? outage(response))
    })
  // A login page or a proxy's own page comes as a 200.
  const posting = caller((_, { status }) =>
    status === 200 ? { kind: "permission", message: "`url` does not lead to Talk" } : undefined
  )
  const reacting = caller(undefined)
  // Talk answers 404 for a reaction that is not there.
  const unreacting = caller((_, { status }) => (status === 404 ? "accepted" : undefined))

  /** Unlike a webhook's, this signature covers the text and not the body. */
  const signed = (text: string) => {
    const random = randomBytes(32).toString("hex")
    const signature = hmacSha256(Redacted.value(secret), [random, text])
    return { headers: { "x-nextcloud-talk-bot-random": random, "x-nextcloud-talk-bot-signature": signature }, ca }
  }

  return {
    send: ({ message, replyToId, idempotencyKey }, { payload }) =>
      // A reply lands in the thread of the message that it answers, on every version that has threads.
      replyIfPossible(replyToId ?? message.target.threadId, (replyTo) =>
        posting(Schema.Unknown, {
          path: apiPath`/bot/${message.target.id}/message`,
          json: {
            message: payload.text,
            referenceId: idempotencyKey,
            replyTo: replyTo === undefined ? undefined : Number(replyTo),
            silent: message.silent
          },
          ...signed(payload.text)
        }).pipe(Effect.as({ replyToId: replyTo, threadId: replyTo && message.target.threadId }))
      ),
    react: ({ target, messageId, emoji: reaction, remove }) => {
      const request = { path: apiPath`/bot/${target.id}/reaction/${messageId}`, ...signed(reaction) }
      return remove
        ? unreacting(Schema.Void, { ...request, method: "DELETE", query: { reaction } })
        : reacting(Schema.Void, { ...request, json: { reaction } })
    }
  }
}

const Capabilities = Schema.Struct({
  ocs: Schema.Struct({
    data: Schema.Struct({
      capabilities: Schema.Struct({
        spreed: Optional.struct({ features: Schema.Array(Schema.String) })
      })
    })
  })
})

/** Checks the server and the login. The secret cannot be checked: every signed call posts something. */
export const probe = (http: HttpService, settings: NextcloudTalkSettings): Effect.Effect<void, ChannelError> => {
  const api = jsonApi(http, {
    platform: "Nextcloud",
    baseUrl: settings.url,
    headers: readerHeaders(settings),
    refusal: (_, response) => {
      if (response.status === 401) return { message: "check `login.user` and `login.appPassword`" }
      return response.status === 404 ? { message: "`url` does not lead to a Nextcloud" } : outage(response)
    }
  })
  return Effect.flatMap(
    api(Capabilities, { method: "GET", path: "/ocs/v2.php/cloud/capabilities", ca: settings.ca }),
    ({ ocs }) =>
      ocs.data.capabilities.spreed?.features.includes("bots-v1")
        ? Effect.void
        : new ChannelError({ kind: "permission", message: "This Nextcloud needs Talk 17.1 or later, enabled for all" })
  )
}
