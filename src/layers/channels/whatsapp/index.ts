/** WhatsApp, through Meta's Cloud API. It has no idempotency key and no history, but reports on each send later. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  apiPath,
  BaseUrl,
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  download,
  hmacSha256,
  jsonApi,
  jsonBody,
  type MessageCapabilities,
  Optional,
  PlatformId,
  postsNothing,
  Secret,
  safeEqual,
  textResponse,
  type WebhookRequest,
  withDefault
} from "../../../channel-message.js"
import { refusal } from "./Errors.js"
import { Notification, normalize, unpack, type WhatsAppEvent } from "./Inbound.js"
import { makeSend } from "./Outbound.js"
import { checkSetup } from "./Setup.js"
import { recordStatus } from "./Statuses.js"

const WhatsAppSettings = Schema.Struct({
  /** A system user's access token. */
  token: Secret,
  /** Meta's id for the number, and not the number itself. */
  phoneNumberId: PlatformId,
  appSecret: Secret,
  /** Any text, the same as in the App Dashboard's webhook form. */
  verifyToken: Secret,
  apiRoot: withDefault(BaseUrl, "https://graph.facebook.com/v25.0")
})
type WhatsAppSettings = typeof WhatsAppSettings.Type

const capabilities: MessageCapabilities = {
  text: { maxLength: 4096 },
  attachments: { upload: true, remoteUrl: true, maxBytes: 100_000_000, maxCaptionLength: 1024 },
  threads: { reply: true },
  buttons: true,
  reactions: true,
  events: { edit: true, deletion: true, reaction: true, chatMoved: true },
  reads: ["quote", "quotedFile", "forward", "location", "contact", "sticker", "linkCard", "unreadable"],
  delivery: { receiptRequired: true },
  // One message in 6 s to each person on average, with bursts allowed.
  pacing: { chat: [{ count: 10, perMs: 60_000 }], account: [{ count: 80, perMs: 1000 }] }
}

const PhoneNumber = Schema.Struct({ id: Schema.String, verified_name: Optional.text })
const MediaAddress = Schema.Struct({ url: Schema.String })

const isGenuine = ({ appSecret, verifyToken }: WhatsAppSettings, { method, query, headers, body }: WebhookRequest) =>
  method === "GET"
    ? query.get("hub.mode") === "subscribe" && safeEqual(query.get("hub.verify_token"), Redacted.value(verifyToken))
    : safeEqual(headers["x-hub-signature-256"], `sha256=${hmacSha256(Redacted.value(appSecret), [body])}`)

/** A WhatsApp Business phone number. */
export const whatsapp: ChannelDefinition<typeof WhatsAppSettings.Encoded> = defineChannel({
  type: "whatsapp",
  about: {
    title: "WhatsApp",
    example: {
      token: "$WHATSAPP_TOKEN",
      phoneNumberId: "$WHATSAPP_PHONE_NUMBER_ID",
      appSecret: "$WHATSAPP_APP_SECRET",
      verifyToken: "$WHATSAPP_VERIFY_TOKEN"
    },
    testedAgainst: "a strict fake of the Cloud API, checked with whatsapp-api-js"
  },
  config: WhatsAppSettings,
  make: (settings, host) => {
    const { http, store } = host
    const { phoneNumberId } = settings
    const headers = { authorization: `Bearer ${Redacted.value(settings.token)}` }
    const api = jsonApi(http, { platform: "WhatsApp", baseUrl: settings.apiRoot, headers, refusal })
    /** A turn that a hook or a schedule began has no message to mark. */
    const markRead = (message_id: string | undefined, more?: object) =>
      message_id?.startsWith("wamid.")
        ? api(Schema.Unknown, {
            path: apiPath`/${phoneNumberId}/messages`,
            json: { messaging_product: "whatsapp", status: "read", message_id, ...more }
          })
        : Effect.void
    return Effect.succeed(
      defineChannelMessageAdapter<WhatsAppEvent>({
        capabilities,
        account: Effect.map(api(PhoneNumber, { method: "GET", path: apiPath`/${phoneNumberId}` }), (number) => ({
          id: number.id,
          name: number.verified_name
        })),
        checkSetup: checkSetup(api, phoneNumberId),
        onTaskLifecycle: ({ type, messageId }) =>
          type === "started" && host.settings.typing ? markRead(messageId) : Effect.void,
        live: {
          typing: {
            lastsMs: 25_000,
            show: (_, messageId) => markRead(messageId, { typing_indicator: { type: "text" } })
          }
        },
        send: makeSend(api, store, phoneNumberId),
        render: { dialect: Dialects.starred },
        receive: {
          normalize: normalize(host),
          webhook: {
            verify: (request) => Effect.succeed(isGenuine(settings, request)),
            explainRefusal: ({ method }) =>
              `If Meta sent it, \`${method === "GET" ? "verifyToken" : "appSecret"}\` is not the one in the App Dashboard.`,
            handle: Effect.fnUntraced(function* (request, inlet) {
              if (request.method === "GET") return textResponse(request.query.get("hub.challenge") ?? "")
              const { events, statuses } = yield* unpack(yield* jsonBody(Notification, request), phoneNumberId)
              yield* inlet.deliver(events)
              for (const status of statuses) yield* recordStatus(store, inlet, status)
              return acknowledged
            })
          },
          download: ({ ref = "" }, maxBytes) =>
            Effect.flatMap(postsNothing(api(MediaAddress, { method: "GET", path: apiPath`/${ref}` })), ({ url }) =>
              download(http, { url, headers, maxBytes })
            )
        }
      })
    )
  }
})

export default whatsapp
