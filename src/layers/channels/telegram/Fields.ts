/** What a message can hold, as https://core.telegram.org/bots/api#message has it. */
import * as Schema from "effect/Schema"
import { Optional } from "../../../channel-message.js"

export const User = Schema.Struct({
  id: Schema.Number,
  is_bot: Optional.flag,
  first_name: Optional.text,
  last_name: Optional.text,
  username: Optional.text
})
export type User = typeof User.Type

export const Chat = Schema.Struct({ id: Schema.Number, type: Schema.String, title: Optional.text })
export type Chat = typeof Chat.Type

const File = Schema.Struct({
  file_id: Schema.String,
  file_name: Optional.text,
  mime_type: Optional.text,
  file_size: Optional.number
})
export type File = typeof File.Type

const file = Optional.of(File)

/** Several sizes of one picture, the largest last. */
const photo = Optional.list(File)

const Location = Schema.Struct({ latitude: Schema.Number, longitude: Schema.Number, live_period: Optional.number })

/** What a message, a poll and a block of a rich message can each show. */
export const Media = Schema.Struct({
  photo,
  /** The clip of a live photo. */
  live_photo: file,
  animation: file,
  document: file,
  voice: file,
  voice_note: file,
  audio: Optional.struct({ ...File.fields, title: Optional.text, performer: Optional.text }),
  video: file,
  video_note: file,
  sticker: Optional.struct({
    ...File.fields,
    emoji: Optional.text,
    is_animated: Optional.flag,
    is_video: Optional.flag,
    thumbnail: file
  }),
  location: Optional.of(Location),
  venue: Optional.struct({ location: Location, title: Optional.text, address: Optional.text })
})
export type Media = typeof Media.Type

/** Offsets and lengths are in UTF-16 units. */
const Entity = Schema.Struct({
  type: Schema.String,
  offset: Schema.Number,
  length: Schema.Number,
  url: Optional.text,
  language: Optional.text,
  unix_time: Optional.number,
  user: Optional.of(User)
})
export type Entity = typeof Entity.Type

const entities = Optional.list(Entity)
const pollMedia = Optional.struct({ ...Media.fields, link: Optional.struct({ url: Optional.text }) })

export const Content = Schema.Struct({
  ...Media.fields,
  text: Optional.text,
  entities,
  caption: Optional.text,
  caption_entities: entities,
  /** `RichMessage.ts` reads its blocks. */
  rich_message: Optional.struct({ blocks: Schema.Array(Schema.Unknown) }),
  contact: Optional.struct({
    first_name: Optional.text,
    last_name: Optional.text,
    phone_number: Optional.text,
    vcard: Optional.text
  }),
  poll: Optional.struct({
    question: Schema.String,
    description: Optional.text,
    explanation: Optional.text,
    media: pollMedia,
    options: Schema.Array(Schema.Struct({ text: Schema.String, persistent_id: Optional.text, media: pollMedia }))
  }),
  checklist: Optional.struct({
    title: Schema.String,
    tasks: Schema.Array(Schema.Struct({ id: Schema.Number, text: Schema.String, completion_date: Optional.number }))
  }),
  dice: Optional.struct({ emoji: Schema.String, value: Schema.Number }),
  game: Optional.struct({ title: Optional.text, description: Optional.text, text: Optional.text, photo }),
  invoice: Optional.struct({ title: Optional.text, description: Optional.text }),
  giveaway: Optional.struct({ prize_description: Optional.text }),
  giveaway_winners: Optional.struct({ prize_description: Optional.text }),
  web_app_data: Optional.struct({ data: Schema.String, button_text: Optional.text }),
  link_preview_options: Optional.struct({ url: Optional.text, is_disabled: Optional.flag }),
  reply_markup: Optional.struct({
    inline_keyboard: Schema.Array(Schema.Array(Schema.Struct({ text: Optional.text, url: Optional.text })))
  }),
  story: Optional.anything,
  paid_media: Optional.anything
})
export type Content = typeof Content.Type
