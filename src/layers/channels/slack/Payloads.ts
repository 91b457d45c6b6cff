/** The parts of Slack's objects that the adapter reads. */
import * as Schema from "effect/Schema"

const maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })
const text = maybe(Schema.String)
const flag = maybe(Schema.Boolean)
const list = maybe(Schema.Array(Schema.Unknown))

export const File = Schema.Struct({
  id: Schema.String,
  name: text,
  title: text,
  mimetype: text,
  subtype: text,
  mode: text,
  size: maybe(Schema.Number),
  url_private: text,
  /** `check_file_info` for a file from another organisation, of which the event has only the id. */
  file_access: text,
  transcription: maybe(
    Schema.Struct({ status: text, preview: maybe(Schema.Struct({ content: text, has_more: flag })) })
  ),
  /** The address of the whole transcript. */
  vtt: text
})
export type File = typeof File.Type

const files = maybe(Schema.Array(File))

/** What stands beneath a message: another message that was shared, a link's preview, a pasted table or an app's card. */
export const Attachment = Schema.Struct({
  is_share: flag,
  is_msg_unfurl: flag,
  author_name: text,
  author_id: text,
  original_url: text,
  from_url: text,
  pretext: text,
  title: text,
  title_link: text,
  text,
  fallback: text,
  fields: maybe(Schema.Array(Schema.Struct({ title: text, value: text }))),
  image_url: text,
  footer: text,
  blocks: list,
  files
})
export type Attachment = typeof Attachment.Type

/** A message, as history and events both give it. */
export const Message = Schema.Struct({
  ts: Schema.String,
  thread_ts: text,
  subtype: text,
  text,
  user: text,
  team: text,
  bot_id: text,
  username: text,
  bot_profile: maybe(Schema.Struct({ name: text })),
  parent_user_id: text,
  reply_count: maybe(Schema.Number),
  edited: maybe(Schema.Struct({ user: text })),
  files,
  blocks: list,
  attachments: list,
  metadata: maybe(Schema.Struct({ event_payload: maybe(Schema.Record({ key: Schema.String, value: Schema.Unknown })) }))
})
export type Message = typeof Message.Type

const channel = Schema.NonEmptyString

export const Posted = Schema.Struct({ ...Message.fields, type: Schema.String, channel })

export const Changed = Schema.Struct({ channel, ts: Schema.String, message: Message, previous_message: maybe(Message) })

export const Deleted = Schema.Struct({ channel, deleted_ts: Schema.String, previous_message: maybe(Message) })

export const Reacted = Schema.Struct({
  type: Schema.String,
  user: Schema.String,
  reaction: Schema.String,
  /** A file can have reactions too, and has neither of these. */
  item: Schema.Struct({ channel: text, ts: text }),
  event_ts: Schema.String
})

export const Left = Schema.Struct({ channel, event_ts: Schema.String })

export const Moved = Schema.Struct({ old_channel_id: channel, new_channel_id: channel })

export const Stopped = Schema.Struct({ channel, user: Schema.String, thread_ts: text, event_ts: Schema.String })

export const Pressed = Schema.Struct({
  user: Schema.Struct({ id: Schema.String, username: text }),
  channel: Schema.Struct({ id: Schema.String }),
  message: Schema.Struct({ ts: Schema.String, thread_ts: text }),
  actions: Schema.Tuple(Schema.Struct({ value: Schema.String, action_ts: Schema.String }))
})

export const SlashCommand = Schema.Struct({
  text,
  user_id: Schema.String,
  channel_id: channel,
  trigger_id: Schema.String
})

/** The installation of the app for which Slack has sent something. */
export interface Addressee {
  readonly teamId: string | undefined
  readonly enterpriseId: string | undefined
}

/** What Slack sends us: an event, a press or a slash command. A message from history has no `addressee`. */
export interface Heard {
  readonly addressee?: Addressee | undefined
  readonly [field: string]: unknown
}

/** A `ts` is also the time of its message, in seconds. */
export const timeOf = (ts: string): number => Math.round(Number(ts) * 1000)
