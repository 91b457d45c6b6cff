/** What a message can hold, as https://core.telegram.org/bots/api#message has it. */
import * as Schema from "effect/Schema"

const text = Schema.optional(Schema.String)
const number = Schema.optional(Schema.Number)
const flag = Schema.optional(Schema.Boolean)
const anything = Schema.optional(Schema.Unknown)

const maybe = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.optional(Schema.Struct(fields))

export const User = Schema.Struct({
  id: Schema.Number,
  is_bot: flag,
  first_name: text,
  last_name: text,
  username: text
})
export type User = typeof User.Type

export const Chat = Schema.Struct({ id: Schema.Number, type: Schema.String, title: text })
export type Chat = typeof Chat.Type

const File = Schema.Struct({ file_id: Schema.String, file_name: text, mime_type: text, file_size: number })
export type File = typeof File.Type

const file = Schema.optional(File)

/** Several sizes of one picture, the largest last. */
const photo = Schema.optional(Schema.Array(File))

const Location = Schema.Struct({ latitude: Schema.Number, longitude: Schema.Number, live_period: number })

/** What a message, a poll and a block of a rich message can each show. */
export const Media = Schema.Struct({
  photo,
  /** The clip of a live photo. */
  live_photo: file,
  animation: file,
  document: file,
  voice: file,
  voice_note: file,
  audio: maybe({ ...File.fields, title: text, performer: text }),
  video: file,
  video_note: file,
  sticker: maybe({ ...File.fields, emoji: text, is_animated: flag, is_video: flag, thumbnail: file }),
  location: Schema.optional(Location),
  venue: maybe({ location: Location, title: text, address: text })
})
export type Media = typeof Media.Type

/** Offsets and lengths are in UTF-16 units. */
const Entity = Schema.Struct({
  type: Schema.String,
  offset: Schema.Number,
  length: Schema.Number,
  url: text,
  language: text,
  unix_time: number,
  user: Schema.optional(User)
})
export type Entity = typeof Entity.Type

const entities = Schema.optional(Schema.Array(Entity))
const pollMedia = maybe({ ...Media.fields, link: maybe({ url: text }) })

export const Content = Schema.Struct({
  ...Media.fields,
  text,
  entities,
  caption: text,
  caption_entities: entities,
  /** `RichMessage.ts` reads its blocks. */
  rich_message: maybe({ blocks: Schema.Array(Schema.Unknown) }),
  contact: maybe({ first_name: text, last_name: text, phone_number: text, vcard: text }),
  poll: maybe({
    question: Schema.String,
    description: text,
    explanation: text,
    media: pollMedia,
    options: Schema.Array(Schema.Struct({ text: Schema.String, persistent_id: text, media: pollMedia }))
  }),
  checklist: maybe({
    title: Schema.String,
    tasks: Schema.Array(Schema.Struct({ id: Schema.Number, text: Schema.String, completion_date: number }))
  }),
  dice: maybe({ emoji: Schema.String, value: Schema.Number }),
  game: maybe({ title: text, description: text, text, photo }),
  invoice: maybe({ title: text, description: text }),
  giveaway: maybe({ prize_description: text }),
  giveaway_winners: maybe({ prize_description: text }),
  web_app_data: maybe({ data: Schema.String, button_text: text }),
  link_preview_options: maybe({ url: text, is_disabled: flag }),
  reply_markup: maybe({ inline_keyboard: Schema.Array(Schema.Array(Schema.Struct({ text, url: text }))) }),
  story: anything,
  paid_media: anything
})
export type Content = typeof Content.Type
