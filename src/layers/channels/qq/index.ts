/** QQ, in direct chats and groups. A reply is safe to repeat while its window is open; any other send has no key. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  defusePings,
  downloadPublic,
  type MessageCapabilities,
  Optional
} from "../../../channel-message.js"
import { makeApi, QqSettings } from "./Api.js"
import { listen, normalize } from "./Inbound.js"
import { makeSend } from "./Outbound.js"
import { makeReplies } from "./Replies.js"
import { makeStream } from "./Stream.js"
import { webhook } from "./Webhook.js"

const capabilities: MessageCapabilities = {
  // QQ publishes neither limit.
  text: { maxLength: 2000 },
  attachments: { upload: true, remoteUrl: true, maxBytes: 5 * 1024 * 1024 },
  events: { botRemoved: true },
  reads: ["quote", "quotedFile", "forward", "transcript", "contact", "sticker", "linkCard"],
  live: { edit: false, delete: true, nativeStream: true, throttleMs: 500 },
  delivery: { idempotencyKey: true },
  pacing: { room: [{ count: 20, perMs: 60_000 }], account: [{ count: 50, perMs: 1000 }] }
}

const Me = Schema.Struct({ id: Schema.String, username: Optional.text })
const pings = [/<qqbot-at-/, /@everyone/]

/** A QQ bot. It listens on a socket unless `webhook` is on. */
export const qq: ChannelDefinition<typeof QqSettings.Encoded> = defineChannel({
  type: "qq",
  about: {
    title: "QQ",
    example: { appId: "$QQ_APP_ID", appSecret: "$QQ_APP_SECRET" },
    testedAgainst: "a strict fake, and the signing example in QQ's documentation"
  },
  config: QqSettings,
  make: (settings, host) =>
    Effect.map(makeApi(host.http, settings), ({ call, token }) => {
      const replies = makeReplies(host.store)
      const send = makeSend(call, replies)
      return defineChannelMessageAdapter<unknown>({
        capabilities: { ...capabilities, buttons: settings.buttons },
        account: Effect.map(call(Me, { method: "GET", path: "/users/@me" }), ({ id, username }) => ({
          id,
          name: username
        })),
        send,
        live: { stream: makeStream(call, host.store, replies, send) },
        render: { dialect: defusePings(Dialects.markdown(), host.settings.allowMassMentions ? [] : pings) },
        receive: {
          ...(settings.webhook
            ? { webhook: webhook(Redacted.value(settings.appSecret)) }
            : { listen: (inlet) => listen(call, token, inlet) }),
          normalize: (raw) =>
            Effect.tap(normalize(raw), (event) =>
              event && event._tag === undefined ? replies.heard(event) : undefined
            ),
          download: ({ ref: url = "" }, maxBytes) => downloadPublic(host.http, url, maxBytes, settings.apiRoot)
        }
      })
    })
})

export default qq
