/** What we read of Telegram's updates. */
import * as Schema from "effect/Schema"
import { Chat, Content, User } from "./Fields.js"

const text = Schema.optional(Schema.String)
const number = Schema.optional(Schema.Number)
const flag = Schema.optional(Schema.Boolean)
const anything = Schema.optional(Schema.Unknown)

const kinds = {
  message: anything,
  edited_message: anything,
  callback_query: anything,
  message_reaction: anything,
  my_chat_member: anything,
  stopped_message_generation: anything
}

/** The kinds of update that Telegram is asked for. */
export const updateKinds: ReadonlyArray<string> = Object.keys(kinds)

/** Its content is decoded later and on its own, so that one odd update cannot block a whole batch. */
export const Update = Schema.Struct({ update_id: Schema.Number, ...kinds })
export type Update = typeof Update.Type

/** Where a message is. */
export const Placed = Schema.Struct({
  message_id: Schema.Number,
  chat: Chat,
  message_thread_id: number,
  is_topic_message: flag
})
export type Placed = typeof Placed.Type

/** Who wrote a message of another chat: a user, one who hides their account, a group's admins, or a channel. */
const Origin = Schema.Struct({
  sender_user: Schema.optional(User),
  sender_user_name: text,
  sender_chat: Schema.optional(Chat),
  chat: Schema.optional(Chat)
})
export type Origin = typeof Origin.Type

const written = { ...Content.fields, from: Schema.optional(User), sender_chat: Schema.optional(Chat) }

export const Message = Schema.Struct({
  ...Placed.fields,
  ...written,
  date: number,
  is_automatic_forward: flag,
  forward_origin: Schema.optional(Origin),
  reply_to_message: Schema.optional(
    Schema.Struct({ ...written, message_id: Schema.Number, forum_topic_created: anything })
  ),
  /** The message that it answers, if that is in another chat or topic. Its text comes in `quote`. */
  external_reply: Schema.optional(Schema.Struct({ ...Content.fields, origin: Origin })),
  quote: Schema.optional(Schema.Struct({ text: Schema.String })),
  reply_to_checklist_task_id: number,
  reply_to_poll_option_id: text,
  reply_to_story: anything,
  media_group_id: text,
  migrate_to_chat_id: number,
  migrate_from_chat_id: number
})
export type Message = typeof Message.Type

export const CallbackQuery = Schema.Struct({
  id: Schema.String,
  from: User,
  message: Schema.optional(Placed),
  data: text
})
export type CallbackQuery = typeof CallbackQuery.Type

const Reactions = Schema.Array(Schema.Struct({ type: Schema.String, emoji: text, custom_emoji_id: text }))

export const ReactionUpdate = Schema.Struct({
  chat: Chat,
  message_id: Schema.Number,
  user: Schema.optional(User),
  actor_chat: Schema.optional(Chat),
  old_reaction: Reactions,
  new_reaction: Reactions
})
export type ReactionUpdate = typeof ReactionUpdate.Type

export const MembershipUpdate = Schema.Struct({
  chat: Chat,
  date: Schema.Number,
  new_chat_member: Schema.Struct({ status: Schema.String, is_member: flag })
})
export type MembershipUpdate = typeof MembershipUpdate.Type

export const StoppedDraft = Schema.Struct({ chat: Chat, message_thread_id: number, draft_id: Schema.Number })
export type StoppedDraft = typeof StoppedDraft.Type
