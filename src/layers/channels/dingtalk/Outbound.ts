/** Sends go through the robot's OpenAPI. A message's own webhook would expire while its answer waits in the outbox. */
import { extname } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type MessageAttachment,
  type MessageSendAdapter,
  Optional,
  postsNothing,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import type { DingTalkApi } from "./Api.js"

const people = Optional.list(Schema.String)
const Sent = Schema.Struct({
  processQueryKey: Optional.text,
  invalidStaffIdList: people,
  flowControlledStaffIdList: people
})
const Recalled = Schema.Struct({
  failedResult: Optional.of(Schema.Record({ key: Schema.String, value: Schema.String }))
})
const Uploaded = Schema.Struct({ media_id: Schema.String })

type Template = readonly [msgKey: string, msgParam: object]

/** The title shows only in the list of chats and in notifications. */
const textTemplate = ({ text, plain }: UnitPayload): Template =>
  plain === undefined
    ? ["sampleText", { content: text }]
    : ["sampleMarkdown", { title: /\S.{0,29}/u.exec(plain)?.[0] ?? "…", text }]

const fileTemplate = Effect.fnUntraced(function* (api: DingTalkApi, ctx: UnitContext, file: MessageAttachment) {
  const { name: fileName = "file" } = file
  const type = file.kind === "image" ? "image" : "file"
  const body = new FormData()
  body.set("media", new Blob([yield* ctx.bytes(file)], { type: file.mimeType }), fileName)
  const { media_id: mediaId } = yield* postsNothing(
    api.token.use((access_token) => api.media(Uploaded, { path: "/media/upload", query: { access_token, type }, body }))
  )
  const template: Template =
    type === "image"
      ? ["sampleImageMsg", { photoURL: mediaId }]
      : ["sampleFile", { mediaId, fileName, fileType: extname(fileName).slice(1) }]
  return template
})

export const makeSend = (api: DingTalkApi): MessageSendAdapter => ({
  send: Effect.fnUntraced(function* (ctx, { payload }) {
    const { kind, id } = ctx.message.target
    const file = payload.attachments?.[0]
    const [msgKey, parameters] = file ? yield* fileTemplate(api, ctx, file) : textTemplate(payload)
    const content = { robotCode: api.robotCode, msgKey, msgParam: JSON.stringify(parameters) }
    const sent = yield* api.call(
      Sent,
      kind === "direct"
        ? { path: "/v1.0/robot/oToMessages/batchSend", json: { ...content, userIds: [id] } }
        : { path: "/v1.0/robot/groupMessages/send", json: { ...content, openConversationId: id } }
    )
    if (sent.flowControlledStaffIdList?.length) {
      return yield* new ChannelError({ kind: "rate_limit", message: `DingTalk is holding back messages to ${id}` })
    }
    if (sent.invalidStaffIdList?.length) {
      const message = `DingTalk has no user ${id} in the robot's organization. The app must be published to them.`
      return yield* new ChannelError({ kind: "not_found", message })
    }
    return { platformMessageId: sent.processQueryKey }
  }),

  // A robot's reaction is a short text on a background. The two ids are those that DingTalk's own connector uses.
  react: ({ target, messageId, emoji, remove }) => {
    const openConversationId = target.kind === "direct" ? target.nativeChannelId : target.id
    if (openConversationId === undefined) {
      return new ChannelError({ kind: "not_found", message: "A reaction needs the chat as its message named it" })
    }
    const textEmotion = { emotionId: "2659900", backgroundId: "im_bg_1", emotionName: emoji, text: emoji }
    const place = { robotCode: api.robotCode, openConversationId, openMsgId: messageId }
    const json = { ...place, emotionType: 2, emotionName: emoji, textEmotion }
    return Effect.asVoid(api.call(Schema.Unknown, { path: `/v1.0/robot/emotion/${remove ? "recall" : "reply"}`, json }))
  },

  delete: Effect.fnUntraced(function* ({ message: { target } }, part) {
    const json = { robotCode: api.robotCode, processQueryKeys: [part.platformMessageId] }
    const { failedResult = {} } = yield* api.call(
      Recalled,
      target.kind === "direct"
        ? { path: "/v1.0/robot/otoMessages/batchRecall", json }
        : { path: "/v1.0/robot/groupMessages/recall", json: { ...json, openConversationId: target.id } }
    )
    const [reason] = Object.values(failedResult)
    if (reason) yield* new ChannelError({ kind: "permission", message: `DingTalk did not recall it: ${reason}` })
  })
})
