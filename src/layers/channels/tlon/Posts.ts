/** The many shapes in which the `chat` and `channels` apps show a post, read into one. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, readAs } from "../../../channel-message.js"
import type { Ship } from "./Ship.js"
import { dotted, pathTime, timeOf } from "./Time.js"

const Essay = Schema.Struct({
  content: Schema.Array(Schema.Unknown),
  /** A bot has a profile. */
  author: Schema.Union(
    Schema.String,
    Schema.Struct({ ship: Schema.String, nickname: Schema.NullishOr(Schema.String) })
  ),
  sent: Schema.Number,
  kind: Schema.optional(Schema.String)
})
type Essay = typeof Essay.Type

/** A message, in a direct chat (`~ship`) or a channel (`chat/~host/name`). */
export interface Post {
  readonly chat: string
  readonly id: string
  readonly threadId?: string | undefined
  readonly essay: Essay
}

/** The ship that a post says it is from. */
export const authorOf = ({ essay: { author } }: Post): string => (typeof author === "string" ? author : author.ship)

/** Whether an id is a direct chat's. */
export const isShip = (id: string): boolean => /^~[a-z]{3}([a-z]{3}(--?[a-z]{6})*)?$/.test(id)

/** Whether an id is a chat channel's. */
export const isNest = (id: string): boolean => /^chat\/~[a-z-]+\/[\w.~-]+$/.test(id)

/** A direct message's id has its author in front. */
const canonical = (id: string): string => id.replace(/(?<![\d.])[\d.]+$/, dotted)

const post = (chat: string, id: string, essay: Essay, threadId?: string): Post => ({
  chat,
  id: canonical(id),
  threadId: threadId && canonical(threadId),
  essay
})

const Seal = Schema.Struct({ id: Schema.String, replies: Schema.Unknown })
const Stored = Schema.Struct({ seal: Seal, essay: Essay, revision: Schema.optional(Schema.String) })
const StoredReply = Schema.Struct({ seal: Seal, "reply-essay": Essay, revision: Schema.optional(Schema.String) })
const readStored = readAs(Stored)
const readStoredReply = readAs(StoredReply)

const readDirect = readAs(
  Schema.Struct({
    whom: Schema.String,
    id: Schema.String,
    response: Schema.Struct({
      add: Schema.optional(Schema.Struct({ essay: Essay })),
      reply: Schema.optional(
        Schema.Struct({ id: Schema.String, delta: Schema.Struct({ add: Schema.Struct({ "reply-essay": Essay }) }) })
      )
    })
  })
)

const readChannel = readAs(
  Schema.Struct({
    nest: Schema.String,
    response: Schema.Struct({
      post: Schema.Struct({
        id: Schema.String,
        "r-post": Schema.Struct({
          set: Schema.optional(Stored),
          reply: Schema.optional(Schema.Struct({ "r-reply": Schema.Struct({ set: StoredReply }) }))
        })
      })
    })
  })
)

/** The new post that a fact on `/v4` tells of, if it does. An edit has a later revision. */
export const postIn = (fact: unknown): Post | undefined => {
  const direct = readDirect(fact)
  if (direct) {
    const { whom, id, response } = direct
    if (response.reply) return post(whom, response.reply.id, response.reply.delta.add["reply-essay"], id)
    return response.add && post(whom, id, response.add.essay)
  }
  const channel = readChannel(fact)
  if (!channel) return undefined
  const { id, "r-post": change } = channel.response.post
  const reply = change.reply?.["r-reply"].set
  if (reply?.revision === "0") return post(channel.nest, reply.seal.id, reply["reply-essay"], id)
  return change.set?.revision === "0" ? post(channel.nest, id, change.set.essay) : undefined
}

const ByTime = Schema.Record({ key: Schema.String.pipe(Schema.pattern(/^[\d.]+$/)), value: Schema.Unknown })
const readByTime = readAs(ByTime)
const Changes = Schema.Record({ key: Schema.String, value: Schema.NullOr(ByTime) })

/** An old post is among the changes when it gains a reply or a reaction, so each entry's own time is checked. */
const postsAmong = (chat: string, changed: typeof ByTime.Type, from: number): ReadonlyArray<Post> =>
  Object.entries(changed)
    .flatMap(([time, entry]) => {
      const parent = readStored(entry)
      if (!parent) return []
      const replies = Object.entries(readByTime(parent.seal.replies) ?? {}).flatMap(([replyTime, replyEntry]) => {
        const reply = readStoredReply(replyEntry)
        return reply ? { time: replyTime, post: post(chat, reply.seal.id, reply["reply-essay"], parent.seal.id) } : []
      })
      return [{ time, post: post(chat, parent.seal.id, parent.essay) }, ...replies]
    })
    .filter(({ time }) => timeOf(time) >= from)
    .toSorted((a, b) => a.time.localeCompare(b.time))
    .map((timed) => timed.post)

/** Each chat's posts since a time, oldest first. */
export const postsSince = (ship: Ship, from: number): Effect.Effect<ReadonlyArray<ReadonlyArray<Post>>, ChannelError> =>
  Effect.map(
    Effect.forEach(["/chat/v4", "/channels/v6"], (app) => ship.scry(Changes, `${app}/changes/${pathTime(from)}`)),
    (apps) => apps.flatMap((chats) => Object.entries(chats).map(([chat, posts]) => postsAmong(chat, posts ?? {}, from)))
  )
