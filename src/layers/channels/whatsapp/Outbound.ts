import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  buttonData,
  ChannelError,
  type ChannelStore,
  fitLabels,
  type JsonApi,
  type MessageAttachment,
  type MessageSendAdapter,
  type MessageTarget,
  oneReactionAtATime,
  postsNothing,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import { routeOf } from "./Media.js"
import { lookUp, tagOf } from "./Statuses.js"

const WithId = Schema.Struct({ id: Schema.String })
const Sent = Schema.Struct({ messages: Schema.NonEmptyArray(WithId) })

const maxInteractiveLength = 1024
const maxIdBytes = 200
const maxTitleLength = 20

/** Someone who hides their number has a business-scoped id, such as `US.1349`, which goes in another field. */
const addressOf = (id: string) => (/^[A-Z]{2}\./.test(id) ? { recipient: id } : { to: id })

export const makeSend = (api: JsonApi, store: ChannelStore, phoneNumberId: string): MessageSendAdapter => {
  const post = (target: MessageTarget, content: object) =>
    api(Sent, {
      path: apiPath`/${phoneNumberId}/messages`,
      json: { messaging_product: "whatsapp", recipient_type: "individual", ...addressOf(target.id), ...content }
    })

  const upload = (file: File) => {
    const body = new FormData()
    body.set("messaging_product", "whatsapp")
    body.set("type", file.type)
    body.set("file", file)
    return postsNothing(api(WithId, { path: apiPath`/${phoneNumberId}/media`, body, timeoutMs: 120_000 }))
  }

  const media = Effect.fnUntraced(function* (ctx: UnitContext, file: MessageAttachment, caption: string) {
    const { name = file.kind, url: link } = file
    const bytes = link === undefined ? yield* ctx.bytes(file) : undefined
    const route = routeOf(file, bytes, caption)
    if (route === undefined) {
      const message = `WhatsApp takes no file of the type and size of ${name} (${file.mimeType ?? "no type"})`
      return yield* new ChannelError({ kind: "invalid_payload", message })
    }
    const { type, mimeType } = route
    const source = bytes ? yield* upload(new File([bytes], name, { type: mimeType })) : { link }
    const filename = type === "document" ? file.name : undefined
    return { type, [type]: { ...source, caption: caption || undefined, filename } }
  })

  /** Up to three buttons, or a list of up to ten. Past WhatsApp's limits the text goes alone. */
  const words = Effect.fnUntraced(function* ({ text, buttons = [] }: UnitPayload) {
    if (buttons.length === 0 || buttons.length > 10 || text.length > maxInteractiveLength) {
      return { type: "text", text: { body: text } }
    }
    const rows = yield* Effect.forEach(fitLabels(buttons, maxTitleLength), ({ label, command }) =>
      Effect.map(buttonData(store, command, maxIdBytes), (id) => ({ id, title: label }))
    )
    const choices =
      rows.length <= 3
        ? { type: "button", action: { buttons: rows.map((reply) => ({ type: "reply", reply })) } }
        : { type: "list", action: { button: "Choose", sections: [{ rows }] } }
    return { type: "interactive", interactive: { ...choices, body: { text } } }
  })

  return {
    send: Effect.fnUntraced(function* (ctx, { payload }) {
      const { message, replyToId } = ctx
      const file = payload.attachments?.[0]
      const { messages } = yield* post(message.target, {
        context: replyToId && { message_id: replyToId },
        biz_opaque_callback_data: tagOf(ctx),
        ...(file ? yield* media(ctx, file, payload.text) : yield* words(payload))
      })
      return { platformMessageId: messages[0].id, replyToId }
    }),
    react: oneReactionAtATime(store, ({ target, messageId: message_id, emoji, remove }) =>
      post(target, { type: "reaction", reaction: { message_id, emoji: remove ? "" : emoji } })
    ),
    reconcileUnknownSend: (ctx) => lookUp(store, ctx)
  }
}
