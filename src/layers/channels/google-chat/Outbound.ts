/** Every message gets an id of our choosing, which no other in its space can have. So a send is safe to repeat. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelError,
  type JsonApi,
  type MessageSendAdapter,
  messageIdOf,
  Optional,
  orIfMissing,
  type Reconciliation,
  type SentPart,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"

const Posted = Schema.Struct({ name: Schema.String, thread: Optional.struct({ name: Schema.String }) })
const partOf = ({ name, thread }: typeof Posted.Type): SentPart => ({ platformMessageId: name, threadId: thread?.name })

const ownId = (ctx: UnitContext) => `client-${ctx.idempotencyKey.slice(0, 56)}`
const messagesOf = ({ message }: UnitContext) => apiPath`spaces/${message.target.id.replace(/^spaces\//, "")}/messages`
const pathOf = (ctx: UnitContext, part: SentPart) =>
  Effect.map(messageIdOf(part), (name) => `/v1/${messagesOf(ctx)}${apiPath`/${name.replace(/^.*\//, "")}`}`)

const Space = Schema.Struct({ name: Schema.String })

/** Gives the name of the direct chat with a user. There is one only once the app has been installed for them. */
export const findDirectChat =
  (api: JsonApi) =>
  (name: string): Effect.Effect<string, ChannelError> =>
    Effect.map(
      api(Space, { method: "GET", path: "/v1/spaces:findDirectMessage", query: { name } }),
      (space) => space.name
    )

/** `action` is what a button calls: an add-on's address, or any name. */
export const makeSend = (api: JsonApi, action: string): MessageSendAdapter => {
  const contentOf = ({ text, buttons = [] }: UnitPayload) => {
    const shown = buttons.map(({ label, command }) => ({
      text: label,
      onClick: { action: { function: action, parameters: [{ key: "command", value: command }] } }
    }))
    return { text, accessoryWidgets: shown.length > 0 ? [{ buttonList: { buttons: shown } }] : undefined }
  }

  const find = (ctx: UnitContext) =>
    Effect.map(api(Posted, { method: "GET", path: `/v1/${messagesOf(ctx)}/${ownId(ctx)}` }), partOf)

  return {
    send: (ctx, { payload }) => {
      const { threadId } = ctx.message.target
      const widgets = payload.attachments?.map(({ url, name }) => ({ image: { imageUrl: url, altText: name } }))
      const created = api(Posted, {
        path: `/v1/${messagesOf(ctx)}`,
        query: {
          requestId: ctx.idempotencyKey,
          messageId: ownId(ctx),
          messageReplyOption: threadId && "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD"
        },
        json: {
          ...contentOf(payload),
          cardsV2: widgets && [{ cardId: "image", card: { sections: [{ widgets }] } }],
          thread: threadId && { name: threadId }
        }
      })
      // Once Google has forgotten the `requestId`, it refuses the repeat for its `messageId`.
      return Effect.catchIf(
        Effect.map(created, partOf),
        (error) => error.kind === "conflict",
        (conflict) => Effect.mapError(find(ctx), () => conflict)
      )
    },

    edit: Effect.fnUntraced(function* (ctx, part, { payload }) {
      const query = { updateMask: "text,accessory_widgets" }
      yield* api(Posted, { method: "PATCH", path: yield* pathOf(ctx, part), query, json: contentOf(payload) })
      return part
    }),
    delete: (ctx, part) => Effect.flatMap(pathOf(ctx, part), (path) => api(Schema.Unknown, { method: "DELETE", path })),
    reconcileUnknownSend: (ctx) =>
      Effect.map(
        orIfMissing(find(ctx), undefined),
        (part): Reconciliation => (part ? { status: "sent", part } : { status: "not_sent" })
      )
  }
}
