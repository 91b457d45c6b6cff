/** Sending, editing and deleting. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelMessage,
  type ChannelStore,
  conforms,
  type MessageAttachment,
  type MessageSendAdapter,
  type MessageTarget,
  platformIds,
  type SentPart,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import { type BotApi, Done, type Params } from "./BotApi.js"
import { keyboardOf } from "./Buttons.js"
import type { TelegramSettings } from "./Settings.js"
import { isRich, parseMode, textParams } from "./Text.js"

const Posted = Schema.Struct({ message_id: Schema.Number })
const Sent = Schema.declare(conforms(Schema.Struct({ result: Schema.Union(Posted, Schema.NonEmptyArray(Posted)) })))

const general = "1"
const maxQuoteLength = 1024
const uploadTimeoutMs = 120_000

/** Ids are numbers, but a public channel also goes by its @name. */
export const idOf = (id: string | undefined) => (id !== undefined && /^-?\d{1,15}$/.test(id) ? Number(id) : id)

/** A forum's General topic has the id 1, but sends that name it are refused. */
export const addressOf = ({ id, threadId }: MessageTarget): Params => ({
  chat_id: idOf(id),
  message_thread_id: threadId === general ? undefined : idOf(threadId)
})

const replyOf = ({ relation }: ChannelMessage) => (relation?.kind === "reply" ? relation : undefined)

const media = {
  image: { type: "photo", method: "sendPhoto" },
  video: { type: "video", method: "sendVideo" },
  voice: { type: "voice", method: "sendVoice" },
  audio: { type: "audio", method: "sendAudio" },
  file: { type: "document", method: "sendDocument" }
} satisfies Record<MessageAttachment["kind"], unknown>

/** What can be given up when Telegram refuses it, so that the message still arrives. */
interface Extras {
  readonly quote: string | undefined
  /** Pictures and sounds go as what they are, rather than as documents. */
  readonly isPlayable: boolean
}

const quoteRefused = /QUOTE_TEXT_INVALID/
const mediaRefused = /PHOTO_|IMAGE_|VIDEO_|VOICE_MESSAGES_FORBIDDEN|too big for a photo|wrong type of the web page/

export const makeSend = (api: BotApi, store: ChannelStore, settings: TelegramSettings): MessageSendAdapter => {
  const link_preview_options = { is_disabled: !settings.linkPreviews }
  const withText = (payload: UnitPayload, params: Params) =>
    Object.assign(textParams(payload), isRich(payload) ? undefined : { link_preview_options }, params)

  const postMedia = Effect.fnUntraced(function* (ctx: UnitContext, payload: UnitPayload, params: Params, as?: "file") {
    const files = new Map<string, File>()
    const items = yield* Effect.forEach(
      payload.attachments ?? [],
      Effect.fnUntraced(function* (attachment, index) {
        const { url, name = attachment.kind, mimeType: type } = attachment
        const field = `file${index}`
        if (url === undefined) files.set(field, new File([yield* ctx.bytes(attachment)], name, { type }))
        return { ...media[as ?? attachment.kind], source: url ?? `attach://${field}` }
      })
    )
    const caption = payload.text === "" ? {} : { caption: payload.text, parse_mode: parseMode(payload) }
    const options = { files, timeoutMs: uploadTimeoutMs }
    const [only] = items
    if (only && items.length === 1) {
      return yield* api.call(only.method, { ...params, ...caption, [only.type]: only.source }, Sent, options)
    }
    const album = items.map(({ type, source }, index) => ({ type, media: source, ...(index === 0 ? caption : {}) }))
    return yield* api.call("sendMediaGroup", { ...params, media: album }, Sent, options)
  })

  const post = (
    ctx: UnitContext,
    payload: UnitPayload,
    reply_markup: object | undefined,
    extras: Extras
  ): Effect.Effect<SentPart, ChannelError> => {
    const { message, replyToId } = ctx
    const { threadId } = message.target
    const params = {
      reply_parameters: replyToId && {
        message_id: idOf(replyToId),
        quote: extras.quote,
        allow_sending_without_reply: true
      },
      disable_notification: message.silent,
      reply_markup,
      ...addressOf(message.target)
    }
    const call = payload.attachments?.length
      ? postMedia(ctx, payload, params, extras.isPlayable ? undefined : "file")
      : api.call(isRich(payload) ? "sendRichMessage" : "sendMessage", withText(payload, params), Sent)

    return Effect.matchEffect(call, {
      onSuccess: ({ result }) => {
        const [first, ...others] = "message_id" in result ? [result] : result
        const siblingIds = others.length === 0 ? undefined : others.map(({ message_id }) => String(message_id))
        return Effect.succeed({ platformMessageId: String(first.message_id), siblingIds, threadId, replyToId })
      },
      // A refusal posted nothing, so asking for less is no retry.
      onFailure: (error) => {
        const askFor = (less: Partial<Extras>) => post(ctx, payload, reply_markup, { ...extras, ...less })
        if (error.kind !== "invalid_payload") return error
        if (extras.quote !== undefined && quoteRefused.test(error.message)) return askFor({ quote: undefined })
        return extras.isPlayable && mediaRefused.test(error.message) ? askFor({ isPlayable: false }) : error
      }
    })
  }

  return {
    send: (ctx, { payload }) => {
      const quoted = replyOf(ctx.message)?.quote?.text
      const quote = quoted && quoted.length <= maxQuoteLength ? quoted : undefined
      const postWith = (keyboard?: object) => post(ctx, payload, keyboard, { quote, isPlayable: true })
      return payload.buttons ? Effect.flatMap(keyboardOf(store, payload.buttons), postWith) : postWith()
    },

    edit: Effect.fnUntraced(function* ({ message }, part, { payload }) {
      const hasFile = part.kind === "media" || part.kind === "voice"
      if (!hasFile && payload.attachments?.length) {
        return yield* new ChannelError({ kind: "invalid_payload", message: "An edit cannot add a file to a text" })
      }
      const params = {
        chat_id: idOf(message.target.id),
        message_id: idOf(part.platformMessageId),
        reply_markup: yield* keyboardOf(store, payload.buttons)
      }
      yield* hasFile
        ? api.call("editMessageCaption", { ...params, caption: payload.text, parse_mode: parseMode(payload) }, Done)
        : api.call("editMessageText", withText(payload, params), Done)
      return part
    }),

    delete: ({ message }, part) => {
      const chat_id = idOf(message.target.id)
      return part.siblingIds
        ? api.call("deleteMessages", { chat_id, message_ids: platformIds(part).map(idOf) }, Done)
        : api.call("deleteMessage", { chat_id, message_id: idOf(part.platformMessageId) }, Done)
    }
  }
}
