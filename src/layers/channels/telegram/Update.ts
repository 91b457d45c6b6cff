/** What we read of Telegram's updates. */
import * as Schema from "effect/Schema"
import { Optional } from "../../../channel-message.js"
import { Chat, Content, User } from "./Fields.js"

const kinds = {
  message: Optional.anything,
  edited_message: Optional.anything,
  callback_query: Optional.anything,
  message_reaction: Optional.anything,
  my_chat_member: Optional.anything,
  stopped_message_generation: Optional.anything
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
  message_thread_id: Optional.number,
  is_topic_message: Optional.flag
})
export type Placed = typeof Placed.Type

/** Who wrote a message of another chat: a user, one who hides their account, a group's admins, or a channel. */
const Origin = Schema.Struct({
  sender_user: Optional.of(User),
  sender_user_name: Optional.text,
  sender_chat: Optional.of(Chat),
  chat: Optional.of(Chat)
})
export type Origin = typeof Origin.Type

const written = { ...Content.fields, from: Optional.of(User), sender_chat: Optional.of(Chat) }

export const Message = Schema.Struct({
  ...Placed.fields,
  ...written,
  date: Optional.number,
  is_automatic_forward: Optional.flag,
  forward_origin: Optional.of(Origin),
  reply_to_message: Optional.struct({ ...written, message_id: Schema.Number, forum_topic_created: Optional.anything }),
  /** The message that it answers, if that is in another chat or topic. Its text comes in `quote`. */
  external_reply: Optional.struct({ ...Content.fields, origin: Origin }),
  quote: Optional.struct({ text: Schema.String }),
  reply_to_checklist_task_id: Optional.number,
  reply_to_poll_option_id: Optional.text,
  reply_to_story: Optional.anything,
  media_group_id: Optional.text,
  migrate_to_chat_id: Optional.number,
  migrate_from_chat_id: Optional.number
})
export type Message = typeof Message.Type

export const CallbackQuery = Schema.Struct({
  id: Schema.String,
  from: User,
  message: Optional.of(Placed),
  data: Optional.text
})
export type CallbackQuery = typeof CallbackQuery.Type

const Reactions = Schema.Array(
  Schema.Struct({ type: Schema.String, emoji: Optional.text, custom_emoji_id: Optional.text })
)

export const ReactionUpdate = Schema.Struct({
  chat: Chat,
  message_id: Schema.Number,
  user: Optional.of(User),
  actor_chat: Optional.of(Chat),
  old_reaction: Reactions,
  new_reaction: Reactions
})
export type ReactionUpdate = typeof ReactionUpdate.Type

export const MembershipUpdate = Schema.Struct({
  chat: Chat,
  date: Schema.Number,
  new_chat_member: Schema.Struct({ status: Schema.String, is_member: Optional.flag })
})
export type MembershipUpdate = typeof MembershipUpdate.Type

export const StoppedDraft = Schema.Struct({ chat: Chat, message_thread_id: Optional.number, draft_id: Schema.Number })
export type StoppedDraft = typeof StoppedDraft.Type
