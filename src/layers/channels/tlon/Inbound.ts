import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import {
  asListed,
  ChannelError,
  type ChannelHost,
  type InboundMessage,
  type Inlet,
  makeWatermark
} from "../../../channel-message.js"
import { authorOf, isNest, isShip, type Post, postIn, postsSince } from "./Posts.js"
import type { Ship } from "./Ship.js"
import { mentions, textOf } from "./Story.js"

/** The store's key for a thread that the bot has started or spoken in. */
export const threadKey = (chat: string, threadId: string): string => `thread:${chat}:${threadId}`

/** A post in a direct chat or a chat channel. Notices, notebooks, galleries and group DMs are none. */
export const normalize = (
  post: Post,
  self: string,
  { store, settings }: ChannelHost
): Effect.Effect<InboundMessage | undefined, ChannelError> =>
  Effect.gen(function* () {
    const { chat, id, threadId, essay } = post
    const isDirect = isShip(chat)
    if ((!isDirect && !isNest(chat)) || (essay.kind ?? "/chat") !== "/chat") return undefined
    const isSelf = authorOf(post) === self
    const profile = typeof essay.author === "string" ? undefined : essay.author
    const isInOurThread = threadId !== undefined && (yield* store.get(threadKey(chat, threadId))) !== undefined
    return {
      id,
      timestamp: essay.sent,
      target: { kind: isDirect ? "direct" : "channel", id: chat, threadId },
      sender: {
        // The network vouches for who a direct chat is with, but its author field is whatever that ship wrote.
        id: isSelf ? self : asListed(settings, isDirect ? chat : authorOf(post)),
        name: profile?.nickname ?? undefined,
        isBot: profile !== undefined,
        isSelf
      },
      body: { text: textOf(essay.content, isDirect ? "" : self) },
      mentioned: isInOurThread || mentions(essay.content, self)
    }
  })

const subscriptions = ["chat", "channels"].map((app) => ({ action: "subscribe" as const, app, path: "/v4" }))

/** A new channel replays nothing, so the gap is read once the subscriptions stand and their facts are being kept. */
export const listen = (ship: Ship, inlet: Inlet<Post>): Effect.Effect<void, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const watermark = makeWatermark({
      chats: (from) => postsSince(ship, from),
      missed: (posts) => Effect.succeed(posts)
    })
    const channel = yield* ship.open(subscriptions)
    let awaited = subscriptions.length
    yield* channel.read(
      Effect.fnUntraced(function* (answers) {
        const end = answers.find(({ response, err }) => response === "quit" || err !== undefined)
        if (end) {
          const message = end.err
            ? `Is Tlon installed and up to date? ${end.err.slice(0, 200)}`
            : "It may have restarted"
          return yield* new ChannelError({ kind: "transient", message: `The ship ended a subscription. ${message}` })
        }
        for (const { response } of answers) {
          if (response === "subscribe" && --awaited === 0) yield* watermark.catchUp(inlet)
        }
        const posts = answers.flatMap(({ json }) => postIn(json) ?? [])
        yield* posts.length > 0 ? watermark.deliver(inlet, posts) : inlet.alive
      })
    )
  })
