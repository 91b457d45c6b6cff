/** LINE, through the Messaging API. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  type ChannelDefinition,
  defineChannel,
  defineChannelMessageAdapter,
  hmacSha256,
  jsonBody,
  type MessageCapabilities,
  safeEqual
} from "../../../channel-message.js"
import { LineSettings, makeApi } from "./Api.js"
import { normalize } from "./Inbound.js"
import { chooseRoute, makeSend } from "./Outbound.js"
import { tokenStore } from "./Tokens.js"

const capabilities: MessageCapabilities = {
  text: { maxLength: 5000 },
  attachments: { upload: true, remoteUrl: true },
  threads: { reply: true },
  buttons: true,
  events: { deletion: true, botRemoved: true },
  reads: ["quote", "quotedFile", "location", "sticker", "unreadable"],
  delivery: { idempotencyKey: true, idempotencyWindowMs: 86_400_000, silent: true },
  pacing: { account: [{ count: 2000, perMs: 1000 }] }
}

const Bot = Schema.Struct({ userId: Schema.String, displayName: Schema.String })
const Callback = Schema.Struct({ events: Schema.Array(Schema.Unknown) })

/** A LINE Official Account. */
export const line: ChannelDefinition<typeof LineSettings.Encoded> = defineChannel({
  type: "line",
  about: {
    title: "LINE",
    example: { token: "$LINE_TOKEN", channelSecret: "$LINE_CHANNEL_SECRET" },
    testedAgainst: "a strict fake of the Messaging API, checked with LINE's own SDK"
  },
  config: LineSettings,
  make: (settings, host) => {
    const { call: api, webhookUrl, checkSetup, content } = makeApi(host.http, settings)
    const tokens = tokenStore(host.secrets)
    const signatureOf = (body: Uint8Array) => hmacSha256(Redacted.value(settings.channelSecret), [body], "base64")
    return Effect.succeed(
      defineChannelMessageAdapter({
        capabilities,
        account: Effect.map(api(Bot, { method: "GET", path: "/v2/bot/info" }), (bot) => ({
          id: bot.userId,
          name: bot.displayName
        })),
        checkSetup,
        send: makeSend(api, tokens, host, webhookUrl),
        render: { prepare: chooseRoute(tokens, settings.replyTokens) },
        receive: {
          normalize: normalize(tokens, host.store),
          webhook: {
            verify: (request) =>
              Effect.succeed(safeEqual(request.headers["x-line-signature"], signatureOf(request.body))),
            handle: (request, inlet) =>
              Effect.flatMap(jsonBody(Callback, request), ({ events }) =>
                Effect.as(inlet.deliver(events), acknowledged)
              )
          },
          download: ({ ref = "" }, maxBytes) => content(ref, maxBytes)
        },
        live: {
          typing: {
            lastsMs: 10_000,
            show: ({ kind, id }) =>
              kind === "direct"
                ? api(Schema.Unknown, { path: "/v2/bot/chat/loading/start", json: { chatId: id, loadingSeconds: 10 } })
                : Effect.void
          }
        }
      })
    )
  }
})

export default line
