/** The parts of Slack's objects that the adapter reads. */
import * as Schema from "effect/Schema"
import { Optional } from "../../../channel-message.js"

const list = Optional.list(Schema.Unknown)

export const File = Schema.Struct({
  id: Schema.String,
  name: Optional.text,
  title: Optional.text,
  mimetype: Optional.text,
  subtype: Optional.text,
  mode: Optional.text,
  size: Optional.number,
  url_private: Optional.text,
  /** `check_file_info` for a file from another organisation, of which the event has only the id. */
  file_access: Optional.text,
  transcription: Optional.struct({
    status: Optional.text,
    preview: Optional.struct({ content: Optional.text, has_more: Optional.flag })
  }),
  /** The address of the whole transcript. */
  vtt: Optional.text
})
export type File = typeof File.Type

const files = Optional.list(File)

/** What stands beneath a message: another message that was shared, a link's preview, a pasted table or an app's card. */
export const Attachment = Schema.Struct({
  is_share: Optional.flag,
  is_msg_unfurl: Optional.flag,
  author_name: Optional.text,
  author_id: Optional.text,
  original_url: Optional.text,
  from_url: Optional.text,
  pretext: Optional.text,
  title: Optional.text,
  title_link: Optional.text,
  text: Optional.text,
  fallback: Optional.text,
  fields: Optional.list(Schema.Struct({ title: Optional.text, value: Optional.text })),
  image_url: Optional.text,
  footer: Optional.text,
  blocks: list,
  files
})
export type Attachment = typeof Attachment.Type

/** A message, as history and events both give it. */
export const Message = Schema.Struct({
  ts: Schema.String,
  thread_ts: Optional.text,
  subtype: Optional.text,
  text: Optional.text,
  user: Optional.text,
  team: Optional.text,
  bot_id: Optional.text,
  username: Optional.text,
  bot_profile: Optional.struct({ name: Optional.text }),
  parent_user_id: Optional.text,
  reply_count: Optional.number,
  edited: Optional.struct({ user: Optional.text }),
  files,
  blocks: list,
  attachments: list,
  metadata: Optional.struct({
    event_payload: Optional.of(Schema.Record({ key: Schema.String, value: Schema.Unknown }))
  })
})
export type Message = typeof Message.Type

const channel = Schema.NonEmptyString

export const Posted = Schema.Struct({ ...Message.fields, type: Schema.String, channel })

export const Changed = Schema.Struct({
  channel,
  ts: Schema.String,
  message: Message,
  previous_message: Optional.of(Message)
})

export const Deleted = Schema.Struct({ channel, deleted_ts: Schema.String, previous_message: Optional.of(Message) })

export const Reacted = Schema.Struct({
  type: Schema.String,
  user: Schema.String,
  reaction: Schema.String,
  /** A file can have reactions too, and has neither of these. */
  item: Schema.Struct({ channel: Optional.text, ts: Optional.text }),
  event_ts: Schema.String
})

export const Left = Schema.Struct({ channel, event_ts: Schema.String })

export const Moved = Schema.Struct({ old_channel_id: channel, new_channel_id: channel })

export const Stopped = Schema.Struct({
  channel,
  user: Schema.String,
  thread_ts: Optional.text,
  event_ts: Schema.String
})

export const Pressed = Schema.Struct({
  user: Schema.Struct({ id: Schema.String, username: Optional.text }),
  channel: Schema.Struct({ id: Schema.String }),
  message: Schema.Struct({ ts: Schema.String, thread_ts: Optional.text }),
  actions: Schema.Tuple(Schema.Struct({ value: Schema.String, action_ts: Schema.String }))
})

export const SlashCommand = Schema.Struct({
  text: Optional.text,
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
