/**
 * A reply is free, but has no retry key; a push has one, but uses quota. Which a unit takes is fixed when it is
 * rendered, so that the core knows whether it is safe to repeat.
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  buttonData,
  type ChannelError,
  type ChannelHost,
  fitLabels,
  type JsonApi,
  linkLine,
  type MessageAttachment,
  type MessageRenderAdapter,
  type MessageSendAdapter,
  Optional,
  type RenderedMessageUnit,
  readAs,
  replyToId,
  type SentPart,
  type UnitContext
} from "../../../channel-message.js"
import { liveReplyToken, type TokenStore } from "./Tokens.js"

/** `answers` is the message whose reply token this unit has claimed. */
const Route = Schema.Struct({ answers: Optional.text, quoteToken: Optional.text })
const readRoute = readAs(Route)

const Sent = Schema.Struct({ sentMessages: Optional.list(Schema.Struct({ id: Schema.String })) })
const partOf = ({ sentMessages }: typeof Sent.Type): SentPart => ({ platformMessageId: sentMessages?.[0]?.id })

const maxButtons = 13
const maxLabelLength = 20
const maxDataBytes = 300
const maxDisplayLength = 300

const retryKey = ({ idempotencyKey }: UnitContext) =>
  idempotencyKey.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*$/, "$1-$2-4$3-8$4-$5")

const isTokenRefused = ({ kind, message }: ChannelError) =>
  kind === "invalid_payload" && /invalid reply token/i.test(message)

export const chooseRoute = (tokenStore: TokenStore, useReplies: boolean): MessageRenderAdapter["prepare"] =>
  Effect.fnUntraced(function* (unit, message) {
    const { relation, target, id } = message
    if (unit.index > 0 || relation?.kind !== "reply") return undefined
    const answers = relation.inboundMessageId ?? relation.replyToId
    const quoted = replyToId(message)
    const tokens = answers === undefined ? undefined : yield* tokenStore.get(target.id, answers)
    const quoteToken = quoted && (quoted === answers ? tokens : yield* tokenStore.get(target.id, quoted))?.quoteToken
    if (!useReplies || !answers || !(yield* liveReplyToken(tokens))) return { quoteToken }
    return (yield* tokenStore.claim(target.id, answers, id)) ? { answers, quoteToken } : { quoteToken }
  })

/** A picture is its own preview, and a preview is a JPEG or a PNG of up to 1 MB. */
const showsAsPicture = ({ kind, mimeType = "image/png", size = 0 }: MessageAttachment, url: string) =>
  kind === "image" && /^image\/(png|jpeg)$/.test(mimeType) && size <= 1_000_000 && /^https:\/\/.{1,1992}$/.test(url)

export const makeSend = (
  api: JsonApi,
  tokenStore: TokenStore,
  { store, linkTo }: ChannelHost,
  webhookUrl: Effect.Effect<string, ChannelError>
): MessageSendAdapter => {
  const fileMessage = Effect.fnUntraced(function* (ctx: UnitContext, file: MessageAttachment) {
    const url = file.url ?? (yield* linkTo(ctx, file, yield* webhookUrl))
    return showsAsPicture(file, url)
      ? { type: "image", originalContentUrl: url, previewImageUrl: url }
      : { type: "text", text: linkLine(file.name, url) }
  })

  const textMessage = Effect.fnUntraced(function* ({ payload }: RenderedMessageUnit) {
    const buttons = payload.buttons?.slice(0, maxButtons) ?? []
    const shown = fitLabels(buttons, maxDisplayLength)
    const items = yield* Effect.forEach(fitLabels(buttons, maxLabelLength), ({ label, command }, index) =>
      Effect.map(buttonData(store, command, maxDataBytes), (data) => ({
        type: "action",
        action: { type: "postback", label, data, displayText: shown[index]?.label }
      }))
    )
    const quickReply = items.length > 0 ? { items } : undefined
    return { type: "text", text: payload.text, quoteToken: readRoute(payload.native)?.quoteToken, quickReply }
  })

  /**
   * Undefined if the unit has to be pushed. LINE refuses a spent token in the same words as one that was never good,
   * so a refusal is no proof that an earlier try landed. The push is then a repeat, which the core has marked.
   */
  const reply = Effect.fnUntraced(function* (ctx: UnitContext, answers: string, content: object) {
    const replyToken = yield* liveReplyToken(yield* tokenStore.get(ctx.message.target.id, answers))
    if (replyToken === undefined) return undefined
    const sent = api(Sent, { path: "/v2/bot/message/reply", json: { replyToken, ...content } })
    return yield* Effect.catchIf(Effect.map(sent, partOf), isTokenRefused, () => Effect.succeed(undefined))
  })

  return {
    isKeyed: (_, { payload }) => readRoute(payload.native)?.answers === undefined,
    send: Effect.fnUntraced(function* (ctx, unit) {
      const file = unit.payload.attachments?.[0]
      const message = file ? yield* fileMessage(ctx, file) : yield* textMessage(unit)
      const content = { messages: [message], notificationDisabled: ctx.message.silent }
      const answers = readRoute(unit.payload.native)?.answers
      const replied = answers === undefined ? undefined : yield* reply(ctx, answers, content)
      if (replied) return replied
      const headers = { "x-line-retry-key": retryKey(ctx) }
      const json = { to: ctx.message.target.id, ...content }
      return partOf(yield* api(Sent, { path: "/v2/bot/message/push", headers, json }))
    })
  }
}
