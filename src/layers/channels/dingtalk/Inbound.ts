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
  type MessageReceiveAdapter,
  Optional,
  openSocket,
  postsNothing,
  readEach,
  readOrFail
} from "../../../channel-message.js"
import type { DingTalkApi, DingTalkSettings } from "./Api.js"
import { contentOf, Said } from "./Content.js"

// It leaves out `sessionWebhook`, which is a credential, so that nothing can store it.
const Message = Schema.Struct({
  ...Said.fields,
  msgId: Schema.NonEmptyString,
  conversationId: Schema.NonEmptyString,
  conversationType: Schema.String,
  conversationTitle: Optional.text,
  senderId: Schema.NonEmptyString,
  senderStaffId: Optional.text,
  senderNick: Optional.text,
  createAt: Optional.number,
  isInAtList: Optional.flag
})
const readMessage = readOrFail(Schema.parseJson(Message))

const toMessage = (message: typeof Message.Type): InboundMessage => {
  const isDirect = message.conversationType === "1"
  const userId = message.senderStaffId || message.senderId
  return {
    id: message.msgId,
    // A direct chat is written to by its person's id, but a reaction needs the conversation's.
    target: isDirect
      ? { kind: "direct", id: userId, nativeChannelId: message.conversationId }
      : { kind: "group", id: message.conversationId, label: message.conversationTitle },
    sender: { id: userId, name: message.senderNick },
    ...contentOf(message, isDirect),
    mentioned: !isDirect && message.isInAtList !== false,
    timestamp: message.createAt
  }
}

const topic = "/v1.0/im/bot/messages/get"
const Ticket = Schema.Struct({ endpoint: Schema.String, ticket: Schema.String })
const Link = Schema.Struct({ downloadUrl: Schema.String })
const readFrames = readEach(
  Schema.parseJson(
    Schema.Struct({ headers: Schema.Record({ key: Schema.String, value: Schema.Unknown }), data: Optional.text })
  ),
  "a frame of DingTalk's"
)

const listen = (api: DingTalkApi, { clientId, clientSecret }: DingTalkSettings, inlet: Inlet<string>) =>
  Effect.gen(function* () {
    const json = { clientId, clientSecret: Redacted.value(clientSecret), subscriptions: [{ type: "CALLBACK", topic }] }
    const { endpoint, ticket } = yield* api.open(Ticket, { path: "/v1.0/gateway/connections/open", json })
    const socket = yield* openSocket({ url: `${endpoint}?ticket=${encodeURIComponent(ticket)}` })
    const answer = (headers: unknown, data = "") => socket.sendJson({ code: 200, message: "OK", headers, data })
    yield* inlet.alive
    while (true) {
      const frames = yield* readFrames(yield* socket.nextBatch)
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
  normalize: (data) => Effect.map(readMessage(data), toMessage),
  download: ({ ref: downloadCode }, maxBytes) => {
    const json = { downloadCode, robotCode: api.robotCode }
    return Effect.flatMap(
      postsNothing(api.call(Link, { path: "/v1.0/robot/messageFiles/download", json })),
      ({ downloadUrl: url }) => downloadPublic(http, url, maxBytes, settings.mediaRoot)
    )
  }
})
