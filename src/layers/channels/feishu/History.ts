/** What is read from the API: single messages, a chat's kind, and what was said while the socket was closed. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelError,
  type ChannelStore,
  conforms,
  type History,
  type JsonApi,
  type KnownChats,
  Optional,
  readEach,
  unlessRefused
} from "../../../channel-message.js"
import type { Said } from "./Content.js"

/** What a message has in common as an event and in a chat's history. */
export const MessageFields = Schema.Struct({
  message_id: Schema.NonEmptyString,
  chat_id: Schema.NonEmptyString,
  create_time: Schema.String,
  root_id: Optional.text,
  parent_id: Optional.text,
  thread_id: Optional.text
})

const Item = Schema.Struct({
  ...MessageFields.fields,
  msg_type: Schema.String,

  /** The bundle of forwards that it is in. */
  upper_message_id: Optional.text,
  sender: Schema.Struct({ id: Schema.String, sender_type: Schema.String, sender_name: Optional.text }),
  body: Schema.Struct({ content: Schema.String }),
  mentions: Optional.list(Schema.Struct({ key: Schema.String, id: Schema.String, name: Schema.String }))
})
export type Item = typeof Item.Type
const readItems = readEach(Item, "a message of Feishu's")
const isDeleted = conforms(Schema.Struct({ deleted: Schema.Literal(true) }))

const Page = Schema.Struct({ data: Schema.Struct({ items: Optional.list(Schema.Unknown) }) })
const itemsIn = ({ data }: typeof Page.Type) => readItems((data.items ?? []).filter((item) => !isDeleted(item)))

export const saidIn = ({ message_id, msg_type, body, mentions = [] }: Item): Said => ({
  id: message_id,
  type: msg_type,
  content: body.content,
  mentions
})

/**
 * A message, followed by those inside it if it is a bundle of forwards. There is none if it is gone or closed to the
 * bot. Without the query, a card comes as a notice to upgrade the client.
 */
export const fetchMessage = (call: JsonApi, id: string): Effect.Effect<ReadonlyArray<Item>, ChannelError> => {
  const query = { card_msg_content_type: "raw_card_content" }
  const page = call(Page, { method: "GET", path: apiPath`/im/v1/messages/${id}`, query })
  return Effect.flatMap(unlessRefused(page, "read a message"), (found) => (found ? itemsIn(found) : Effect.succeed([])))
}

const Chat = Schema.Struct({ data: Schema.Struct({ chat_mode: Schema.String, group_message_type: Optional.text }) })
const modeLastsMs = 3_600_000

/** `p2p`, `group` or `topic`, or `unknown` where the app lacks the scope to ask. */
export const chatMode = (call: JsonApi, store: ChannelStore, chatId: string): Effect.Effect<string, ChannelError> =>
  Effect.gen(function* () {
    const known = yield* store.get(`mode/${chatId}`)
    if (known !== undefined) return known
    const chat = (yield* unlessRefused(call(Chat, { method: "GET", path: apiPath`/im/v1/chats/${chatId}` })))?.data
    const mode = chat?.group_message_type === "thread" ? "topic" : (chat?.chat_mode ?? "unknown")
    yield* store.set(`mode/${chatId}`, mode, modeLastsMs)
    return mode
  })

/** People's messages among the newest 50 of each chat, as events. History may name the bot by its app's id. */
export const historyOf = (
  call: JsonApi,
  chats: KnownChats,
  bot: { readonly appId: string; readonly openId: string }
): History<string, unknown> => ({
  chats: () => chats.list,
  missed: Effect.fnUntraced(function* (chat, from) {
    const [chat_type = "", container_id] = chat.split("/")
    const start_time = Math.floor(from / 1000)
    const query = { container_id_type: "chat", container_id, start_time, sort_type: "ByCreateTimeDesc", page_size: 50 }
    const items = yield* itemsIn(yield* call(Page, { method: "GET", path: "/im/v1/messages", query }))
    return items
      .toReversed()
      .filter(({ sender }) => sender.sender_type === "user")
      .map(({ sender, msg_type, body, mentions = [], ...fields }) => ({
        header: { event_type: "im.message.receive_v1", event_id: fields.message_id },
        event: {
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
        }
      }))
  })
})
