import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type History,
  type KnownChats,
  Optional,
  readEach,
  unlessRefused
} from "../../../channel-message.js"
import { isSlackError, type SlackApi } from "./Api.js"
import { type Heard, Message, timeOf } from "./Payloads.js"

const Page = Schema.Struct({
  messages: Schema.Array(Schema.Unknown),
  has_more: Optional.flag,
  response_metadata: Optional.struct({ next_cursor: Optional.text })
})
const readMessages = readEach(Message, "a message of Slack's history")
const Conversations = Schema.Struct({ channels: Schema.Array(Schema.Struct({ id: Schema.String })) })

/** A channel's top level, or one thread in it. */
export interface Place {
  readonly id: string
  readonly threadId?: string | undefined
}

export interface Scan {
  /** Oldest first. */
  readonly messages: ReadonlyArray<Message>
  readonly complete: boolean
}

/** Reads what was posted in a place after `from`, 200 messages to a page. */
export const scan = (api: SlackApi, place: Place, from: number, maxPages: number): Effect.Effect<Scan, ChannelError> =>
  Effect.gen(function* () {
    const method = place.threadId === undefined ? "conversations.history" : "conversations.replies"
    const oldest = (Math.max(0, from) / 1000).toFixed(6)
    const args = { channel: place.id, ts: place.threadId, oldest, limit: 200, include_all_metadata: true }
    const messages: Array<Message> = []
    let cursor: string | undefined
    let complete = false
    let hasSkipped = false
    for (let pages = 0; pages < maxPages && (pages === 0 || cursor); pages++) {
      const page = yield* api(method, { ...args, cursor }, Page)
      const read = yield* readMessages(page.messages)
      hasSkipped ||= read.length < page.messages.length
      // A thread's parent comes with every page, however old it is.
      messages.push(...read.filter(({ ts }) => ts !== place.threadId && timeOf(ts) >= from))
      cursor = page.response_metadata?.next_cursor
      complete = !cursor && !page.has_more && !hasSkipped
    }
    return { messages: messages.sort((a, b) => Number(a.ts) - Number(b.ts)), complete }
  })

/** History shows no replies to older messages, so besides the bot's conversations we read the threads that it is in. */
export const historyOf = (api: SlackApi, threads: KnownChats): History<Place, Heard> => ({
  chats: Effect.fnUntraced(function* () {
    const args = { types: "im,mpim,private_channel,public_channel", exclude_archived: true, limit: 150 }
    const joined = yield* unlessRefused(api("users.conversations", args, Conversations))
    const known = (yield* threads.list).map((key) => key.split("/")).map(([id = "", threadId]) => ({ id, threadId }))
    return [...(joined?.channels ?? []), ...known]
  }),
  missed: Effect.fnUntraced(function* (place, from) {
    const { messages } = yield* scan(api, place, from, 5)
    const parents = messages.filter(({ reply_count = 0 }) => reply_count > 0).slice(-10)
    const replies = yield* Effect.forEach(parents, ({ ts }) => scan(api, { id: place.id, threadId: ts }, from, 1))
    return [...messages, ...replies.flatMap((thread) => thread.messages)].map(
      (message): Heard => ({ ...message, type: "message", channel: place.id })
    )
  })
})

/** The first message of a thread. */
export const rootOf = (api: SlackApi, channel: string, ts: string): Effect.Effect<Message | undefined, ChannelError> =>
  api("conversations.replies", { channel, ts, limit: 1 }, Page).pipe(
    Effect.flatMap(({ messages }) => readMessages(messages)),
    Effect.map((messages) => messages.find((message) => message.ts === ts && message.subtype !== "tombstone")),
    Effect.catchIf(isSlackError("thread_not_found"), () => Effect.succeed(undefined))
  )
