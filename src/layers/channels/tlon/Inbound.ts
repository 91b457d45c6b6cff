import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  asListed,
  ChannelError,
  type ChannelHost,
  type ChannelStore,
  contentOfPieces,
  type InboundMessage,
  type Inlet,
  type MessageReceiveAdapter,
  type MessageTarget,
  makeWatermark,
  quoteOfPieces,
  readAs,
  readOrFail
} from "../../../channel-message.js"
import { citedIn, piecesOf } from "./Content.js"
import { type Change, changeIn } from "./Facts.js"
import { authorOf, Essay, fetchPost, isNest, isShip, type Post, postsSince } from "./Posts.js"
import { type Reacted, withDifferences } from "./Reactions.js"
import type { Ship } from "./Ship.js"
import { mentions } from "./Story.js"

/** Eyre gives a fact once and with no id of its own, so an edit is given one as it arrives. */
export type Heard =
  (Change & { readonly eventId?: string }) | Reacted | { readonly kind: "other"; readonly fact: unknown }

/** The store's key for a thread that the bot has started or spoken in. */
export const threadKey = (chat: string, threadId: string): string => `thread:${chat}:${threadId}`

const readEssay = readOrFail(Essay)

const targetOf = ({ chat, threadId }: Omit<Post, "essay">): MessageTarget => ({
  kind: isShip(chat) ? "direct" : "channel",
  id: chat,
  threadId
})

/** The network vouches for who a direct chat is with, but its author field is whatever that ship wrote. */
const senderOf = (author: string, chat: string, self: string, { settings }: ChannelHost) => ({
  id: author === self ? self : asListed(settings, isShip(chat) ? chat : author),
  isSelf: author === self
})

const toMessage = Effect.fnUntraced(function* (post: Post, self: string, host: ChannelHost) {
  const { chat, id, threadId, essay } = post
  const profile = typeof essay.author === "string" ? undefined : essay.author
  const isInOurThread = threadId !== undefined && (yield* host.store.get(threadKey(chat, threadId))) !== undefined
  const cited = citedIn(essay, chat)
  const content = contentOfPieces(piecesOf(essay, isShip(chat) ? "" : self, cited?.verse))
  return {
    id,
    timestamp: essay.sent,
    target: targetOf(post),
    sender: {
      ...senderOf(authorOf(post), chat, self, host),
      name: profile?.nickname ?? undefined,
      isBot: profile !== undefined
    },
    ...content,
    // A mention or a quote may be all that there is, and is then a question about what came before.
    body: content.body ?? (content.attachments || content.unreadable ? undefined : { text: "" }),
    relation: cited && { kind: "reply", replyToId: cited.replyId ?? cited.postId },
    // A reply can be read only through its post.
    raw: cited?.replyId && { citedPost: cited.postId },
    mentioned: isInOurThread || mentions(essay.content, self)
  } satisfies InboundMessage
})

const readRaw = readAs(Schema.Struct({ citedPost: Schema.String }))

/** Only direct chats and chat channels are read. Notices, notebooks, galleries and group DMs are not. */
export const translation = (ship: Ship, host: ChannelHost): MessageReceiveAdapter<Heard> => ({
  normalize: Effect.fnUntraced(function* (heard, { id: self }) {
    if (heard.kind === "other" || heard.kind === "reacts" || !(isShip(heard.chat) || isNest(heard.chat)))
      return undefined
    const place = { id: heard.id, target: targetOf(heard) }
    if (heard.kind === "delete") return { _tag: "Deletion", ...place } as const
    if (heard.kind === "reacted") {
      const { eventId, added, removed } = heard
      const sender = senderOf(heard.ship, heard.chat, self, host)
      return { _tag: "Reaction", ...place, eventId, sender, added, removed } as const
    }
    const essay = yield* readEssay(heard.essay)
    if ((essay.kind ?? "/chat") !== "/chat") return undefined
    const message = yield* toMessage({ ...heard, essay }, self, host)
    return heard.kind === "edit" ? ({ ...message, _tag: "Edit", eventId: heard.eventId ?? "" } as const) : message
  }),

  fetchQuote: ({ target, raw }, { kind, id }) => {
    const parent = kind === "reply" ? readRaw(raw)?.citedPost : undefined
    return Effect.map(
      parent === undefined ? fetchPost(ship, target.id, id) : fetchPost(ship, target.id, parent, id),
      (essay) => essay && quoteOfPieces(piecesOf(essay, ""), authorOf({ essay }))
    )
  }
})

const subscriptions = ["chat", "channels"].map((app) => ({ action: "subscribe" as const, app, path: "/v4" }))

/** A new channel replays nothing, so the gap is read once the subscriptions stand and their facts are being kept. */
export const listen = (
  ship: Ship,
  store: ChannelStore,
  inlet: Inlet<Heard>
): Effect.Effect<void, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const watermark = makeWatermark<ReadonlyArray<Post>, Heard>({
      chats: (from) => postsSince(ship, from),
      missed: (posts) => Effect.succeed(posts.map((post) => ({ ...post, kind: "add" })))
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
        const heard: Array<Heard> = []
        for (const { json: fact } of answers.filter(({ response }) => response === "diff")) {
          const change = changeIn(fact)
          if (change?.kind === "reacts") {
            yield* withDifferences(store, change, (reacted) => inlet.deliver([...heard.splice(0), ...reacted]))
          } else heard.push(change ? { ...change, eventId: randomUUID() } : { kind: "other", fact })
        }
        yield* heard.some(({ kind }) => kind === "add") ? watermark.deliver(inlet, heard) : inlet.deliver(heard)
      })
    )
  })
