/** The Messages database, as imsg shows it. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, Optional, readEach } from "../../../channel-message.js"
import type { Rpc } from "./Rpc.js"

/** One message or tapback. `id` is its row number. */
export const Row = Schema.Struct({
  id: Schema.Number,
  guid: Schema.String,
  chat_guid: Schema.String,
  chat_name: Optional.text,
  is_group: Schema.Boolean,
  sender: Schema.String,
  sender_name: Optional.text,
  destination_caller_id: Optional.text,
  is_from_me: Schema.Boolean,
  text: Schema.String,
  created_at: Schema.String,
  thread_originator_guid: Optional.text,
  reply_to_text: Optional.text,
  reply_to_sender: Optional.text,
  /** The iMessage app that drew it, such as a game or a link's preview. */
  balloon_bundle_id: Optional.text,
  poll: Optional.struct({
    kind: Schema.String,
    question: Optional.text,
    options: Optional.list(Schema.Struct({ text: Schema.String }))
  }),
  reacted_to_guid: Optional.text,
  reaction_emoji: Optional.text,
  is_reaction_add: Optional.flag,
  attachments: Optional.list(
    Schema.Struct({
      transfer_name: Schema.String,
      mime_type: Schema.String,
      uti: Optional.text,
      is_sticker: Optional.flag,
      total_bytes: Schema.Number,
      original_path: Schema.String
    })
  )
})
export type Row = typeof Row.Type

const Chat = Schema.Struct({ id: Schema.Number, guid: Schema.String, identifier: Schema.String })

/** The chats with the latest messages, newest first. */
export const recentChats = (rpc: Rpc, limit: number): Effect.Effect<ReadonlyArray<typeof Chat.Type>, ChannelError> =>
  Effect.map(rpc.call(Schema.Struct({ chats: Schema.Array(Chat) }), "chats.list", { limit }), ({ chats }) => chats)

/** The recent chats that go by a guid, an e-mail address or a phone number. */
export const chatsCalled = (rpc: Rpc, id: string): Effect.Effect<ReadonlyArray<typeof Chat.Type>, ChannelError> =>
  Effect.map(recentChats(rpc, 200), (chats) =>
    chats.filter(({ guid, identifier }) => guid === id || identifier.toLowerCase() === id.toLowerCase())
  )

const readRows = readEach(Row, "a row of imsg's history")

/** A chat's latest messages, newest first. */
export const history = (
  rpc: Rpc,
  query: { readonly chat_id: number; readonly limit: number; readonly start?: string; readonly attachments?: boolean }
): Effect.Effect<ReadonlyArray<Row>, ChannelError> =>
  Effect.flatMap(
    rpc.call(Schema.Struct({ messages: Schema.Array(Schema.Unknown) }), "messages.history", query),
    ({ messages }) => readRows(messages)
  )

/** A text without what Messages adds to it: placeholders for files, and stray characters in front of a twin. */
export const bareText = (said: string): string => said.replace(/[\p{Cc}\p{Cf}\s\ufffc\ufffd]+/gu, " ").trim()
