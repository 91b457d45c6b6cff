/** Feishu and Lark, as a custom app's bot. A send's `uuid` makes it safe to repeat for an hour. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelDefinition,
  defineChannel,
  defineChannelMessageAdapter,
  download,
  knownChats,
  type MessageCapabilities,
  type MessageReceiveAdapter,
  makeWatermark
} from "../../../channel-message.js"
import { FeishuSettings, makeApi } from "./Api.js"
import { dialectOf } from "./Card.js"
import { translation } from "./Events.js"
import { loadFrames } from "./Frames.js"
import { historyOf } from "./History.js"
import { keyWindowMs, makeOutbound } from "./Outbound.js"
import { makeReact } from "./Reactions.js"
import { checkSetup } from "./Setup.js"
import { listen } from "./Socket.js"
import { webhook } from "./Webhook.js"

const capabilities: MessageCapabilities = {
  // A card holds 30 KB. The rest is for its frame, its buttons, and the escapes of its plain form.
  text: { maxLength: 20_000, unit: "byte" },
  attachments: { upload: true, remoteUrl: false, maxBytes: 30 * 1024 * 1024 },
  threads: { reply: true, nativeThread: true },
  buttons: true,
  reactions: true,
  events: { deletion: true, reaction: true, botRemoved: true },
  reads: ["quote", "quotedFile", "threadRoot", "forward", "location", "poll", "sticker", "linkCard", "unreadable"],
  live: { edit: true, delete: true, nativeStream: true, progress: true, throttleMs: 500 },
  delivery: { idempotencyKey: true, idempotencyWindowMs: keyWindowMs, retryAfter: true, receiptRequired: true },
  pacing: {
    chat: [{ count: 5, perMs: 1000 }],
    account: [
      { count: 50, perMs: 1000 },
      { count: 1000, perMs: 60_000 }
    ]
  }
}

const Bot = Schema.Struct({ bot: Schema.Struct({ open_id: Schema.NonEmptyString, app_name: Schema.String }) })
const chatsLastMs = 30 * 86_400_000

/** A Feishu or Lark bot. It listens on a socket unless it is given a `webhook`. */
export const feishu: ChannelDefinition<typeof FeishuSettings.Encoded> = defineChannel({
  type: "feishu",
  about: {
    title: "Feishu / Lark",
    example: { appId: "$FEISHU_APP_ID", appSecret: "$FEISHU_APP_SECRET" },
    testedAgainst: "a strict fake, whose API, socket and webhook Feishu's own SDK also works with"
  },
  config: FeishuSettings,
  make: Effect.fnUntraced(function* (settings, host) {
    const { call, open, token } = yield* makeApi(host.http, settings)
    const { send, stream } = makeOutbound(call, host.store)
    const chats = knownChats(host.store, chatsLastMs)

    const transport: Partial<MessageReceiveAdapter<unknown>> = settings.webhook
      ? { webhook: webhook(Redacted.value(settings.webhook.encryptKey)) }
      : yield* Effect.map(loadFrames, (frames): typeof transport => ({
          listen: (inlet) => {
            const history = historyOf(call, chats, { appId: settings.appId, openId: inlet.account.id })
            return listen(open, settings, frames, makeWatermark(history), inlet)
          }
        }))

    return defineChannelMessageAdapter({
      capabilities,
      account: Effect.map(call(Bot, { method: "GET", path: "/bot/v3/info" }), ({ bot }) => ({
        id: bot.open_id,
        name: bot.app_name
      })),
      checkSetup: checkSetup(call, host.settings),
      send: { ...send, react: makeReact(call, settings.appId) },
      live: { stream },
      render: { dialect: dialectOf(host.settings.allowMassMentions) },
      receive: {
        ...translation(call, host.store, chats),
        ...transport,
        download: ({ kind, ref = "" }, maxBytes) => {
          const [messageId = "", key = ""] = ref.split("/")
          const path = apiPath`/im/v1/messages/${messageId}/resources/${key}?type=${kind === "image" ? kind : "file"}`
          const url = `${settings.apiRoot}/open-apis${path}`
          return download(host.http, { url, token, maxBytes })
        }
      }
    })
  })
})

export default feishu
