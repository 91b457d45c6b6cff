/** Zalo, through the Bot API. It has no idempotency key and no history, so an unknown outcome is `onUnknown`'s. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  downloadPublic,
  linkLine,
  type MessageAttachment,
  type MessageCapabilities,
  Optional,
  styleRanges,
  type UnitPayload
} from "../../../channel-message.js"
import { Done, makeBotApi } from "./BotApi.js"
import { checkPolling, normalize, polling, webhook } from "./Inbound.js"
import { ZaloSettings } from "./Settings.js"

const capabilities: MessageCapabilities = {
  text: { maxLength: 2000 },
  reads: ["sticker", "unreadable"],
  delivery: { receiptRequired: true },
  // Zalo publishes no rates.
  pacing: { chat: [{ count: 3, perMs: 3000 }] }
}

const Me = Schema.Struct({
  result: Schema.Struct({ id: Schema.String, display_name: Optional.text })
})
const Sent = Schema.Struct({ result: Schema.Struct({ message_id: Schema.String }) })

const marks: Readonly<Record<string, string>> = { bold: "b", italic: "i", strike: "s" }

type Call = readonly [method: string, fields: object]

/** Only a picture can be attached. Any other file goes as its link. */
const fileCall = ({ kind, name, mimeType = "image/png" }: MessageAttachment, url: string): Call =>
  kind === "image" && /^image\/(png|jpeg)$/.test(mimeType)
    ? ["sendPhoto", { photo: url }]
    : ["sendMessage", { text: linkLine(name, url) }]

/** Styles go beside the text, so nothing in the text can be taken for markup. */
const textCall = (payload: UnitPayload): Call => {
  const styles = styleRanges(payload).flatMap(({ start, length, style }) =>
    marks[style] ? [{ start, len: length, st: [marks[style]] }] : []
  )
  return ["sendMessage", { text: payload.text, text_styles: styles.length > 0 ? styles : undefined }]
}

/** A Zalo bot. It polls unless it is given a `webhook`. */
export const zalo: ChannelDefinition<typeof ZaloSettings.Encoded> = defineChannel({
  type: "zalo",
  about: { title: "Zalo", example: { token: "$ZALO_BOT_TOKEN" }, testedAgainst: "a strict fake of the Bot API" },
  config: ZaloSettings,
  make: (settings, { http, store, linkTo }) => {
    const api = makeBotApi(http, settings)
    const webhookUrl = settings.webhook?.url
    return Effect.succeed(
      defineChannelMessageAdapter<unknown>({
        // Zalo fetches a file from the gateway, which has a public address only with a webhook.
        capabilities: { ...capabilities, attachments: { upload: webhookUrl !== undefined, remoteUrl: true } },
        account: Effect.map(api("getMe", {}, Me), ({ result }) => ({ id: result.id, name: result.display_name })),
        checkSetup: webhookUrl ? undefined : checkPolling(api, store),
        render: { dialect: Dialects.ranges },
        send: {
          send: Effect.fnUntraced(function* (ctx, { payload }) {
            const [file] = payload.attachments ?? []
            const url = file && (file.url ?? (webhookUrl && (yield* linkTo(ctx, file, webhookUrl))))
            const [method, fields] = file && url ? fileCall(file, url) : textCall(payload)
            const { result } = yield* api(method, { chat_id: ctx.message.target.id, ...fields }, Sent)
            return { platformMessageId: result.message_id }
          })
        },
        receive: {
          ...(webhookUrl ? webhook(api, store, settings.token, webhookUrl) : polling(api, store)),
          normalize,
          download: ({ ref: url = "" }, maxBytes) => downloadPublic(http, url, maxBytes, settings.apiRoot)
        },
        live: {
          typing: { lastsMs: 5000, show: ({ id }) => api("sendChatAction", { chat_id: id, action: "typing" }, Done) }
        }
      })
    )
  }
})

export default zalo
