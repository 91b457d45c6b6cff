/** What Discord's events name only by id: channels, threads and roles. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  backfillLimits,
  type ChannelError,
  type ChannelStore,
  type JsonApi,
  type KnownChats,
  knownChats,
  type MessageTarget,
  rememberedFor,
  unlessRefused
} from "../../../channel-message.js"
import { Channel, Role } from "./Payloads.js"

type Found<A> = Effect.Effect<A, ChannelError>

export interface Place {
  readonly channel_id: string
  readonly guild_id?: string | undefined
}

export interface Directory {
  readonly channel: (id: string) => Found<Channel | undefined>
  readonly roles: (guild: string) => Found<ReadonlyArray<Role>>
  readonly locate: (place: Place) => Found<MessageTarget>
  /** Discord lists no direct chats for a bot. */
  readonly directChats: KnownChats
  /** The channels of a server that the bot has lately heard from, which Discord will not list once it has left. */
  readonly roomsOf: (guild: string) => Found<ReadonlyArray<string>>
}

const threadTypes = [10, 11, 12]
const keptForMs = 3_600_000

/** A thread is a channel of its own to Discord. To us it is in its parent, whose rules it follows. */
export const targetOf = ({ id, type, parent_id }: Channel, spaceId: string): MessageTarget =>
  parent_id !== undefined && threadTypes.includes(type)
    ? { kind: "thread", id: parent_id, threadId: id, spaceId }
    : { kind: "channel", id, spaceId }

export const makeDirectory = (api: JsonApi, store: ChannelStore): Directory => {
  const directChats = knownChats(store, 30 * backfillLimits.ageMs)
  // A refusal is not remembered, since the bot may be let into that channel at any moment.
  const known = rememberedFor(keptForMs, (id) => api(Channel, { method: "GET", path: apiPath`/channels/${id}` }))
  const channel = (id: string) => unlessRefused(known(id))
  const noteRoom = rememberedFor(backfillLimits.ageMs, (key) => store.set(`room:${key}`, ""))

  return {
    channel,
    directChats,
    roles: rememberedFor(keptForMs, (guild) =>
      Effect.map(
        unlessRefused(
          api(Schema.Array(Role), { method: "GET", path: apiPath`/guilds/${guild}/roles` }),
          "read a server's roles"
        ),
        (roles) => roles ?? []
      )
    ),
    locate: Effect.fnUntraced(function* ({ channel_id: id, guild_id }) {
      if (guild_id === undefined) return yield* Effect.as(directChats.note(id), { kind: "direct", id } as const)
      const target = targetOf((yield* channel(id)) ?? { id, type: 0 }, guild_id)
      return yield* Effect.as(noteRoom(`${guild_id}/${target.id}`), target)
    }),
    roomsOf: (guild) =>
      Effect.map(store.list(`room:${guild}/`), (rooms) => rooms.map(([key]) => key.slice(key.indexOf("/") + 1)))
  }
}
