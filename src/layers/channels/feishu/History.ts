/** What was said while the socket was closed. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type History, type JsonApi, type KnownChats, readAs } from "../../../channel-message.js"
import { type FeishuEvent, MessageFields } from "./Events.js"

const Page = Schema.Struct({ data: Schema.Struct({ items: Schema.optional(Schema.Array(Schema.Unknown)) }) })
const readItem = readAs(
  Schema.Struct({
    ...MessageFields.fields,
    msg_type: Schema.String,
    deleted: Schema.Literal(false),
    sender: Schema.Struct({ id: Schema.String, sender_type: Schema.Literal("user") }),
    body: Schema.Struct({ content: Schema.String }),
    mentions: Schema.optional(
      Schema.Array(Schema.Struct({ key: Schema.String, id: Schema.String, name: Schema.String }))
    )
  })
)

/** People's messages among the newest 50 of each chat. History may name the bot by its app's id. */
export const historyOf = (
  call: JsonApi,
  chats: KnownChats,
  bot: { readonly appId: string; readonly openId: string }
): History<string, FeishuEvent> => ({
  chats: () => chats.list,
  missed: Effect.fnUntraced(function* (chat, from) {
    const [chat_type = "", container_id] = chat.split("/")
    const start_time = Math.floor(from / 1000)
    const query = { container_id_type: "chat", container_id, start_time, sort_type: "ByCreateTimeDesc", page_size: 50 }
    const { items = [] } = (yield* call(Page, { method: "GET", path: "/im/v1/messages", query })).data
    return items
      .toReversed()
      .flatMap((item) => readItem(item) ?? [])
      .map(({ sender, msg_type, body, mentions = [], ...fields }) => ({
        sender: { sender_id: { open_id: sender.id }, sender_type: sender.sender_type },
        message: {
          ...fields,
          chat_type,
          message_type: msg_type,
          content: body.content,
          mentions: mentions.map(({ id, ...rest }) => ({
            ...rest,
            id: { open_id: id === bot.appId ? bot.openId : id }
          }))
        }
      }))
  })
})
