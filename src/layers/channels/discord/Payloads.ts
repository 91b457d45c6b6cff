/** The parts of Discord's objects that the adapter reads. */
import * as Schema from "effect/Schema"
import { Optional } from "../../../channel-message.js"

const list = <A, I>(schema: Schema.Schema<A, I>) =>
  Schema.optionalWith(Schema.Array(schema), { nullable: true, default: () => [] })
const Snowflake = Schema.String.pipe(Schema.pattern(/^\d+$/))

/** A person as they are in one server. */
const member = Optional.struct({ nick: Optional.text })

export const User = Schema.Struct({
  id: Snowflake,
  username: Schema.String,
  global_name: Optional.text,
  bot: Optional.flag,
  member
})
export type User = typeof User.Type

const Embed = Schema.Struct({
  url: Optional.text,
  title: Optional.text,
  description: Optional.text,
  author: Optional.struct({ name: Optional.text }),
  fields: list(Schema.Struct({ name: Optional.text, value: Optional.text })),
  image: Optional.struct({ url: Optional.text }),
  footer: Optional.struct({ text: Optional.text }),
  type: Optional.text
})
export type Embed = typeof Embed.Type

const PollMedia = Schema.Struct({ text: Optional.text, emoji: Optional.struct({ name: Optional.text }) })

/** What a message shows. A forward has all of this of the message that it passes on. */
export const Content = Schema.Struct({
  content: Schema.String,
  flags: Optional.number,
  attachments: list(
    Schema.Struct({
      filename: Schema.String,
      size: Schema.Number,
      url: Schema.String,
      content_type: Optional.text,
      description: Optional.text
    })
  ),
  embeds: list(Embed),
  components: list(Schema.Unknown),
  sticker_items: list(Schema.Struct({ name: Optional.text })),
  poll: Optional.struct({ question: PollMedia, answers: list(Schema.Struct({ poll_media: PollMedia })) }),
  activity: Optional.anything,
  shared_client_theme: Optional.anything,
  mentions: list(User),
  mention_roles: list(Snowflake)
})
export type Content = typeof Content.Type

export const Quoted = Schema.Struct({
  id: Snowflake,
  author: User,
  ...Content.fields,
  /** What a forward passes on. Discord leaves out its author. */
  message_snapshots: list(Schema.Struct({ message: Content }))
})
export type Quoted = typeof Quoted.Type

const place = { channel_id: Snowflake, guild_id: Optional.of(Snowflake) }

export const Message = Schema.Struct({
  ...Quoted.fields,
  ...place,
  type: Schema.Number,
  member,
  webhook_id: Optional.text,
  edited_timestamp: Optional.text,
  message_reference: Optional.struct({ message_id: Optional.of(Snowflake) }),
  referenced_message: Optional.of(Quoted)
})
export type Message = typeof Message.Type

export const Deleted = Schema.Struct({ id: Snowflake, ...place })

export const Reacted = Schema.Struct({
  ...place,
  message_id: Snowflake,
  user_id: Snowflake,
  /** Only with a reaction that is added in a server. */
  member: Optional.struct({ user: User, nick: Optional.text }),
  /** A server's own emoji has an id, and no name once it has been deleted. */
  emoji: Schema.Struct({ id: Optional.text, name: Optional.text })
})

export const InteractionType = { command: 2, press: 3 }

/** A slash command has `data.name`, and a press has `data.custom_id` and its `message`. */
export const Interaction = Schema.Struct({
  id: Snowflake,
  type: Schema.Number,
  token: Schema.String,
  ...place,
  user: Optional.of(User),
  member: Optional.struct({ user: User, nick: Optional.text }),
  message: Optional.struct({ id: Snowflake }),
  data: Schema.Struct({
    custom_id: Optional.text,
    name: Optional.text,
    options: list(Schema.Struct({ value: Optional.anything }))
  })
})
export type Interaction = typeof Interaction.Type

export const Channel = Schema.Struct({
  id: Snowflake,
  type: Schema.Number,
  name: Optional.text,
  guild_id: Optional.text,
  parent_id: Optional.text,
  last_message_id: Optional.of(Snowflake)
})
export type Channel = typeof Channel.Type

export const Role = Schema.Struct({
  id: Snowflake,
  name: Schema.String,
  tags: Optional.struct({ bot_id: Optional.text })
})
export type Role = typeof Role.Type

export const Application = Schema.Struct({
  id: Snowflake,
  flags: Optional.number,
  approximate_guild_count: Optional.number,
  interactions_endpoint_url: Optional.text
})
export type Application = typeof Application.Type

const epoch = 1_420_070_400_000

/** When a thing was made, by Discord's clock. */
export const timeOf = (snowflake: string): number => Number(BigInt(snowflake) >> 22n) + epoch
