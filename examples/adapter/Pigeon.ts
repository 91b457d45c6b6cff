import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  BaseUrl,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  jsonApi,
  poll,
  Secret
} from "postrider/channel-message"

const Id = Schema.Struct({ id: Schema.String })
const Note = Schema.Struct({ id: Schema.String, chat: Schema.String, from: Schema.String, text: Schema.String })
const Inbox = Schema.Struct({ notes: Schema.Array(Note) })

/** Pigeon is a made-up platform with direct chats, a polled inbox and idempotency keys. */
export default defineChannel({
  type: "pigeon",
  about: { title: "Pigeon", example: { url: "https://pigeon.example", token: "$PIGEON_TOKEN" } },
  config: Schema.Struct({ url: BaseUrl, token: Secret }),
  make: ({ url, token }, { http }) => {
    const headers = { authorization: `Bearer ${Redacted.value(token)}` }
    const api = jsonApi(http, { platform: "Pigeon", baseUrl: url, headers })
    return Effect.succeed(
      defineChannelMessageAdapter<typeof Note.Type>({
        capabilities: {
          text: { maxLength: 500 },
          delivery: { idempotencyKey: true, receiptRequired: true, retryAfter: true }
        },
        account: api(Id, { method: "GET", path: "/me" }),
        render: { dialect: Dialects.markdown() },
        send: {
          send: ({ message, idempotencyKey }, { payload }) =>
            api(Id, {
              path: apiPath`/chats/${message.target.id}/notes`,
              json: { text: payload.text, key: idempotencyKey }
            }).pipe(Effect.map(({ id }) => ({ platformMessageId: id })))
        },
        receive: {
          listen: (inlet) =>
            poll(inlet, ({ cursor }) =>
              api(Inbox, { method: "GET", path: "/inbox", query: { after: cursor } }).pipe(
                Effect.map(({ notes }) => ({ events: notes, cursor: notes.at(-1)?.id }))
              )
            ),
          normalize: ({ id, chat, from, text }, account) =>
            Effect.succeed({
              id,
              target: { kind: "direct", id: chat },
              sender: { id: from, isSelf: from === account.id },
              body: { text }
            })
        }
      })
    )
  }
})
