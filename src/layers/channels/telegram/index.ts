/** Telegram, through the Bot API. It has no idempotency key and no history, so an unknown outcome is `onUnknown`'s. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type MessageCapabilities
} from "../../../channel-message.js"
import { Done, makeBotApi } from "./BotApi.js"
import { setCommands } from "./Commands.js"
import { drafts } from "./Drafts.js"
import { User } from "./Fields.js"
import { polling, webhook } from "./Inbound.js"
import { translation } from "./Normalize.js"
import { addressOf, makeSend } from "./Outbound.js"
import { makeReact } from "./Reactions.js"
import { TelegramSettings } from "./Settings.js"
import { checkSetup } from "./Setup.js"
import { richHtml } from "./Text.js"

const capabilities: MessageCapabilities = {
  text: { maxLength: 4096 },
  attachments: {
    upload: true,
    remoteUrl: true,
    voice: true,
    maxBytes: 50 * 1024 * 1024,
    maxCaptionLength: 1024,
    albumSize: 10
  },
  threads: { reply: true, quote: true, topic: true },
  buttons: true,
  reactions: true,
  // Telegram tells a bot of no deletion.
  events: { edit: true, reaction: true, chatMoved: true, botRemoved: true },
  reads: ["quote", "quotedFile", "forward", "location", "contact", "poll", "sticker", "linkCard", "unreadable"],
  live: {
    edit: true,
    delete: true,
    nativeStream: true,
    stopButton: true,
    progress: true,
    mode: "partial",
    staleAfterMs: 60_000
  },
  delivery: { retryAfter: true, receiptRequired: true, silent: true },
  // https://core.telegram.org/bots/faq#my-bot-is-hitting-limits-how-do-i-avoid-this
  pacing: {
    chat: [{ count: 3, perMs: 3000 }],
    room: [{ count: 20, perMs: 60_000 }],
    account: [{ count: 30, perMs: 1000 }]
  }
}

const Me = Schema.Struct({ result: User })

/** A Telegram bot. It polls unless it is given a `webhook`. */
export const telegram: ChannelDefinition<typeof TelegramSettings.Encoded> = defineChannel({
  type: "telegram",
  about: { title: "Telegram", example: { token: "$TELEGRAM_TOKEN" }, testedAgainst: "a strict fake of the Bot API" },
  config: TelegramSettings,
  make: (settings, host) => {
    const { http, store } = host
    const api = makeBotApi(http, settings)
    const transport = settings.webhook
      ? webhook(api, store, settings.token, settings.webhook)
      : polling(api, store, settings)
    return Effect.succeed(
      defineChannelMessageAdapter({
        capabilities,
        account: Effect.map(api.call("getMe", {}, Me), ({ result }) => ({
          id: String(result.id),
          name: result.username
        })),
        checkSetup: checkSetup(api, host, settings),
        send: { ...makeSend(api, store, settings), react: makeReact(api, store) },
        render: { dialect: settings.richMessages ? richHtml : Dialects.telegramHtml },
        receive: {
          ...translation(store),
          ...transport,
          download: api.download,
          setCommands: settings.commandMenu ? (menu) => setCommands(api, menu) : undefined
        },
        live: {
          stream: drafts(api),
          typing: {
            lastsMs: 5000,
            show: (target) => api.call("sendChatAction", { ...addressOf(target), action: "typing" }, Done)
          }
        }
      })
    )
  }
})

export default telegram
