/** The stream connection, and the robot messages that arrive on it. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  downloadPublic,
  type HttpService,
  type InboundMessage,
  type Inlet,
  type MessageAttachment,
  type MessageReceiveAdapter,
  openSocket,
  postsNothing,
  readAs
} from "../../../channel-message.js"
import type { DingTalkApi, DingTalkSettings } from "./Api.js"

const words = Schema.optional(Schema.String)
const Piece = Schema.Struct({ text: words, downloadCode: words })

// It leaves out `sessionWebhook`, which is a credential, so that nothing can store it.
const readMessage = readAs(
  Schema.parseJson(
    Schema.Struct({
      msgId: Schema.NonEmptyString,
      msgtype: Schema.String,
      conversationId: Schema.NonEmptyString,
      conversationType: Schema.String,
      conversationTitle: words,
      senderId: Schema.NonEmptyString,
      senderStaffId: words,
      senderNick: words,
      createAt: Schema.optional(Schema.Number),
      isInAtList: Schema.optional(Schema.Boolean),
      text: Schema.optional(Schema.Struct({ content: Schema.String })),
      content: Schema.optional(
        Schema.Struct({
          downloadCode: words,
          fileName: words,
          recognition: words,
          richText: Schema.optional(Schema.Array(Piece))
        })
      )
    })
  )
)

const kinds = new Map<string, MessageAttachment["kind"]>([
  ["picture", "image"],
  ["audio", "voice"],
  ["video", "video"]
])

const toMessage = (data: string): InboundMessage | undefined => {
  const message = readMessage(data)
  if (message === undefined) return undefined
  const { downloadCode, fileName, recognition, richText = [] } = message.content ?? {}
  const isDirect = message.conversationType === "1"
  const userId = message.senderStaffId || message.senderId
  const text = message.text?.content ?? recognition ?? richText.map((piece) => piece.text ?? "").join("")
  const attachments: ReadonlyArray<MessageAttachment> = downloadCode
    ? [{ kind: kinds.get(message.msgtype) ?? "file", ref: downloadCode, name: fileName }]
    : richText.flatMap(({ downloadCode: ref }) => (ref ? [{ kind: "image", ref }] : []))
  return {
    id: message.msgId,
    target: isDirect
      ? { kind: "direct", id: userId }
      : { kind: "group", id: message.conversationId, label: message.conversationTitle },
    sender: { id: userId, name: message.senderNick },
    // DingTalk takes the mention out of a group's text, and leaves the space after it.
    body: text ? { text: isDirect ? text : text.trim() } : undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
    mentioned: !isDirect && message.isInAtList !== false,
    timestamp: message.createAt
  }
}

const topic = "/v1.0/im/bot/messages/get"
const Ticket = Schema.Struct({ endpoint: Schema.String, ticket: Schema.String })
const Link = Schema.Struct({ downloadUrl: Schema.String })
const readFrame = readAs(
  Schema.parseJson(
    Schema.Struct({ headers: Schema.Record({ key: Schema.String, value: Schema.Unknown }), data: words })
  )
)

const listen = (api: DingTalkApi, { clientId, clientSecret }: DingTalkSettings, inlet: Inlet<string>) =>
  Effect.gen(function* () {
    const json = { clientId, clientSecret: Redacted.value(clientSecret), subscriptions: [{ type: "CALLBACK", topic }] }
    const { endpoint, ticket } = yield* api.open(Ticket, { path: "/v1.0/gateway/connections/open", json })
    const socket = yield* openSocket({ url: `${endpoint}?ticket=${encodeURIComponent(ticket)}` })
    const answer = (headers: unknown, data = "") => socket.sendJson({ code: 200, message: "OK", headers, data })
    yield* inlet.alive
    while (true) {
      const frames = (yield* socket.nextBatch).flatMap((frame) => readFrame(frame) ?? [])
      const about = (name: string) => frames.filter(({ headers }) => headers.topic === name)
      for (const { headers, data } of about("ping")) yield* answer(headers, data)
      yield* inlet.deliver(about(topic).flatMap(({ data }) => data ?? []))
      for (const { headers } of about(topic)) {
        yield* answer({ contentType: "application/json", messageId: headers.messageId }, '{"response":{}}')
      }
      if (about("disconnect").length > 0) {
        const message = "DingTalk asked for a new connection"
        return yield* new ChannelError({ kind: "transient", scope: "account", message })
      }
    }
  })

/** A raw event is the JSON text of a robot message. */
export const makeReceive = (
  api: DingTalkApi,
  http: HttpService,
  settings: DingTalkSettings
): MessageReceiveAdapter<string> => ({
  listen: (inlet) => listen(api, settings, inlet),
  normalize: (data) => {
    const message = toMessage(data)
    return message
      ? Effect.succeed(message)
      : Effect.as(Effect.logWarning("Skipped a DingTalk message that cannot be read"), undefined)
  },
  download: ({ ref: downloadCode }, maxBytes) => {
    const json = { downloadCode, robotCode: api.robotCode }
    return Effect.flatMap(
      postsNothing(api.call(Link, { path: "/v1.0/robot/messageFiles/download", json })),
      ({ downloadUrl: url }) => downloadPublic(http, url, maxBytes, settings.mediaRoot)
    )
  }
})
