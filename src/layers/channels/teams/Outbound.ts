/** Sending, editing and deleting. Teams splits an activity that has text and a card, and then returns no id. */
import * as Effect from "effect/Effect"
import {
  ChannelError,
  type MessageSendAdapter,
  messageIdOf,
  orIfMissing,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import type { Connector } from "./Connector.js"
import { reactionName } from "./Emoji.js"

const actionStyles = { primary: "positive", danger: "destructive" }

// A `TextRun` reads no Markdown, of which a card's other blocks know too little.
const cardOf = ({ text, plain = text, buttons = [] }: UnitPayload) => ({
  contentType: "application/vnd.microsoft.card.adaptive",
  content: {
    type: "AdaptiveCard",
    version: "1.4",
    body: [{ type: "RichTextBlock", inlines: [{ type: "TextRun", text: plain }] }],
    actions: buttons.map(({ label, command, style }) => ({
      type: "Action.Submit",
      title: label,
      style: style && actionStyles[style],
      data: { command }
    }))
  }
})

export type TextFormat = "markdown" | "extendedmarkdown"

/** The activity that shows a unit's words, and its buttons if it has any. */
export const activityOf = (payload: UnitPayload, format: TextFormat): object =>
  payload.buttons?.length
    ? { type: "message", attachments: [cardOf(payload)] }
    : { type: "message", text: payload.text, textFormat: payload.unformatted ? "plain" : format }

const withPicture = Effect.fnUntraced(function* (ctx: UnitContext, payload: UnitPayload, format: TextFormat) {
  const picture = payload.attachments?.[0]
  if (picture === undefined) return activityOf(payload, format)
  const { name, mimeType: contentType = "image/png" } = picture
  const contentUrl =
    picture.url ?? `data:${contentType};base64,${Buffer.from(yield* ctx.bytes(picture)).toString("base64")}`
  return { type: "message", attachments: [{ contentType, contentUrl, name }] }
})

export const makeSend = (connector: Connector, format: TextFormat): MessageSendAdapter => ({
  send: Effect.fnUntraced(function* (ctx, { payload }) {
    const { target } = ctx.message
    const platformMessageId = yield* connector.post(target, yield* withPicture(ctx, payload, format))
    return { platformMessageId, threadId: target.threadId }
  }),
  edit: Effect.fnUntraced(function* (ctx, part, { payload }) {
    yield* connector.replace(ctx.message.target, yield* messageIdOf(part), yield* withPicture(ctx, payload, format))
    return part
  }),
  react: ({ target, messageId, emoji, remove = false }) => {
    const name = reactionName(emoji)
    if (name === undefined)
      return new ChannelError({ kind: "invalid_payload", message: `No Teams reaction is known for ${emoji}` })
    const call = connector.react(target, messageId, name, remove)
    return remove ? orIfMissing(call, undefined) : call
  },
  delete: (ctx, part) => Effect.flatMap(messageIdOf(part), (id) => connector.remove(ctx.message.target, id))
})
