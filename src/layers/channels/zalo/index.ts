/** Zalo, through the Bot API. It has no idempotency key and no history, so an unknown outcome is `onUnknown`'s. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  downloadPublic,
  type MessageCapabilities,
  refuseUnreadable,
  styleRanges,
  type UnitPayload
} from "../../../channel-message.js"
import { Done, makeBotApi } from "./BotApi.js"
import { normalize, polling, webhook } from "./Inbound.js"
import { ZaloSettings } from "./Settings.js"

const capabilities: MessageCapabilities = {
  text: { maxLength: 2000 },
  attachments: { upload: false, remoteUrl: true },
  delivery: { receiptRequired: true },
  // Zalo publishes no rates.
  pacing: { chat: [{ count: 3, perMs: 3000 }] }
}

const Me = Schema.Struct({
  result: Schema.Struct({ id: Schema.String, display_name: Schema.optional(Schema.String) })
})
const Sent = Schema.Struct({ result: Schema.Struct({ message_id: Schema.String }) })

const marks: Readonly<Record<string, string>> = { bold: "b", italic: "i", strike: "s" }

/** Styles go beside the text, so nothing in the text can be taken for markup. Only images can be attached. */
const callFor = (payload: UnitPayload): readonly [method: string, fields: object] => {
  const [file] = payload.attachments ?? []
  if (file?.kind === "image") return ["sendPhoto", { photo: file.url }]
  if (file) return ["sendMessage", { text: file.name ? `${file.name}: ${file.url}` : file.url }]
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
  make: (settings, { http, store }) => {
    const api = makeBotApi(http, settings)
    return Effect.succeed(
      defineChannelMessageAdapter<unknown>({
        capabilities,
        account: Effect.map(api("getMe", {}, Me), ({ result }) => ({ id: result.id, name: result.display_name })),
        render: { dialect: Dialects.ranges },
        send: {
          send: ({ message }, { payload }) => {
            const [method, fields] = callFor(payload)
            const sent = api(method, { chat_id: message.target.id, ...fields }, Sent)
            return Effect.map(sent, ({ result }) => ({ platformMessageId: result.message_id }))
          }
        },
        receive: {
          ...(settings.webhook ? webhook(api, store, settings.token, settings.webhook.url) : polling(api, store)),
          normalize: (update, account) => Effect.sync(() => normalize(update, account)),
          preflight: refuseUnreadable,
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
