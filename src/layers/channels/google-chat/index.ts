/** Google Chat, as a Chat app or a Workspace add-on with an HTTP endpoint. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelDefinition,
  ConfigError,
  cachedToken,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  defusePings,
  download,
  jsonApi,
  jsonBody,
  jsonResponse,
  type MessageCapabilities,
  oauthGrant,
  reachingUsers,
  signJwt
} from "../../../channel-message.js"
import { addOnAdvice, explainRefusal, makeVerify } from "./Audiences.js"
import { ChatEvent, messageOf } from "./Inbound.js"
import { findDirectChat, makeSend } from "./Outbound.js"
import { GoogleChatSettings, keyLinesOf, serviceAccountOf } from "./Settings.js"

const capabilities: MessageCapabilities = {
  // A whole message may take 32,000 bytes, which this leaves room for however its JSON is escaped.
  text: { maxLength: 4096 },
  // Only a signed-in user may upload, so an app shows pictures by their address.
  attachments: { upload: false, remoteUrl: true, imagesOnly: true, maxCaptionLength: 4096 },
  threads: { reply: false, nativeThread: true },
  buttons: true,
  events: { botRemoved: true },
  // Google gives the words of a quoted message, and none of its files.
  reads: ["quote", "forward", "linkCard", "unreadable"],
  live: { edit: true, delete: true, progress: true, throttleMs: 2000 },
  delivery: { idempotencyKey: true, receiptRequired: true },
  // https://developers.google.com/workspace/chat/limits
  pacing: { chat: [{ count: 5, perMs: 5000 }], account: [{ count: 3000, perMs: 60_000 }] }
}

const scope = "https://www.googleapis.com/auth/chat.bot"
const advice = "check that `credentials` holds a key that has not been deleted, and that this machine's clock is right"

/** A Google Chat app. */
export const googleChat: ChannelDefinition<typeof GoogleChatSettings.Encoded> = defineChannel({
  type: "google-chat",
  about: {
    title: "Google Chat",
    example: {
      credentials: "$GOOGLE_CHAT_CREDENTIALS",
      projectNumber: "$GOOGLE_CHAT_PROJECT_NUMBER",
      endpointUrl: "https://bot.example.org/webhooks/google-chat"
    },
    testedAgainst: "a strict fake of the Chat API, checked with Google's own client and token verifier"
  },
  config: GoogleChatSettings,
  innerSecrets: keyLinesOf,
  make: Effect.fnUntraced(function* (settings, host) {
    const { http, name } = host
    const { apiRoot, tokenUrl, endpointUrl } = settings
    const account = serviceAccountOf(Redacted.value(settings.credentials))
    if (account === undefined) {
      const hint = 'Expected the text of a service account\'s JSON key, as from export NAME="$(cat key.json)"'
      return yield* new ConfigError({ message: `channels.${name}.credentials: ${hint}` })
    }
    if (settings.projectNumber === undefined && endpointUrl === undefined) {
      const hint = "Expected projectNumber or endpointUrl, whichever is the Chat app's Authentication Audience"
      return yield* new ConfigError({ message: `channels.${name}: ${hint}` })
    }

    const grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer"
    const token = yield* cachedToken(
      Effect.flatMap(signJwt(account.key, { iss: account.email, scope, aud: tokenUrl }), (assertion) =>
        oauthGrant(http, { platform: "Google", url: tokenUrl, advice }, { grant_type, assertion })
      )
    )
    const api = jsonApi(http, { platform: "Google Chat", baseUrl: apiRoot, token })

    return defineChannelMessageAdapter<ChatEvent>({
      capabilities,
      // No call tells an app its own user id, so its service account stands for it.
      account: Effect.as(api(Schema.Object, { method: "GET", path: "/v1/spaces", query: { pageSize: 1 } }), {
        id: account.email
      }),
      // No call tells whether the app is an add-on.
      checkSetup: Effect.succeed(
        settings.projectNumber === undefined || endpointUrl === undefined
          ? [{ result: "warning", detail: "If the app is an add-on, every message will be refused", mend: addOnAdvice }]
          : []
      ),
      send: reachingUsers(host, findDirectChat(api), makeSend(api, endpointUrl ?? "command"), {
        isUserId: (id) => id.startsWith("users/")
      }),
      render: {
        dialect: defusePings(Dialects.starredWithLinks, host.settings.allowMassMentions ? [] : [/<users\/all/])
      },
      receive: {
        normalize: (event) => Effect.sync(() => messageOf(event)),
        webhook: {
          verify: yield* makeVerify(http, settings),
          explainRefusal,
          handle: (request, inlet) =>
            Effect.flatMap(jsonBody(ChatEvent, request), (event) => Effect.as(inlet.deliver([event]), jsonResponse({})))
        },
        download: ({ ref = "" }, maxBytes) => {
          const path = ref.split("/").map((part) => apiPath`/${part}`)
          const url = `${apiRoot}/v1/media${path.join("")}?alt=media`
          return download(http, { url, token, maxBytes })
        }
      }
    })
  })
})

export default googleChat
