/** The many shapes in which the `chat` and `channels` apps show a post, read into one. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { apiPath, type ChannelError, Optional, orIfMissing, readAs } from "../../../channel-message.js"
import type { Ship } from "./Ship.js"
import { dotted, pathTime, timeOf } from "./Time.js"

export const Essay = Schema.Struct({
  content: Schema.Array(Schema.Unknown),
  /** A bot has a profile. */
  author: Schema.Union(
    Schema.String,
    Schema.Struct({ ship: Schema.String, nickname: Schema.NullishOr(Schema.String) })
  ),
  sent: Schema.Number,
  kind: Optional.text,
  /** JSON that lists its files. */
  blob: Optional.text
})
export type Essay = typeof Essay.Type

/** A message, in a direct chat (`~ship`) or a channel (`chat/~host/name`). */
export interface Post {
  readonly chat: string
  readonly id: string
  readonly threadId?: string | undefined
  readonly essay: Essay
}

/** The ship that a post says it is from. */
export const authorOf = ({ essay: { author } }: Pick<Post, "essay">): string =>
  typeof author === "string" ? author : author.ship

/** Whether an id is a direct chat's. */
export const isShip = (id: string): boolean => /^~[a-z]{3}([a-z]{3}(--?[a-z]{6})*)?$/.test(id)

/** Whether an id is a chat channel's. */
export const isNest = (id: string): boolean => /^chat\/~[a-z-]+\/[\w.~-]+$/.test(id)

/** A direct message's id has its author in front. */
export const canonical = (id: string): string => id.replace(/(?<![\d.])[\d.]+$/, dotted)

const post = (chat: string, id: string, essay: Essay, threadId?: string): Post => ({
  chat,
  id: canonical(id),
  threadId: threadId && canonical(threadId),
  essay
})

const Seal = Schema.Struct({ id: Schema.String, replies: Schema.Unknown })
const Stored = Schema.Struct({ seal: Seal, essay: Essay })
const StoredReply = Schema.Struct({ seal: Seal, "reply-essay": Essay })
const readStored = readAs(Stored)
const readStoredReply = readAs(StoredReply)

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

/** A chat's post `id`, or its reply `replyId`. There is none if it has been deleted. */
export const fetchPost = (
  ship: Ship,
  chat: string,
  id: string,
  replyId?: string
): Effect.Effect<Essay | undefined, ChannelError> => {
  const [author = "", time = ""] = id.split("/")
  const path = isShip(chat)
    ? apiPath`/chat/v4/dm/${chat}/writs/writ/id/${author}/${time}`
    : `/channels/v5/${chat}${apiPath`/posts/post/${id}`}`
  return Effect.map(orIfMissing(ship.scry(Schema.Unknown, path), undefined), (entry) => {
    const found = readStored(entry)
    if (replyId === undefined) return found?.essay
    const replies = Object.values(readByTime(found?.seal.replies) ?? {}).map(readStoredReply)
    return replies.find((reply) => reply && canonical(reply.seal.id) === replyId)?.["reply-essay"]
  })
}
