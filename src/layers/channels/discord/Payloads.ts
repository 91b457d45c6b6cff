/** The parts of Discord's objects that the adapter reads. */
import * as Schema from "effect/Schema"

const maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })
const list = <A, I>(schema: Schema.Schema<A, I>) =>
  Schema.optionalWith(Schema.Array(schema), { nullable: true, default: () => [] })
const text = maybe(Schema.String)
const Snowflake = Schema.String.pipe(Schema.pattern(/^\d+$/))

/** A person as they are in one server. */
const member = maybe(Schema.Struct({ nick: text }))

export const User = Schema.Struct({
  id: Snowflake,
  username: Schema.String,
  global_name: text,
  bot: maybe(Schema.Boolean),
  member
})
export type User = typeof User.Type

const Embed = Schema.Struct({
  url: text,
  title: text,
  description: text,
  author: maybe(Schema.Struct({ name: text })),
  fields: list(Schema.Struct({ name: text, value: text })),
  image: maybe(Schema.Struct({ url: text })),
  footer: maybe(Schema.Struct({ text })),
  type: text
})
export type Embed = typeof Embed.Type

const PollMedia = Schema.Struct({ text, emoji: maybe(Schema.Struct({ name: text })) })

/** What a message shows. A forward has all of this of the message that it passes on. */
export const Content = Schema.Struct({
  content: Schema.String,
  flags: maybe(Schema.Number),
  attachments: list(
    Schema.Struct({
      filename: Schema.String,
      size: Schema.Number,
      url: Schema.String,
      content_type: text,
      description: text
    })
  ),
  embeds: list(Embed),
  components: list(Schema.Unknown),
  sticker_items: list(Schema.Struct({ name: text })),
  poll: maybe(Schema.Struct({ question: PollMedia, answers: list(Schema.Struct({ poll_media: PollMedia })) })),
  activity: maybe(Schema.Unknown),
  shared_client_theme: maybe(Schema.Unknown),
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

const place = { channel_id: Snowflake, guild_id: maybe(Snowflake) }

export const Message = Schema.Struct({
  ...Quoted.fields,
  ...place,
  type: Schema.Number,
  member,
  webhook_id: text,
  edited_timestamp: text,
  message_reference: maybe(Schema.Struct({ message_id: maybe(Snowflake) })),
  referenced_message: maybe(Quoted)
})
export type Message = typeof Message.Type

export const Deleted = Schema.Struct({ id: Snowflake, ...place })

export const Reacted = Schema.Struct({
  ...place,
  message_id: Snowflake,
  user_id: Snowflake,
  /** Only with a reaction that is added in a server. */
  member: maybe(Schema.Struct({ user: User, nick: text })),
  /** A server's own emoji has an id, and no name once it has been deleted. */
  emoji: Schema.Struct({ id: text, name: text })
})

export const InteractionType = { command: 2, press: 3 }

/** A slash command has `data.name`, and a press has `data.custom_id` and its `message`. */
export const Interaction = Schema.Struct({
  id: Snowflake,
  type: Schema.Number,
  token: Schema.String,
  ...place,
  user: maybe(User),
  member: maybe(Schema.Struct({ user: User, nick: text })),
  message: maybe(Schema.Struct({ id: Snowflake })),
  data: Schema.Struct({ custom_id: text, name: text, options: list(Schema.Struct({ value: maybe(Schema.Unknown) })) })
})
export type Interaction = typeof Interaction.Type

export const Channel = Schema.Struct({
  id: Snowflake,
  type: Schema.Number,
  name: text,
  guild_id: text,
  parent_id: text,
  last_message_id: maybe(Snowflake)
})
export type Channel = typeof Channel.Type

export const Role = Schema.Struct({ id: Snowflake, name: Schema.String, tags: maybe(Schema.Struct({ bot_id: text })) })
export type Role = typeof Role.Type

export const Application = Schema.Struct({
  id: Snowflake,
  flags: maybe(Schema.Number),
  approximate_guild_count: maybe(Schema.Number),
  interactions_endpoint_url: text
})
export type Application = typeof Application.Type

const epoch = 1_420_070_400_000

/** When a thing was made, by Discord's clock. */
export const timeOf = (snowflake: string): number => Number(BigInt(snowflake) >> 22n) + epoch
